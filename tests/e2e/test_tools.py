"""TT-Metal's own debugging tools: DPRINT, the watcher, LLK asserts and the device profiler."""

import json
import re
import signal

import pytest

# Every combination of tools compiles the firmware and all kernels anew, so these tests share one.
TOOLS = {"TT_METAL_DPRINT_CORES": "0,0", "TT_METAL_WATCHER": "1", "TT_METAL_LLK_ASSERTS": "1"}
TILE = [[(32 * row + column) % 100 for column in range(32)] for row in range(32)]  # as in debugged.py
HANG_SECONDS = 600


@pytest.fixture(scope="module")
def debugged(ttcpu, programs, each_chip, tmp_path_factory):
    """What a healthy program prints with the tools on, and the watcher's log."""
    logs = tmp_path_factory.mktemp("logs")
    result = ttcpu("run", each_chip, programs / "debugged.py", timeout=HANG_SECONDS, TT_METAL_LOGS_PATH=logs, **TOOLS)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout, (logs / "generated" / "watcher" / "watcher.log").read_text()


def test_dprint_from_data_movement(debugged):
    assert "0:0-0:BR: product 42 quarter 10.50\n" in debugged[0]


def test_dprint_of_a_tile_from_a_compute_kernel(debugged):
    rows = re.findall(r"^0:0-0:TR0: \d+: (.+)$", debugged[0], re.MULTILINE)
    assert [list(map(int, row.split())) for row in rows] == TILE


def test_an_operation_is_right_and_trips_no_check(debugged):
    report = re.search(r"^observed (.+)$", debugged[0], re.MULTILINE)
    assert json.loads(report[1])["doubled"] == [[2 * value for value in row] for row in TILE]


def test_watcher_logs_waypoints_and_the_ring_buffer(debugged):
    assert re.search(r"worker core\(x= 0,y= 0\) .*: +GW, +W, +W, +W, +W", debugged[1])
    assert re.search(r"debug_ring_buffer=\s+\S*0xabcd002a", debugged[1])


def test_watcher_catches_a_write_to_no_core(ttcpu, programs, each_chip):
    program = (programs / "one_kernel.py", "write_to_no_core", "BRISC")
    result = ttcpu("run", each_chip, *program, timeout=HANG_SECONDS, **TOOLS)
    assert result.returncode == -signal.SIGABRT, result.stdout + result.stderr
    assert re.search(r"BRISC .* write 64 bytes .* to Unknown core w/ virtual coords 40-41", result.stderr)


def test_watcher_reports_an_llk_assert(ttcpu, programs, each_chip):
    result = ttcpu(
        "run", each_chip, programs / "one_kernel.py", "copy_past_dst", "TRISC", timeout=HANG_SECONDS, **TOOLS
    )
    assert result.returncode == -signal.SIGABRT, result.stdout + result.stderr
    assert "TRISC1 tripped an assert" in result.stdout + result.stderr


def test_the_profilers_clock_counts_cycles(debugged):
    assert int(re.search(r"500 instructions took (\d+) cycles", debugged[0])[1]) >= 500


def test_the_wheel_refuses_the_device_profiler(ttcpu, programs):
    """As it does on a real card. When a wheel has the profiler this fails, and its zones need a test."""
    result = ttcpu("run", programs / "debugged.py", timeout=HANG_SECONDS, TT_METAL_DEVICE_PROFILER=1)
    assert result.returncode == 1
    assert "TT_METAL_DEVICE_PROFILER requires a Tracy-enabled build" in result.stderr
