"""`--profile` and `ttcpu.profile()`, on the card."""

import csv
import json
import re
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import pytest
from perfetto.protos.perfetto.trace.perfetto_trace_pb2 import Trace

DURATION = "DEVICE KERNEL DURATION [ns]"
ADD, MATMUL, CUSTOM = "BinaryNgDeviceOperation", "MatmulDeviceOperation", "GenericOpDeviceOperation"
FILES = ("ops.csv", "trace.pftrace", "report.html")
sweep = pytest.mark.sweep


class Run(NamedTuple):
    folder: Path
    seen: dict
    stderr: str


@pytest.fixture(scope="module")
def run(ttcpu, programs, tmp_path_factory):
    def call(*options, side=64, block=("part",)):
        folder = tmp_path_factory.mktemp("profiled")
        result = ttcpu("run", *options, programs / "profiled.py", side, *block, cwd=folder)
        assert (result.returncode, "ArithmeticError: with its device open" in result.stderr) == (1, True), result.stderr
        return Run(folder, json.loads(result.stdout.splitlines()[-1]), result.stderr)

    return call


@pytest.fixture(scope="module")
def first(run):
    return run("--profile=whole run", "--threads=1")


def rows_in(folder, name="ops.csv"):
    with (folder / name).open(newline="") as file:
        return list(csv.DictReader(file))


def figures_in(folder):
    return json.loads(re.search(r'id="figures">(.*?)</script>', (folder / "report.html").read_text())[1])


def contents(run):
    return [(run.folder / folder / name).read_bytes() for folder in ("whole run", "part") for name in FILES]


def test_every_launch_has_a_row_though_the_program_raises(first):
    rows = rows_in(first.folder / "whole run")
    assert [row["OP CODE"] for row in rows] == [ADD, MATMUL, CUSTOM, ADD, ADD, ADD]
    assert rows[3]["GLOBAL CALL COUNT"] == rows[4]["GLOBAL CALL COUNT"]  # the trace's replays
    assert [rows[4][f"OUTPUT_0_{name}"] for name in ("X_PAD[LOGICAL]", "DATATYPE")] == ["352[352]", "BFLOAT16"]
    assert (rows[1]["MATH FIDELITY"], rows[1]["INPUT_1_MEMORY"]) == ("HiFi4", "DEV_0_DRAM_INTERLEAVED")
    assert all(0 < int(row[DURATION]) < int(row["DEVICE FW DURATION [ns]"]) for row in rows)
    assert re.search(r"an estimated [\d.]+ us on Blackhole, for 6 launches", first.stderr)


def test_a_modules_name_and_line_survive_a_trace(first):
    rows = rows_in(first.folder / "whole run")
    assert [row["TTCPU MODULE"] for row in rows] == ["", "", "", "layers[0].add", "layers[0].add", ""]
    assert rows[4]["TTCPU CALL"] == "ttnn.add at my model.py:7"
    assert "ttnn.add [layers[0].add] at my model.py:7" in first.stderr


def test_a_block_has_its_own_launches_and_leaves_them_to_the_run_too(first):
    launches, of_run = first.seen["launches"], rows_in(first.folder / "whole run")[1:3]
    assert [(each["code"], round(each["kernel_ns"])) for each in launches] == [
        (row["OP CODE"], int(row[DURATION])) for row in of_run
    ]
    assert [row[DURATION] for row in rows_in(first.folder / "part")] == [row[DURATION] for row in of_run]
    assert first.seen["kernel_ns"] == pytest.approx(sum(each["kernel_ns"] for each in launches))
    assert launches[0]["flops"] == 2 * 64**3


def test_the_trace_has_the_kernels_zones(first):
    events = [each.track_event for each in Trace.FromString((first.folder / "part/trace.pftrace").read_bytes()).packet]
    zones = [event.name for event in events if "zone" in event.categories]
    assert zones == ['100% "whole" <b>größe</b>', "one step", "one step", "one step", "__func__"]
    assert "waits for NoC reads" in {event.name for event in events if "wait" in event.categories}


