"""One mesh that spans ranks gives the bits of the same mesh in one process."""

import shutil
import subprocess
from pathlib import Path

import psutil
import pytest
import yaml

pytestmark = pytest.mark.hosts
COLLECTIVES = Path(__file__).with_name("programs") / "collectives.py"
OWN_NETWORK = ("unshare", "--user", "--map-current-user", "--keep-caps", "--net")


def digests(lines):
    return sorted(line for line in lines if line.startswith("digest "))


@pytest.fixture(scope="module")
def of_one_process(ttcpu):
    job = ttcpu("run", "--card=quietbox", COLLECTIVES)
    assert job.status == 0, str(job)
    found = digests(job.stdout.splitlines())
    assert len(found) == 16, "two collectives along two axes, on four chips"
    return found


def test_two_ranks_have_the_digests_of_one_process(on_ranks, of_one_process):
    job = on_ranks(COLLECTIVES)
    assert job.status == 0, str(job)
    assert digests(job.lines()) == of_one_process
    assert len(digests(job.lines(0))) == len(digests(job.lines(1)))


def test_a_slow_rank_changes_no_bit(on_ranks, of_one_process):
    job = on_ranks(COLLECTIVES, "slow", options=["--threads=2"])
    assert (job.status, digests(job.lines())) == (0, of_one_process), str(job)


def test_the_checker_makes_up_no_race_between_ranks(on_ranks, of_one_process):
    job = on_ranks(COLLECTIVES, options=["--check"])
    assert (job.status, digests(job.lines())) == (0, of_one_process), str(job)


def test_ranks_may_share_out_one_hosts_chips(on_ranks, ttcpu, of_one_process, tmp_path):
    assert ttcpu("cards", "split-quietbox", "--write", tmp_path).status == 0
    bindings = yaml.safe_load((tmp_path / "one_mesh.yaml").read_text())
    for binding, devices in zip(bindings["rank_bindings"], ("0,2", "1,3"), strict=True):
        binding["env_overrides"] = {"TT_VISIBLE_DEVICES": devices}
    (tmp_path / "halves.yaml").write_text(yaml.safe_dump(bindings))
    job = on_ranks(COLLECTIVES, card="quietbox", tt_run=[f"--rank-binding={tmp_path / 'halves.yaml'}"])
    assert (job.status, digests(job.lines())) == (0, of_one_process), str(job)


def may_make_namespaces():
    if not all(map(shutil.which, ("unshare", "nsenter", "ip"))):
        return False
    cable = ["ip", "link", "add", "name", "one", "type", "veth", "peer", "name", "other"]
    return subprocess.run([*OWN_NETWORK, *cable], capture_output=True).returncode == 0


def bytes_on_loopback():
    return psutil.net_io_counters(pernic=True)["lo"].bytes_sent


def test_the_links_packets_cross_tcp(on_ranks, of_one_process, tmp_path):
    """With namespaces, the second rank starts as on another machine: from a host file, with no variable inherited."""
    if may_make_namespaces():
        (tmp_path / "hosts").write_text("10.9.0.1 slots=1\n10.9.0.2 slots=1\n")
        script = shutil.copy(COLLECTIVES.with_name("two_machines.sh"), tmp_path)  # mpirun splits its path at spaces
        job = on_ranks(
            COLLECTIVES,
            tt_run=["--tcp-interface=cable", f"--mpi-args=--hostfile {tmp_path / 'hosts'}"],
            within=[*OWN_NETWORK, script],
            PRTE_MCA_plm_ssh_agent=script,
        )
        crossed = int(job.stdout.rpartition("crossed")[2]) if job.status == 0 else 0
    else:
        before = bytes_on_loopback()
        job = on_ranks(COLLECTIVES, tt_run=["--tcp-interface=lo"])
        crossed = bytes_on_loopback() - before
    assert (job.status, digests(job.lines())) == (0, of_one_process), str(job)
    assert crossed > 8 * 64 * 256 * 2, "each chip's tensor crosses in each of two collectives"


def test_ranks_on_one_machine_listen_on_nothing_and_mpirun_on_loopback(on_ranks):
    job = on_ranks("listeners.py")
    assert job.status == 0, str(job)
    for rank in (0, 1):
        addresses = {name: set(rest) for _, name, *rest in map(str.split, job.lines(rank))}
        assert addresses.pop("mpirun") - {"::1"} == {"127.0.0.1"}
        assert addresses == {name: set() for name in ("rank", "keeper", "tt-run", "ttcpu")}
