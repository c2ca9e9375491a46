"""How a program with an open device behaves towards its terminal, its folder and its shell."""

import signal
import subprocess
import sys

import pytest

HANG_SECONDS = 300


def test_terminal_is_quiet_and_folder_stays_clean(launcher, programs, tmp_path):
    folder = tmp_path / "a folder with spaces"
    folder.mkdir()
    command = [*launcher, programs / "one_kernel.py", "healthy", "BRISC"]

    result = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=HANG_SECONDS)

    assert (result.returncode, result.stdout) == (0, "launched\nfinished\n")
    assert result.stderr == "ttcpu: virtual card (p150)\n"
    assert list(folder.iterdir()) == []


def test_exit_status_passes_with_the_device_left_open(ttcpu):
    program = "import sys, ttnn; device = ttnn.open_device(device_id=0); sys.exit(23)"
    result = ttcpu("run", sys.executable, "-c", program, timeout=HANG_SECONDS)
    assert result.returncode == 23, result.stderr


def test_ctrl_c_ends_a_program_whose_kernel_never_ends(launcher, programs):
    command = [*launcher, programs / "one_kernel.py", "endless", "BRISC"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        try:
            assert "launched\n" in process.stdout
            with pytest.raises(subprocess.TimeoutExpired):
                process.wait(2)  # by now it is inside ttnn, waiting for the kernel
            process.send_signal(signal.SIGINT)
            assert process.wait(60) == -signal.SIGINT
            assert process.stderr.read().count("in kernel_main:  for (volatile") == 1
        finally:
            process.kill()


def test_doctor_opens_the_device(ttcpu):
    result = ttcpu("doctor")
    assert result.returncode == 0, result.stdout
    assert "opens, with 11x10 cores" in result.stdout  # a p150's 12 columns, less one for dispatch


def test_a_variable_that_changes_after_the_launch_reaches_the_library(ttcpu):
    opens = "import ttnn; d = ttnn.open_device(device_id=0); print('columns', d.compute_with_storage_grid_size().x)"

    def run(harvest):
        return ttcpu("run", "env", f"TTCPU_HARVEST={harvest}", sys.executable, "-c", opens)

    assert "columns 13" in run(" None").stdout
    refused = run("8")
    assert refused.returncode == 70 and "'8' is not a Tensix column" in refused.stderr
