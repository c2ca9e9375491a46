"""A kernel that only computes for long is no deadlock. A time-out or a signal says where it stands."""

import re
import signal
import subprocess
import sys

import pytest

HANG_SECONDS = 300
TIMEOUT_STATUS = 124
STANDING = r"\]: chip 0 .*BRISC\n.*, in kernel_main:  for \(volatile(?s:.*)is running\."


def test_sigterm(ttcpu, programs):
    command = [sys.executable, "-m", "ttcpu", "run", programs / "one_kernel.py", "endless", "BRISC"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        try:
            assert "launched\n" in process.stdout
            with pytest.raises(subprocess.TimeoutExpired):
                process.wait(3)  # longer than a deadlock is waited for
            process.terminate()
            _, errors = process.communicate(timeout=HANG_SECONDS)
        finally:
            process.kill()

    assert process.returncode == -signal.SIGTERM
    assert re.search(r"note\[interrupted" + STANDING, errors), errors


def test_timeout(ttcpu, programs):
    for seconds in (5, 15, 45, 135):  # until one is long enough for this machine to have started the kernel
        arguments = [f"--timeout={seconds}", programs / "one_kernel.py", "endless", "BRISC"]
        result = ttcpu("run", *arguments, timeout=HANG_SECONDS)
        assert result.returncode == TIMEOUT_STATUS, result.stderr
        if "The time is up. No kernel is running." not in result.stderr:
            break

    assert re.search(r"error\[timeout" + STANDING, result.stderr), result.stderr
