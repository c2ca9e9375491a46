"""`ttcpu tune` and `ttcpu.tune()` on the virtual card."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from distributed import Client

ROOT = Path(__file__).resolve().parents[2]
TUNED = Path(__file__).with_name("programs") / "tuned.py"
FILL = f"{TUNED}:fill"
RACY = f"{TUNED.with_name('racy.py')}:total"
sweep = pytest.mark.sweep


@pytest.fixture(autouse=True)
def virtual_card(monkeypatch):
    monkeypatch.setenv("TTCPU_DEVICE", "virtual")
    monkeypatch.setenv("TTCPU_THREADS", "1")


@pytest.fixture
def cluster(tmp_path):
    """The address of a scheduler with two workers, each a process of its own. All listen on loopback."""
    file, processes = tmp_path / "scheduler.json", []

    def start(*arguments, **variables):
        common = [f"--scheduler-file={file}", "--host=127.0.0.1", "--no-dashboard", "--dashboard-address=127.0.0.1:0"]
        command = [sys.executable, "-m", "dask", *arguments, *common]
        processes.append(subprocess.Popen(command, cwd=tmp_path, env=os.environ | variables))

    try:
        start("scheduler", "--port=0")
        for name in "ab":
            start("worker", "--nthreads=1", "--no-nanny", NOTES_OF_WORKER=str(tmp_path / f"{name}.notes"))
        with Client(scheduler_file=str(file), timeout=300, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=300)
            address = client.scheduler.address
        yield address
    finally:
        for process in processes:
            process.kill()
            process.wait()


def candidates_in(journal):
    return [json.loads(line) for line in journal.read_text().splitlines()[1:]]


def test_two_workers_of_a_cluster_find_the_fastest_and_drop_the_rest(ttcpu, cluster, tmp_path):
    journal = tmp_path / "my search.jsonl"
    result = ttcpu("tune", f"--cluster={cluster}", "--journal", journal, FILL, "passes=40,0,3,90,wrong,raise,hang")

    assert (result.returncode, result.stdout) == (0, "passes = 3\n"), result.stderr
    found = {each["code"]["passes"].strip("'"): each for each in candidates_in(journal)}
    assert found["3"]["nanoseconds"] < found["40"]["nanoseconds"] < found["90"]["nanoseconds"]
    assert found["wrong"]["dropped"].startswith("wrong output")
    assert found["0"]["dropped"].startswith("wrong output")  # it writes nothing, where a right output has just been
    assert re.match(r"failed: KeyError at tuned.py:\d+: 'no such thing'", found["raise"]["dropped"])
    assert found["hang"]["dropped"].startswith("hung: error[deadlock]")
    assert "7/7" in result.stderr and "no such thing" in result.stderr and "(an estimate)" in result.stderr
    notes = [(tmp_path / f"{name}.notes").read_text().split() for name in "ab"]
    assert all(notes) and sorted(notes[0] + notes[1]) == sorted([*found, "3"])  # the winner runs again, to be checked


def test_a_racy_winner_in_a_journal_of_the_first_release_is_dropped_and_no_port_is_open(ttcpu, tmp_path):
    journal, notes = tmp_path / "journal", tmp_path / "notes"
    shutil.copy(TUNED.with_name("racy_journal.jsonl"), journal)
    stored = candidates_in(journal)

    result = ttcpu("tune", "--journal", journal, RACY, "passes=40,3", "barrier=true,false", NOTES_OF_WORKER=notes)

    assert (result.returncode, result.stdout) == (0, "passes = 3\nbarrier = True\n"), result.stderr
    assert "resuming after 4 candidates" in result.stderr and "error[missing-read-barrier]" in result.stderr
    assert notes.read_text().splitlines() == ["40 True", "3 False", "3 True"]  # and each port of the search or runner
    *others, racy = candidates_in(journal)
    assert others[1:] == stored[1:-1]
    assert racy["dropped"].startswith("failed --check: error[missing-read-barrier]")


@sweep
@pytest.mark.parametrize("variables", [{}, {"TTCPU_CHECK": 1, "TTCPU_SHUFFLE": 5}])
def test_a_script_gets_no_racy_winner_unless_it_suppresses_the_finding(ttcpu, tmp_path, variables):
    script, suppressions = tmp_path / "script.py", tmp_path / "suppressions"
    suppressions.write_text("missing-read-barrier *")
    script.write_text(
        f"import sys, ttcpu\nsys.path.append({str(TUNED.parent)!r})\nfrom racy import total\n"
        "result = ttcpu.tune(total, {'passes': [3], 'barrier': [True, False]}, journal='journal')\n"
        "print(['missing-read-barrier' in (each.dropped or '') for each in result.candidates])\n"
    )
    result = ttcpu("run", script, cwd=tmp_path, **variables)
    assert result.stdout == "passes = 3\nbarrier = True\n[False, True]\n", result.stderr
    result = ttcpu("run", "--suppress", suppressions, script, cwd=tmp_path, **variables)
    assert result.stdout == "passes = 3\nbarrier = False\n[False, False]\n", result.stderr


@sweep
def test_a_matmul_that_is_published_as_faster_when_tuned_gets_faster(ttcpu, cluster, tmp_path):
    """Tenstorrent measured 15.7 us for TT-NN's own choice on this grid, and 11.6 us for a tuned program."""
    journal = tmp_path / "journal"
    result = ttcpu("tune", f"--cluster={cluster}", f"--journal={journal}", "--trials=8", "matmul", "640x704x704")

    assert result.returncode == 0, result.stderr
    usual, *others = candidates_in(journal)
    best = min((each for each in others if not each["dropped"]), key=lambda each: each["nanoseconds"])
    assert usual["code"]["program_config"] == "None" and best["nanoseconds"] < 0.9 * usual["nanoseconds"]
    assert f"program_config = {best['code']['program_config']}\n" in result.stdout

    pasted = tmp_path / "pasted.py"
    pasted.write_text(
        f"import torch, ttnn\n{result.stdout}\n"
        "device, a, b = ttnn.open_device(device_id=0), torch.randn(640, 704), torch.randn(704, 704)\n"
        "x, y = (ttnn.from_torch(each, ttnn.bfloat16, layout=ttnn.TILE_LAYOUT) for each in (a, b))\n"
        "z = ttnn.matmul(x.to(device, a_memory_config), y.to(device), program_config=program_config,\n"
        "                compute_kernel_config=compute_kernel_config, memory_config=memory_config)\n"
        "print(float((ttnn.to_torch(z) - a @ b).norm() / (a @ b).norm()))\n"
    )
    assert float(ttcpu("run", pasted).stdout) < 0.05


