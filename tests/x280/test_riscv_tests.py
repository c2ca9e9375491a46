"""riscv-tests on an X280 hart. TTCPU_RISCV_TESTS names a checkout of riscv-software-src/riscv-tests, with its env."""

import os
import re
import zlib
from pathlib import Path

import pytest
from until_done import run_on_card

from ttcpu.resident._x280_image import TARGET, _run

pytestmark = pytest.mark.sweep

# The privileged suites need their usual address. The others need atomics, and so the cache.
UNCACHED, CACHED = 0x8000_0000, 0x4000_8000_0000
PASSED = 1
FLAGS = (*TARGET, "-march=rv64g_zfh_zba_zbb", "-fvisibility=hidden")  # a test that wants compressed code asks for it

# The other suites need what the X280 lacks: H, P, Zbc, Zbkb, Zbkx, Zbs, Zicboz, Ziccid, Zicond or Svnapot.
PRIVILEGED = ("rv64mi", "rv64si")
UNPRIVILEGED = ("rv64ui", "rv64um", "rv64ua", "rv64uf", "rv64ud", "rv64uc", "rv64uzfh", "rv64uzba", "rv64uzbb")
# It needs misaligned loads and stores, which trap. So it fails, and the paging kernel cannot even say so.
MISALIGNED = "ma_data"

# The environment p has physical addresses. With Sv39 or Sv48, v runs a test under a kernel that pages it in.
RUNS = [(suite, "p") for suite in PRIVILEGED] + [
    (suite, env) for suite in UNPRIVILEGED for env in ("p", "Sv39", "Sv48")
]


@pytest.fixture(scope="module")
def checkout():
    if not (name := os.environ.get("TTCPU_RISCV_TESTS")):
        pytest.skip("TTCPU_RISCV_TESTS does not name a checkout of riscv-tests")
    folder = Path(name).expanduser().absolute()
    assert (folder / "env" / "encoding.h").is_file(), f"{folder} is no checkout of riscv-tests with its submodule env"
    return folder


class Builder:
    """As the checkout's Makefile does, but with the memory at `base`."""

    def __init__(self, checkout, folder, suite, environment):
        self.folder, self.base = folder, UNCACHED if suite in PRIVILEGED else CACHED
        env = checkout / "env" / ("p" if environment == "p" else "v")
        self.script, header = folder / "link.ld", folder / "base.h"
        self.script.write_text((env / "link.ld").read_text().replace(hex(UNCACHED), hex(self.base)))
        header.write_text(f'#include "../encoding.h"\n#undef DRAM_BASE\n#define DRAM_BASE {self.base:#x}\n')
        self.flags = [*FLAGS, f"-I{env}", f"-I{checkout / 'isa/macros/scalar'}", "-include", header]
        kernel = [] if environment == "p" else [env / "entry.S", *sorted(env.glob("*.c"))]
        options = ("-std=gnu99", "-O2", "-fno-builtin", f"-D{environment}", f"-DENTROPY={zlib.crc32(suite.encode())}")
        self.kernel = [self.compile(source, *options) for source in kernel]

    def compile(self, source, *options):
        output = self.folder / f"{source.name}.o"
        _run("gcc", "-c", *self.flags, *options, source, "-o", output)
        return output

    def build(self, source):
        """The image, and the offset of its tohost."""
        elf, image = self.folder / f"{source.stem}.elf", self.folder / source.stem
        _run("ld", "-melf64lriscv", "-T", self.script, *self.kernel, self.compile(source), "-o", elf)
        _run("objcopy", "-Obinary", elf, image)
        return image, int(re.search(rb"(\w+) \w tohost\n", _run("nm", elf))[1], 16) - self.base


@pytest.mark.parametrize(("suite", "environment"), RUNS)
def test_suite(checkout, tmp_path, suite, environment):
    sources = checkout / "isa" / suite
    names = re.search(r"_sc_tests = ((?:.*\\\n)*.*)", (sources / "Makefrag").read_text())[1].replace("\\", " ").split()
    names = [name for name in names if name != MISALIGNED or environment == "p"]
    assert names
    builder = Builder(checkout, tmp_path, suite, environment)
    offsets = dict(builder.build(sources / f"{name}.S") for name in names)
    run_on_card(builder.base, 1, offsets)
    tohost = {image.name: int.from_bytes(image.read_bytes()[at : at + 8], "little") for image, at in offsets.items()}
    failed = {name: hex(value) for name, value in tohost.items() if value != PASSED}
    print(f"{len(names) - len(failed)} of {len(names)} passed")
    assert failed.keys() == {MISALIGNED} & set(names), failed
