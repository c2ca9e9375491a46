"""A rank that dies or raises ends the others, with its name. The findings so far are kept, and nothing stays behind."""

import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import psutil
import pytest
from test_collectives import OWN_NETWORK, may_make_namespaces

pytestmark = pytest.mark.hosts
ENDINGS = Path(__file__).with_name("programs") / "endings.py"


@pytest.fixture
def folder():
    """For a job's session files. It also marks the job's processes."""
    with tempfile.TemporaryDirectory() as name:  # short, as sockets lie in it
        yield {"TMPDIR": name}
        everyone = psutil.process_iter(["environ"])
        marked = [each for each in everyone if (each.info["environ"] or {}).get("TMPDIR") == name]
        left = psutil.wait_procs(marked, timeout=20)[1]
        for process in left:
            process.kill()
        assert not left
        assert not os.listdir(name)


def last_words(job):
    return [re.sub(r" \(on \S+\)", "", line) for line in job.stderr.splitlines() if line.startswith("ttcpu: error")]


@pytest.mark.parametrize(
    ("how", "meanwhile", "status", "ending", "shown"),
    [
        ("kill", "collective", 137, "was killed by signal 9 (Killed)", ""),
        ("raise", "collective", 1, "ended with status 1", "ValueError: planted"),
        ("exit", "barrier", 3, "ended with status 3", ""),
        ("fault", "python", 70, "ended with status 70", "error[illegal-access]: rank 1, chip "),
    ],
)
def test_a_rank_that_fails_ends_the_other(on_ranks, folder, how, meanwhile, status, ending, shown):
    job = on_ranks(ENDINGS, how, meanwhile, options=["--check"], **folder)
    assert job.status == status, str(job)
    assert last_words(job) == [
        f"ttcpu: error: rank 1 {ending}",
        "ttcpu: error: rank 0 was still running, and had to be ended",
    ], str(job)
    assert shown in job.stderr
    assert "error[missing-write-barrier]: rank 0, chip " in job.stderr
    assert job.stderr.count("tt-cpu: summary") == 1
    assert "interrupted" not in job.stderr
    segments = {word for line in job.lines() for word in line.split() if "sm_segment" in word}
    assert len(segments) == 2 and not any(map(os.path.exists, segments)), "MPI's shared memory"


@pytest.fixture
def over_tcp(folder):
    """With namespaces, rank 0 is as on another machine."""
    if not may_make_namespaces():
        yield folder | {"tt_run": ["--tcp-interface=lo"]}
        return
    with tempfile.TemporaryDirectory() as name:
        Path(name, "hosts").write_text("10.9.0.2 slots=1\n10.9.0.1 slots=1\n")
        script = shutil.copy(ENDINGS.with_name("two_machines.sh"), name)
        tt_run = ["--tcp-interface=cable", f"--mpi-args=--hostfile {name}/hosts"]
        yield folder | {"tt_run": tt_run, "within": [*OWN_NETWORK, script], "PRTE_MCA_plm_ssh_agent": script}


def test_over_tcp_a_killed_rank_is_named_and_findings_are_kept(on_ranks, over_tcp):
    job = on_ranks(ENDINGS, "kill", "barrier", options=["--check"], **over_tcp)
    assert job.status != 0, str(job)
    assert "ttcpu: error: rank 1 was killed by signal 9 (Killed)" in last_words(job), str(job)
    assert "error[missing-write-barrier]: rank 0, chip " in job.stderr


def test_over_tcp_a_rank_that_is_not_in_mpi_is_ended(on_ranks, over_tcp, tmp_path):
    (tmp_path / "wait.py").write_text(
        "import os, time\ntime.sleep(7200) if os.environ['TT_RUN_RANK'] == '0' else 1 / 0"
    )
    job = on_ranks(tmp_path / "wait.py", **over_tcp)
    assert last_words(job) == [
        "ttcpu: error: rank 1 ended with status 1",
        "ttcpu: error: rank 0 was still running, and had to be ended",
    ], str(job)


def test_an_exception_while_the_other_rank_opens_the_mesh(on_ranks, folder):
    job = on_ranks(ENDINGS, "raise_before_opening", "python", **folder)
    assert (job.status, last_words(job)[0]) == (1, "ttcpu: error: rank 1 ended with status 1"), str(job)


def test_an_exception_is_shown_though_closing_waits(on_ranks, folder):
    job = on_ranks(ENDINGS, "raise_and_close", "collective", **folder)
    assert job.status == 70, str(job)
    assert "ValueError: planted" in job.lines(1, "stderr")


def test_a_rank_that_leaves_early_is_the_cause_of_a_deadlock(on_ranks, folder):
    job = on_ranks(ENDINGS, "leave", "collective", options=["--patience=2"], **folder)
    assert job.status == 70, str(job)
    assert "rank 1: no kernel runs" in job.stderr
    assert "summary: 1 error (1 deadlock)" in job.stderr


def test_a_rank_that_vanishes_with_status_0_fails_the_job(on_ranks, folder):
    job = on_ranks(ENDINGS, "vanish", "collective", **folder)
    assert job.status != 0, str(job)
    assert "rank 1" in "".join(last_words(job)), str(job)


def test_ctrl_c_shows_where_the_ranks_stand(folder):
    command = [sys.executable, "-m", "ttcpu", "run", "--card=split-quietbox", "tt-run", ENDINGS, "sleep", "collective"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, env=os.environ | folder, preexec_fn=os.setpgrp, **pipes) as job:
        assert all(job.stdout.readline().endswith("ready\n") for _ in range(2))
        os.killpg(job.pid, signal.SIGINT)  # as a terminal does
        errors = job.communicate(timeout=600)[1]
    assert job.returncode == -signal.SIGINT, errors
    assert "note[interrupted]: rank 0" in errors
