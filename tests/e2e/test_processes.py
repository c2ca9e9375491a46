"""Workers, forks, threads and the host's limits."""

import json
import os
import re
import subprocess
import sys

import pytest

sweep = pytest.mark.sweep
REFUSAL = "a forked process cannot use its parent's card; start a new program instead."


def seen(result):
    return dict(line.rpartition(" ")[::2] for line in result.stdout.splitlines())


def run(command, **variables):
    environment = os.environ | {name: str(value) for name, value in variables.items()}
    return subprocess.run(list(map(str, command)), env=environment, capture_output=True, text=True, timeout=900)


def limited(*limit):
    return ["prlimit", *limit, sys.executable, "-m", "ttcpu", "run"]


def check_children(result):
    statuses = {"idle": "0", "sys.exit": "3", "operation": "0", "method": "70", "reopening": "0", "parent": "4.0"}
    assert statuses.items() <= seen(result).items(), result.stdout + result.stderr
    assert (result.stdout.count(REFUSAL), result.stderr.count(REFUSAL)) == (2, 1)
    assert "leak" not in result.stderr and "Traceback" not in result.stderr
    assert result.returncode == 70 and "summary: 1 error (1 bad-setting) in process" in result.stderr


@pytest.mark.parametrize("launcher", ["ttcpu run", pytest.param("ttcpu.use()", marks=sweep)], indirect=True)
def test_a_mistake_in_a_worker_fails_the_run_however_the_worker_ends(launcher, programs, tmp_path):
    command = [*launcher, programs / "processes.py", "mistakes_in_workers"]
    result = run(command, TTCPU_CHECK=1, TTCPU_REPORT=tmp_path / "r.json")
    assert (result.returncode, seen(result)) == (70, {"worker": "70", "os._exit": "70"}), result.stderr
    assert result.stderr.count("tt-cpu: summary: 1 error (1 missing-read-barrier)\n") == 3
    assert "tt-cpu: summary: 3 errors (3 missing-read-barrier) in processes" in result.stderr
    assert json.loads((tmp_path / "r.json").read_text())["errors"] == 3


@sweep
def test_a_mistake_in_a_new_program_fails_the_run(launcher, programs):
    result = run([*launcher, programs / "processes.py", "mistakes_in_new_programs"], TTCPU_CHECK=1)
    assert (result.returncode, list(seen(result).values())) == (70, ["70"] * 3), result.stderr


@sweep
@pytest.mark.parametrize("options", [[], ["-n2"]])
def test_a_mistake_in_a_worker_fails_its_test_alone(ttcpu, programs, tmp_path, options):
    (tmp_path / "test_it.py").write_text(
        "import processes\n"
        "def test_bad(): processes.status_of(processes.mistake)\n"
        "def test_good(): assert processes.status_of(lambda: processes.task(1)) == 0\n"
    )
    command = [sys.executable, "-m", "pytest", *options, f"--basetemp={tmp_path / 'base'}", tmp_path / "test_it.py"]
    result = run(command, PYTHONPATH=programs, TTCPU_CHECK=1, TTCPU_REPORT=tmp_path / "r.json")
    assert result.returncode == 1 and "1 failed, 1 passed" in result.stdout, result.stdout + result.stderr
    assert re.search(r"KernelError: .*1 missing-read-barrier", result.stdout)
    assert json.loads((tmp_path / "r.json").read_text())["errors"] == 1


def test_workers_and_children_of_a_card_leave_a_profile_and_a_record(ttcpu, programs, tmp_path):
    options = "--profile", tmp_path / "out", "--record", tmp_path / "a.jsonl"
    result = ttcpu("run", *options, programs / "processes.py", "work_in_workers", 1, timeout=900)
    check_children(result)
    assert seen(result)["terminated"] == "-15"
    launches = [len((tmp_path / "out" / name).read_text().splitlines()) - 1 for name in ("ops.csv", "ops.2.csv")]
    assert launches == [1, 2]
    assert ttcpu("diff", *[tmp_path / "a.jsonl"] * 2).stdout == "all 8 operations agree\n"


@sweep
def test_diff_names_a_workers_operation(ttcpu, programs, tmp_path):
    for value in (1, 5):
        ttcpu("run", "--record", tmp_path / f"{value}.jsonl", programs / "processes.py", "work_in_workers", value)
    result = ttcpu("diff", tmp_path / "1.jsonl", tmp_path / "5.jsonl")
    assert result.returncode == 1 and result.stdout.startswith("operation 1 of a worker, ttnn.to_device at ")
    assert "The next to differ is ttnn.add at " in result.stdout


@sweep
def test_children_of_a_card_behind_the_driver(ttcpu, programs):
    result = ttcpu("run", "--driver", programs / "processes.py", "children_of_a_card", timeout=900)
    assert {"idle": "0", "sys.exit": "3", "parent": "4.0"}.items() <= seen(result).items(), result.stderr
    assert result.stdout.count(REFUSAL) == 2


@pytest.mark.parametrize(
    ("options", "severity", "status"), [(["--check"], "error", 70), pytest.param([], "warning", 0, marks=sweep)]
)
def test_threads_that_launch_at_once_are_named(ttcpu, programs, options, severity, status):
    program = programs / "processes.py"
    line = 1 + next(n for n, text in enumerate(program.read_text().splitlines()) if "the racing line" in text)
    result = ttcpu("run", *options, program, "threads no", timeout=900)
    assert (result.returncode, result.stderr.count(f"{severity}[thread-race]")) == (status, 1), result.stderr
    assert re.search(rf"one in (ttnn.add at \S*processes.py:{line}), and another in \1\.", result.stderr)


def test_threads_that_take_turns_are_innocent_and_a_closed_device_gives_its_memory_back(ttcpu, programs):
    result = ttcpu("run", programs / "processes.py", "threads yes, memory", timeout=900)
    assert (result.returncode, "tt-cpu:" in result.stderr) == (0, False), result.stderr
    assert (int(seen(result)["taken"]) > 256, int(seen(result)["kept"]) < 64) == (True, True), result.stdout
    assert seen(result)["again"] == "4.0"


@sweep
@pytest.mark.parametrize(("option", "name"), [("--as", "ulimit -v"), ("--data", "ulimit -d")])
def test_a_limit_on_addresses_is_named(ttcpu, programs, option, name):
    result = run([*limited(f"{option}={20 << 30}"), programs / "processes.py", "task 1"])
    assert result.returncode == 70 and f"`{name}` allows 20480 MiB" in result.stderr


@sweep
@pytest.mark.parametrize(
    ("option", "scene", "file"),
    [
        ("--profile", "task 1", "out/.ttcpu-profile.json"),
        ("--record", "threads yes", "out"),
        ("--report", "threads no", "out"),
    ],
)
def test_a_file_that_cannot_be_written_fails_the_run(ttcpu, programs, tmp_path, option, scene, file):
    """The limit comes once the kernels are compiled, and the error is caught."""
    program = (
        "import contextlib, processes, resource\n"
        "processes.doubled = lambda *_, real=processes.doubled: "
        "(real(*_), resource.setrlimit(resource.RLIMIT_FSIZE, (300, 300)))\n"
        f"name, argument = {scene.split()}\n"
        "with contextlib.suppress(RuntimeError): getattr(processes, name)(1 if argument == '1' else argument)\n"
    )
    result = ttcpu("run", option, tmp_path / "out", sys.executable, "-c", program, cwd=programs, timeout=900)
    assert result.returncode == 70 and f"{file}: File too large" in result.stderr, result.stderr
