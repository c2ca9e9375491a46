import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from on_x280 import BASE

from ttcpu.resident._x280_image import RUNTIME, _compile, _run

PROGRAMS = Path(__file__).with_name("programs")
QEMU = ["qemu-riscv64", "-cpu", "rv64,v=true,vlen=512,elen=64,vext_spec=v1.0,Zfh=true,zbc=false,zbs=false"]


@pytest.fixture(scope="session")
def build(tmp_path_factory):
    """Links a program with the harness, and gives a function that runs it on qemu and on an X280."""
    if not shutil.which(QEMU[0]):
        pytest.skip("qemu-riscv64 is not installed")

    def link(source, *flags):
        folder = tmp_path_factory.mktemp("x280")
        elf, image = folder / "elf", folder / "image"
        objects = [
            _compile(PROGRAMS / "harness.S"),
            _compile(PROGRAMS / source, *flags),
            _compile(RUNTIME / "memory.c", "-fno-builtin", "-fno-tree-vectorize"),
        ]
        _run("ld", "-melf64lriscv", "--no-relax", "-T", PROGRAMS / "harness.ld", *objects, "-o", elf)
        _run("objcopy", "-Obinary", "-j.text", "-j.data", elf, image)
        elf.chmod(0o755)
        symbols = {line.split()[2]: int(line.split()[0], 16) for line in _run("nm", elf).decode().splitlines()}
        assert symbols["_start"] == BASE
        commands = (
            [*QEMU, elf],
            [
                sys.executable,
                "-m",
                "ttcpu",
                "run",
                Path(__file__).with_name("on_x280.py"),
                image,
                str(symbols["on_x280"]),
            ],
        )

        def run(for_qemu, given):
            inputs = zip(commands, (for_qemu, given), strict=True)
            runs = [subprocess.run(command, input=data, capture_output=True, timeout=900) for command, data in inputs]
            for done in runs:
                assert (done.returncode, len(done.stdout)) == (0, len(given)), (done.args, done.stderr.decode())
            return [done.stdout for done in runs]

        run.listing = lambda: _run("objdump", "-d", elf).decode()
        return run

    return link