@sweep
def test_a_killed_search_goes_on_where_it_was(ttcpu, tmp_path):
    notes = tmp_path / "notes"
    arguments = ["tune", "--workers=1", FILL, "passes=41,7,5,sleep,exit,2"]
    environment = os.environ | {"NOTES_OF_WORKER": str(notes)}
    command = [sys.executable, "-m", "ttcpu", *arguments]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env=environment) as first:
        assert any("3/6" in line for line in first.stderr)
        first.kill()
    notes.unlink()

    result = ttcpu(*arguments, "--timeout=20", NOTES_OF_WORKER=notes)
    assert (result.returncode, result.stdout) == (0, "passes = 2\n"), result.stderr
    assert "resuming after 3 candidates" in result.stderr
    assert notes.read_text().split()[-5:] == ["41", "sleep", "exit", "2", "2"]
    assert "hung: no result within 20 s" in result.stderr
    assert "crashed: its process exited with 3" in result.stderr


@sweep
def test_a_script_tunes_with_ttnns_own_values(ttcpu, tmp_path):
    script = tmp_path / "script.py"
    script.write_text(
        f"import sys, ttcpu, ttnn\nsys.path.append({str(TUNED.parent)!r})\nfrom tuned import fill\n"
        "space = {'passes': range(30, 0, -1), 'memory': [ttnn.L1_MEMORY_CONFIG]}\n"
        "result = ttcpu.tune(fill, space, trials=12, workers=2, expected=range(1, 17))\n"
        "assert len(result.candidates) == 12 and not result.measured\n"
        "assert result.best.nanoseconds == min(each.nanoseconds for each in result.candidates)\n"
        "assert result.arguments['passes'] < 10 and result.arguments['memory'] is ttnn.L1_MEMORY_CONFIG\n"
    )
    result = ttcpu("run", script)
    assert result.returncode == 0 and "memory = ttnn.L1_MEMORY_CONFIG\n" in result.stdout, result.stderr


@sweep
def test_a_search_with_no_working_candidate_fails(ttcpu):
    result = ttcpu("tune", FILL, "passes=raise")
    assert (result.returncode, result.stdout) == (1, "")
    assert "all 1 candidates were dropped. The first: failed: KeyError" in result.stderr


@sweep
def test_the_choice_of_cores(ttcpu, tmp_path):
    journal = tmp_path / "journal"
    result = ttcpu("tune", "--card=n150", "--trials=6", f"--journal={journal}", f"{TUNED}:negate", "sub_core_grids")
    assert result.returncode == 0 and result.stdout.startswith("sub_core_grids = "), result.stderr
    found = candidates_in(journal)
    assert not any(each["dropped"] for each in found) and len({each["nanoseconds"] for each in found}) > 2


@sweep
def test_the_example_finds_that_deeper_buffers_are_faster():
    command = [sys.executable, ROOT / "examples" / "tune_buffers.py"]
    result = subprocess.run(command, capture_output=True, text=True, timeout=1800)
    assert result.returncode == 0 and "the best of 36 (0 dropped)" in result.stderr, result.stderr
    best = dict(line.split(" = ") for line in result.stdout.splitlines())
    assert int(best["input_depth"]) > 1 and int(best["block"]) > 1


@sweep
def test_the_stopwatch_for_real_cards_gives_the_output_of_a_traced_function(ttcpu, tmp_path):
    script = tmp_path / "script.py"
    script.write_text(
        f"import sys, ttnn\nsys.path.append({str(TUNED.parent)!r})\nfrom tuned import fill\n"
        "from ttcpu._tune.stopwatch import measure\n"
        "device = ttnn.open_device(device_id=0, trace_region_size=1 << 20)\n"
        "for candidate in (lambda: fill(device, 1), lambda: fill(device, 1)()):\n"
        "    nanoseconds, output = measure(candidate, device)\n"
        "    print(nanoseconds > 0, output.cpu().to_list())\n"
    )
    result = ttcpu("run", script)
    assert result.stdout == f"True {[list(range(1, 17))]}\n" * 2, result.stderr