def test_time_goes_to_the_lines_of_the_kernel_and_of_the_program(first):
    figures = figures_in(first.folder / "part")
    own, *of_ttnn = figures["whole"]["kernels"]
    assert (own["isUsers"], own["lines"][0]["function"]) == (True, "count_to")
    assert own["lines"][0]["text"].startswith("for (volatile") and own["lines"][0]["running"] > 0.8
    assert not any(kernel["isUsers"] for kernel in of_ttnn)
    assert all("/kernels/" in kernel["lines"][0]["file"] for kernel in of_ttnn if kernel["processor"] == "NCRISC")
    assert "product = ttnn.matmul(x, x, compute_kernel_config=hifi4)" in [call["text"] for call in figures["calls"]]


def test_profiling_changes_no_bit(run, first):
    assert run(block=()).seen["digest"] == first.seen["digest"]


@pytest.mark.parametrize("threads", [pytest.param(2, marks=sweep), 5])
def test_threads_change_no_figure(run, first, threads):
    assert contents(run("--profile=whole run", f"--threads={threads}")) == contents(first)


@sweep
@pytest.mark.parametrize("card", ["p150", "n150"])
def test_a_larger_program_keeps_its_bits_and_its_figures(run, card):
    runs = [run(f"--card={card}", "--profile=whole run", f"--threads={n}", side=512) for n in (1, 2, 5)]
    assert contents(runs[0]) == contents(runs[1]) == contents(runs[2])
    assert {each.seen["digest"] for each in runs} == {run(f"--card={card}", side=512, block=()).seen["digest"]}


@sweep
@pytest.mark.parametrize("options", [(), ("--slow-dispatch",)])
def test_a_block_needs_no_option(ttcpu, options):
    program = (
        "import ttcpu, ttnn\n"
        "device = ttnn.open_device(device_id=0)\n"
        "x = ttnn.from_buffer([1.0] * 1024, [32, 32], ttnn.bfloat16, device, ttnn.TILE_LAYOUT)\n"
        "x + x\n"
        "with ttcpu.profile() as outer:\n"
        "    x + x\n"
        "    with ttcpu.profile() as inner:\n"
        "        x + x\n"
        "    x + x\n"
        "x + x\n"
        "ttnn.close_device(device)\n"
        "print([[each.call[-2:] for each in part.launches] for part in (outer, inner)])\n"
    )
    result = ttcpu("run", *options, sys.executable, "-c", program)
    assert result.stdout == "[[':6', ':8', ':9'], [':8']]\n", result.stderr


def test_cores_that_sit_out_one_launch_are_counted_in_the_next(ttcpu):
    program = (
        "import ttcpu, ttnn\n"
        "from custom import kernel, launch, tile_on\n"
        "device = ttnn.open_device(device_id=0)\n"
        "tiles = [tile_on(device, (x, 0)) for x in (0, 1)]\n"
        "with ttcpu.profile() as part:\n"
        "    for x in (0, 1) * 6:\n"
        "        launch(tiles[x], kernel('zones', 'BRISC', (x, 0)))\n"
        "print([each.cores for each in part.launches])\n"
    )
    result = ttcpu("run", sys.executable, "-c", program, cwd=Path(__file__).with_name("programs"))
    assert result.stdout == f"{[1] * 12}\n", result.stderr


def test_one_run_finds_a_race_and_gives_the_estimates_of_the_profile_alone(ttcpu, tmp_path):
    racy = (Path(__file__).parents[1] / "faults" / "run.py", "slot_without_credit")
    alone = ttcpu("run", "--profile", tmp_path / "alone", *racy)
    both = ttcpu("run", "--check", "--profile", tmp_path / "both", *racy)

    assert "error[" not in alone.stderr
    assert re.search(r"error\[data-race\].*\n.*slot_without_credit.cpp:(13|21)", both.stderr), both.stderr
    assert both.returncode != 0
    assert [row["OP CODE"] for row in rows_in(tmp_path / "both")] == [CUSTOM]
    for name in FILES:
        assert (tmp_path / "both" / name).read_bytes() == (tmp_path / "alone" / name).read_bytes(), name


