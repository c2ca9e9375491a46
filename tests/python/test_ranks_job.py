"""`ttcpu run` over ranks that need no card, with a stand-in for tt-run and mpirun. tests/hosts runs the real ones."""

import base64
import json
import os
import pickle
import signal
import subprocess
import sys
import zlib

import psutil
import pytest

from ttcpu._base import post
from ttcpu._profile import block
from ttcpu._record.parts import read_parts

# As Open MPI's does, it tags each line, passes SIGVTALRM on, and kills all ranks at SIGTERM.
MPIRUN = r"""
import ctypes, os, signal, subprocess, sys, threading

ctypes.CDLL(None).prctl(15, b"prterun")
ranks = []
def tell(number):
    for rank in ranks:
        if rank.returncode is None:
            os.killpg(rank.pid, number)
def forward(number, rank):
    for line in rank.stderr:
        with lock:
            os.write(2, b"[1,%d]<stderr>: %b" % (number, line))
signal.signal(signal.SIGVTALRM, lambda number, _: tell(number))
signal.signal(signal.SIGTERM, lambda *_: tell(signal.SIGKILL))
lock, command = threading.Lock(), sys.argv[sys.argv.index("--") + 1 :]
for number in "01":
    environment = os.environ | {"OMPI_COMM_WORLD_RANK": number}
    ranks.append(subprocess.Popen(command, env=environment, stderr=subprocess.PIPE, start_new_session=True))
threads = [threading.Thread(target=forward, args=each) for each in enumerate(ranks)]
for thread in threads:
    thread.start()
for thread in threads:
    thread.join()
sys.exit(any([rank.wait() for rank in ranks]))
"""

START = """
import os, signal, subprocess, sys, time
from ttcpu._base import post
from ttcpu._reports.findings import Core, Finding, Site
from ttcpu._reports.review import save_totals
from ttcpu._reports.survival import announce

def find(kind):
    site = Site("", "BRISC", (Core(2 * post.rank(), 1, 2),), f"{kind}.cpp", 8, (), (), "")
    announce(Finding(kind, "", "error", f"The text of {kind}.", "", 1, "", "Blackhole", (site,)))
"""


@pytest.fixture
def start(cached_sfpi, tmp_path):
    """Starts a job, and fails the test if any of its processes outlasts it."""
    (tmp_path / "mpirun").write_text(f"#!/usr/bin/env python\n{MPIRUN}")
    (tmp_path / "tt-run").write_text('#!/bin/sh\n./mpirun "$@"\nexit $?\n')
    for name in ("mpirun", "tt-run"):
        (tmp_path / name).chmod(0o755)
    os.environ["PATH"] += f":{tmp_path}"
    os.environ["MARK_OF_JOB"] = str(tmp_path)

    def call(program, *options):
        (tmp_path / "program.py").write_text(START + program)
        command = [sys.executable, "-m", "ttcpu", "run", "--card=split-quietbox", *options, "./tt-run", "program.py"]
        return subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)

    yield call
    everyone = psutil.process_iter(["environ"])
    marked = [each for each in everyone if (each.info["environ"] or {}).get("MARK_OF_JOB") == str(tmp_path)]
    left = psutil.wait_procs(marked, timeout=20)[1]
    for process in left:
        process.kill()
    assert not left


def outcome(job):
    errors = job.communicate(timeout=100)[1]
    return job.returncode, errors


def test_findings_are_shown_once_with_one_summary_and_one_report(start, tmp_path):
    program = (
        "find('data-race')\nif post.rank():\n    find('cb-overflow')\nsys.stderr.write('no end')\nfind('runtime-arg')"
    )
    _, errors = outcome(start(program, "--report=r.json"))
    assert errors.count("The text of data-race.") == 1
    assert errors.count("has the data-race of rank") == 1
    assert "[1,1]<stderr>: tt-cpu: error[cb-overflow]: rank 1, chip 2 (Blackhole), core (1,2), BRISC" in errors
    assert [line for line in errors.splitlines() if "summary" in line] == [errors.splitlines()[-1]]
    assert "summary: 3 errors" in errors
    assert errors.count("<stderr>: no end") == 2
    findings = json.loads((tmp_path / "r.json").read_text())["findings"]
    assert sorted(each["rank"] for each in findings if each["kind"] == "data-race") == [0, 1]
    assert len(findings) == 5


