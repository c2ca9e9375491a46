"""Each step of docs/tutorial.md, and the C++ host program that runs the same kernels."""

import csv
import shutil
import subprocess
import sys

import pytest

pytestmark = pytest.mark.frameworks

RIGHT = "all 65536 sums are right"


@pytest.fixture
def edited(examples, tmp_path):
    """A copy of the tutorial's program, with one change to a kernel."""

    def edit(file, old, new):
        folder = shutil.copytree(examples / "tutorial", tmp_path / "tutorial")
        source = (folder / file).read_text()
        assert source.count(old) == 1
        (folder / file).write_text(source.replace(old, new))
        return folder / "main.py"

    return edit


def test_the_kernels_are_right_and_pass_the_check(on_p150, examples):
    assert RIGHT in on_p150("run", "--check", examples / "tutorial/main.py", "--cores=8").stdout


def test_a_missing_pop_is_a_deadlock(on_p150, edited):
    report = on_p150("run", edited("compute.cpp", "        cb_pop_front(kB, 1);\n", ""), status=1).stderr
    print(report)
    assert "error[deadlock]" in report
    assert "circular buffer 1, which holds 2 of 2 (2 pushed, 0 popped)" in report


def test_a_missing_barrier_shows_only_under_check(on_p150, edited):
    program = edited("reader.cpp", "        noc_async_read_barrier();\n", "")
    assert RIGHT in on_p150("run", program).stdout
    report = on_p150("run", "--check", program, status=1).stderr
    print(report)
    assert "error[missing-read-barrier]" in report and "reader.cpp:16" in report


def test_gdb_shows_the_wrong_tile(on_p150, edited):
    program = edited("reader.cpp", "(tile, b,", "(tile, a,")
    commands = ["tbreak reader.cpp:20", "continue", "tt tile cb1", "watch -l *(int *) $tt_page(1)", "reverse-continue"]
    session = on_p150("debug", "--batch", *(f"--ex={each}" for each in commands), program).stdout
    print(session)
    assert " 0:  0  1  2  3" in session  # a's first row, where b's starts with 100
    assert "reader.cpp:17" in session


def test_the_profiler_finds_eight_cores_faster(on_p150, examples, tmp_path):
    def nanoseconds(cores):
        folder = tmp_path / str(cores)
        print(on_p150("run", "--profile", folder, examples / "tutorial/main.py", f"--cores={cores}").stderr)
        with (folder / "ops.csv").open() as table:
            (row,) = csv.DictReader(table)
        return float(row["DEVICE KERNEL DURATION [ns]"])

    assert nanoseconds(8) < nanoseconds(1) / 2


def test_a_metalium_host_program_runs_them(on_p150, examples, tmp_path):
    subprocess.run([sys.executable, examples / "metalium/build.py", tmp_path], check=True)
    assert "65536 of 65536 sums are right" in on_p150("run", tmp_path / "add", examples / "tutorial").stdout