@sweep
def test_the_checker_changes_no_estimate_and_raises_no_alarm(run, first):
    checked = run("--profile=whole run", "--check", "--threads=3")
    assert (contents(checked), checked.seen) == (contents(first), first.seen)
    assert "error[" not in checked.stderr


@sweep
def test_checking_numerics_changes_no_kernels_time(run, first):
    checked = run("--profile=whole run", "--check-numerics")
    times, alone = ([row[DURATION] for row in rows_in(each.folder / "whole run")] for each in (checked, first))
    assert times == alone


@sweep
def test_a_launch_takes_the_same_time_whatever_the_card_did_before(observe):
    for times in observe("histories.py").values():
        assert len(times) == 18 and len(set(times)) == 1, times


@sweep
def test_two_chips_with_a_fabric_are_timed_through_the_driver(ttcpu, programs, tmp_path):
    """A router repeats its greeting until the host starts the other, while the card runs by itself."""
    result = ttcpu("run", "--card=p300", "--driver", "--profile", tmp_path, programs / "add_on_line.py", timeout=900)
    assert (result.returncode, result.stdout.splitlines()[-1:]) == (0, ["[2.0, 2.0]"]), result.stderr
    assert sorted(row["DEVICE ID"] for row in rows_in(tmp_path)) == ["0", "1"]


@sweep
def test_stops_in_the_debugger_change_no_estimate(ttcpu, tmp_path):
    program = (Path(__file__).parents[1] / "faults" / "run.py", "push_three", "--fixed")
    commands = ("tbreak good_writer.cpp:6", "continue", "next", "reverse-next", "continue")
    ttcpu("run", "--profile", tmp_path / "alone", *program)
    debugged = ttcpu("debug", "--batch", "--profile", tmp_path / "both", *(f"--ex={x}" for x in commands), *program)

    assert "hit Temporary breakpoint 1" in debugged.stdout and "exited normally" in debugged.stdout, debugged.stdout
    assert rows_in(tmp_path / "both") == rows_in(tmp_path / "alone") != []


@sweep
def test_a_block_runs_under_check(run):
    checked = run("--check")
    assert checked.seen == run().seen
    assert "error[" not in checked.stderr


@sweep
def test_a_block_is_refused_under_shuffle(ttcpu):
    result = ttcpu("run", "--shuffle=1", sys.executable, "-c", "import ttcpu\nwith ttcpu.profile(): print('ran')")
    assert (result.stdout, "cannot run with --shuffle" in result.stderr) == ("", True)


@sweep
@pytest.mark.parametrize("method", ["spawn", "fork"])
def test_each_process_writes_its_own_files(ttcpu, programs, tmp_path, method):
    result = ttcpu("run", "--profile", tmp_path, programs / "profiled_workers.py", method)
    assert [len(rows_in(tmp_path, name)) for name in ("ops.csv", "ops.2.csv")] == [1, 2], result.stderr
    assert len(list(tmp_path.glob("report*.html"))) == 2


@sweep
def test_tt_perf_report_finds_the_matmuls_flops_and_gives_advice(first, tmp_path):
    table = first.folder / "whole run" / "ops.csv"
    command = [sys.executable, "-c", "from tt_perf_report.perf_report import main; main()", table, "--csv=out.csv"]
    subprocess.run([*command, "--no-summary"], cwd=tmp_path, check=True)
    rows = rows_in(tmp_path, "out.csv")
    nanoseconds = int(rows_in(table.parent)[1][DURATION])
    assert (len(rows), rows[1]["OP Code"]) == (6, f"{MATMUL} 64 x 64 x 64")
    assert float(rows[1]["FLOPs"]) == pytest.approx(2 * 64**3 / nanoseconds / 1000)
    assert (rows[1]["Math Fidelity"], "program_config" in rows[1]["Advice"]) == ("HiFi4 BF16 x BF16 => BF16", True)