def test_a_clean_run_adds_up_what_was_checked_and_a_record_has_a_part_for_each_rank(start, tmp_path):
    program = """
from pathlib import Path
from ttcpu._record.of_ranks import FarWriter
sources = ["a.cpp", f"{post.rank()}.cpp"]
save_totals({"launches": 3, "kernels": 2, "sources": sources, "unchecked": ["dispatch"], "ran": {}}, 1)
time.sleep(0.5 * (post.rank() == 0))
name = os.urandom(50_000).hex()  # many lines of a letter
operation = {"name": name, "where": str(post.rank()), "inputs": [], "outputs": []}
FarWriter(Path(os.environ["TTCPU_RECORD"])).finish(operation)
"""
    status, errors = outcome(start(program, "--check", "--record=r.jsonl"))
    assert status == 0, errors
    assert errors.endswith("summary: no errors; checked 6 launches of 3 kernels on 2 ranks; not checked: dispatch\n")
    parts = read_parts(tmp_path / "r.jsonl", tmp_path)
    assert [[(line["where"], len(line["name"])) for line in part.operations] for part in parts] == [
        [("0", 100_000)],
        [("1", 100_000)],
    ]


LINGERING = """
signal.signal(signal.SIGTERM, lambda *_: (find("data-race"), os._exit(1)))
subprocess.Popen(["sleep", "1000"])
open(f"ready{post.rank()}", "w").close()
while not all(map(os.path.exists, ("ready0", "ready1"))):
    time.sleep(0.01)
print("ready", flush=True)
"""


def test_a_killed_rank_is_named_and_the_others_have_their_last_word(start):
    status, errors = outcome(start(f"{LINGERING}\nos.kill(os.getpid(), 9) if post.rank() else time.sleep(1000)"))
    assert status == 137, errors
    assert "error[data-race]: rank 0" in errors
    assert errors.splitlines()[-2:] == [
        f"ttcpu: error: rank 1 (on {os.uname().nodename}) was killed by signal 9 (Killed)",
        "ttcpu: error: rank 0 was still running, and had to be ended",
    ]


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_the_ranks_end_with_the_command(start, number):
    job = start(f"{LINGERING}\ntime.sleep(1000)")
    assert job.stdout.readline().startswith("ready")
    job.send_signal(number)
    status, errors = outcome(job)
    assert status == -number
    assert ("summary: 1 error (1 data-race)" in errors) == (number == signal.SIGTERM), errors


def test_a_launcher_that_forwards_nothing_is_no_success(start, tmp_path):
    (tmp_path / "tt-run").write_text("#!/bin/sh\n")
    status, errors = outcome(start(""))
    assert (status, "nothing was heard of the ranks" in errors) == (70, True)


def line_of(mark, text):
    return b"[1,1]<stderr>: ttcpu-abc 1 20 20 %b%b\n" % (mark, text)


def encoded(*fields):
    return base64.b64encode(zlib.compress(pickle.dumps(("topic", fields))))


def test_a_letter_that_lacks_a_line_or_holds_code_is_refused():
    sorter, text = post.Sorter("abc"), encoded("x")
    assert sorter.sort(line_of(post.FIRST, text[:8])) == (b"", None)
    assert sorter.sort(line_of(post.LAST, text[8:])) == (b"", post.Letter(1, 20, "[1,1]<stderr>: ", "topic", ("x",)))
    for line in (line_of(post.LAST, text[8:]), line_of(post.WHOLE, encoded(os.getpid))):
        with pytest.raises(post.DamagedLetterError, match="rank 1"):
            sorter.sort(line)
    assert post.Sorter("other").sort(line_of(post.WHOLE, text)) == (line_of(post.WHOLE, text), None)


@pytest.mark.parametrize("watch", ["on_failing", "_wrap_exits"])
@pytest.mark.parametrize(("ending", "fails"), [("sys.exit(3)", True), ("1 / 0", True), ("sys.exit(0)", False)])
def test_a_failure_is_known_before_a_device_is_destroyed(watch, ending, fails):
    program = f"""
import sys
from ttcpu._bridge import failing
failing.{watch}(lambda: print("failing"))
class Device:
    def __del__(self, write=sys.stdout.write):
        write("closed\\n")
def main():
    device = Device()
    try:
        sys.exit(1)
    except SystemExit:
        pass
    {ending}
main()
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, timeout=60)
    assert done.stdout.split() == ["failing"] * fails + ["closed"]


def test_a_profiled_block_gets_a_folder_for_its_rank(tmp_path):
    post.open_office("abc", 1)
    assert block._folder_for(tmp_path) == tmp_path / "rank1"
