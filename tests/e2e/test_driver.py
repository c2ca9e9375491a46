"""The stand-in for the kernel driver. tests/frameworks has the outside programs that need it."""

import json
import os
import signal
import subprocess
import sys

import pytest

SERVICES = {
    "nodes": ["0"],
    "pci": ["0000:01:00.0"],
    "identity": [0x1E52, 0xB140, 0x1E52, 0x40],
    "windows share DRAM": True,
    "another bank": False,
    "DRAM after a reset": False,
    "pinned memory": "pingpong",
    "ninth large window": "ENOMEM",
    "freed window is reused": True,
    "window of no such size": "EINVAL",
    "pin of unmapped memory": "EFAULT",
    "reset of another file": "EPERM",
    "lock": "held",
    "lock is shared": False,
    "child's nodes": ["0"],
}


@pytest.fixture
def with_window(ttcpu, programs):
    def run(code):
        start = "from driver_client import *; window = Device().window(DRAM)\n"
        return ttcpu("run", "--driver", sys.executable, "-c", start + code, cwd=programs)

    return run


def test_services_when_preloaded(observe):
    assert observe("driver_requests.py", "--driver") == SERVICES


@pytest.mark.usefixtures("ttcpu")
def test_services_when_a_running_program_asks_for_them(programs):
    result = subprocess.run([sys.executable, programs / "driver_requests.py"], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    assert json.loads(result.stdout.removeprefix("observed ")) == SERVICES


def test_each_instruction_does_on_a_window_what_it_does_on_memory(observe):
    seen = observe("driver_instructions.py", "--driver")
    assert seen["wrong"] == []
    assert seen["cases"] > 50


def test_another_instruction_is_refused_by_its_bytes(ttcpu, programs):
    result = ttcpu("run", "--driver", programs / "driver_instructions.py", "lock incl (%rdi)")
    assert result.returncode == 70
    assert "does not carry out: f0 ff 07" in result.stderr


def test_a_real_crash_reaches_the_programs_own_handler(with_window):
    result = with_window("import faulthandler; faulthandler.enable(); window[0]; ctypes.string_at(8, 1)")
    assert result.returncode == -signal.SIGSEGV
    assert "Fatal Python error: Segmentation fault" in result.stderr


def test_a_forked_child_is_refused_the_card(with_window):
    result = with_window("print(os.waitstatus_to_exitcode(os.wait()[1]) if os.fork() else window[0])")
    assert result.stdout == "70\n"
    assert "a forked process cannot use its parent's card" in result.stderr


def test_each_chip_on_pcie_has_a_node(ttcpu):
    assert ttcpu("run", "--driver", "--card=loudbox", "ls", "/dev/tenstorrent").stdout.split() == list("0123")


def test_a_reset_of_trays_is_refused(ttcpu, tmp_path):
    mock = tmp_path / "ipmitool"
    mock.write_text('#!/bin/sh\necho "mock $1"\n')
    mock.chmod(0o755)
    result = ttcpu("run", "--driver", "sh", "-c", '"$0" raw; "$0" sensor', mock)
    assert result.stdout == "mock sensor\n"
    assert "`ipmitool raw` is refused" in result.stderr


def test_a_package_that_needs_the_driver_gets_it_without_the_flag(ttcpu, tmp_path):
    (tmp_path / "tt_smi.py").touch()
    code = (
        "import os; show = lambda: print('TT_METAL_SIMULATOR' in os.environ, 'ttcpu_driver' in open('/proc/self/maps')"
        ".read()); show(); import tt_smi; show(); print(os.listdir('/dev/tenstorrent'))"
    )
    result = ttcpu("run", sys.executable, "-c", code, cwd=tmp_path, TTCPU_DEVICE="virtual")
    assert result.stdout == "True False\nFalse True\n['0']\n", result.stderr


def test_a_real_card_cannot_be_demanded_too(ttcpu):
    result = ttcpu("run", "--driver", "true", TTCPU_DEVICE="real")
    assert (result.returncode, "which --driver needs" in result.stderr) == (2, True)


def test_a_folder_for_mlir_that_cannot_be_made_is_refused(ttcpu):
    result = ttcpu("run", f"--save-mlir={os.devnull}/stages", "true")
    assert (result.returncode, "--save-mlir cannot make the folder" in result.stderr) == (2, True)
