"""The stand-in for the kernel driver. tests/frameworks has the outside programs that need it."""

import json
import os
import shutil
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


def test_each_open_file_holds_its_own_until_it_is_released(ttcpu, programs):
    result = ttcpu("run", "--driver", programs / "driver_files.py", timeout=300)
    assert (result.returncode, result.stdout) == (0, "all as the driver does\n"), result.stderr
    assert result.stderr.count("does not implement switching off") == 1


def test_each_instruction_does_on_a_window_what_it_does_on_memory(observe):
    seen = observe("driver_instructions.py", "--driver")
    assert seen["wrong"] == []
    assert seen["cases"] > 50
    if seen["lacking"]:
        pytest.skip(f"the others are right, but this processor cannot run those of {' or '.join(seen['lacking'])}")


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


def test_the_drivers_files_cannot_be_changed(ttcpu):
    node, config = "/dev/tenstorrent/0", "/sys/bus/pci/devices/0000:01:00.0/config"
    writes = f"echo 1 >{node}; echo 1 >{config}; echo 1 | tee {config} /sys/bus/pci/rescan >/dev/null"
    listing = f"cat {node} {config} | cksum; ls /sys/bus/pci"
    result = ttcpu("run", "--driver", "sh", "-c", f"{listing}; echo -; {writes}; {listing}", LC_ALL="C")
    before, after = result.stdout.split("-\n")
    assert before == after
    assert result.stderr.count("Permission denied") == 3


def test_a_real_card_is_hidden(ttcpu, tmp_path, programs):
    """A mock of /dev, with plain files for two cards, is mounted where only the test's own processes see it."""
    (tmp_path / "tenstorrent").mkdir()
    for name in ("null", "tenstorrent/0", "tenstorrent/7"):
        (tmp_path / name).write_text("mock")
    mount = 'mount --bind /dev/null "$0/null" && mount --rbind "$0" /dev && exec "$@"'
    with_mock = ["unshare", "--map-root-user", "--mount", "sh", "-c", mount, tmp_path]
    if not shutil.which("unshare") or subprocess.run([*with_mock, "true"], capture_output=True).returncode != 0:
        pytest.skip("this machine gives no private mount namespace")

    def run(*command):
        return subprocess.run([*with_mock, *command], cwd=programs, capture_output=True, text=True, check=True).stdout

    code = """if True:
        from driver_client import *
        print(os.listdir("/dev/tenstorrent"), os.path.exists("/dev/tenstorrent/7"))
        Device().reset()
        os.chdir("/dev")
        try:
            Device("tenstorrent/0").reset()
        except PermissionError:
            print("refused")
    """
    assert run("ls", "/dev/tenstorrent").split() == ["0", "7"]
    assert run(sys.executable, "-m", "ttcpu", "run", "--driver", "python", "-c", code) == "['0'] False\nrefused\n"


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


def test_a_program_that_runs_no_kernel_is_not_refused_the_tools(ttcpu, programs):
    code = "from driver_client import *; print(Device().window(DRAM)[0])"
    result = ttcpu("run", "--driver", "--check", sys.executable, "-c", code, cwd=programs)
    assert (result.returncode, result.stdout) == (0, "0\n"), result.stderr


def test_a_real_card_cannot_be_demanded_too(ttcpu):
    result = ttcpu("run", "--driver", "true", TTCPU_DEVICE="real")
    assert (result.returncode, "which --driver needs" in result.stderr) == (2, True)


@pytest.mark.parametrize(
    ("folder", "why"), [(f"{os.devnull}/stages", "cannot make the folder"), (" ", "needs the name")]
)
def test_a_bad_folder_for_mlir_is_refused(ttcpu, folder, why):
    result = ttcpu("run", f"--save-mlir={folder}", "true")
    assert (result.returncode, f"--save-mlir {why}" in result.stderr) == (2, True)
