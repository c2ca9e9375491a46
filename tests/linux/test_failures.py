"""What can go wrong with a boot ends with its cause. test_images.py has what is refused before one."""

import gzip
import os
import random
import re
import shutil
from pathlib import Path

import pytest

from ttcpu.resident._linux import build

pytestmark = pytest.mark.linux


@pytest.fixture
def error_of(ttcpu):
    def call(*options, command=("true",), **variables):
        result = ttcpu("linux", *options, "--", *command, **variables)
        assert result.returncode in (1, 2) and result.stdout == b"", result
        assert result.stderr.startswith(b"ttcpu: error: "), result.stderr.decode()
        return result.stderr.decode()

    return call


def test_a_panic_while_a_command_runs_keeps_its_output(ttcpu):
    result = ttcpu("linux", "--", "sh", "-c", "echo before; sleep 0.1; echo c > /proc/sysrq-trigger")
    assert (result.returncode, result.stdout) == (1, b"before\n")
    text = result.stderr.decode()
    assert text.startswith("ttcpu: error: Linux has panicked: sysrq triggered crash. The console's last lines:\n")
    assert "write_sysrq_trigger" in text


def test_a_panic_during_the_boot(error_of):
    assert "Linux has panicked: Attempted to kill init" in error_of("--append", "rdinit=/bin/false")


def test_a_boot_that_waits_too_long(error_of):
    text = error_of("--append", "rdinit=/sbin/init", "--boot-timeout", "0.5")
    assert re.search(r"the boot has stalled: it has taken 0.5 s; hart 0 is .*; hart 3 is ", text)


def test_a_kernel_that_spins_is_placed_with_the_consoles_last_lines(error_of, tmp_path):
    header = (build.default_kernel() / "Image").read_bytes()[:64]
    (tmp_path / "Image").write_bytes(b"\x01\xa0" + header[2:])  # j .
    text = error_of("--kernel", tmp_path / "Image")
    assert "the boot has stalled: every hart waits, for nothing that can come; hart 0 is at 0x400030200000" in text
    assert "hart 1 is not started" in text and "\n  Boot HART ID" in text


def test_firmware_that_is_no_code_for_the_harts(error_of, tmp_path):
    (tmp_path / "firmware").write_bytes(b"\xff" * 4096)
    text = error_of("--firmware", tmp_path / "firmware")
    assert "the firmware meets the illegal instruction 0xffffffff, at 0x400030000000" in text


def test_a_damaged_initrd(error_of, tmp_path):
    (tmp_path / "initrd").write_bytes(gzip.compress(random.Random(0).randbytes(1000)))
    assert "the kernel cannot unpack the initrd" in error_of("--initrd", tmp_path / "initrd")


def test_the_distributions_other_files_are_refused(error_of):
    assert "is built to jump to 0x80200000" in error_of("--firmware", build.FIRMWARE.with_name("fw_jump.bin"))
    assert "is an ELF file for RISC-V" in error_of("--kernel", build.default_kernel() / "vmlinux")


def test_a_missing_cross_compiler(error_of, tmp_path):
    for folder in os.get_exec_path():
        for tool in Path(folder).glob("*"):
            if not tool.name.startswith(build.CROSS) and shutil.which(tool.name) == str(tool):
                (tmp_path / tool.name).unlink(missing_ok=True)
                (tmp_path / tool.name).symlink_to(tool)
    text = error_of(PATH=tmp_path)
    assert "needs the cross compiler riscv64-linux-gnu-gcc" in text
    assert "sudo apt-get install --no-install-recommends gcc-riscv64-linux-gnu" in text


@pytest.mark.parametrize(
    ("option", "cause"),
    [
        ("--card=n150", "only Blackhole has X280 cores"),
        ("--cluster=4", "no usable X280 cluster 4"),
        ("--chip=1", "no chip 1"),
        ("--memory=8M", "must be from 32 to 4032 MiB"),
        ("--memory=lots", "must be a size with its unit"),
        ("--boot-timeout=0", "more than 0 seconds"),
        ("--copy=nothing", "cannot copy"),
    ],
)
def test_bad_options(error_of, option, cause):
    assert cause in error_of(option)


def test_a_shutdown_under_a_command(error_of):
    assert "Linux has shut down" in error_of(command=["poweroff", "-f"])
