"""Freestanding C for the X280, built by the kernel compiler and kept in the cache."""

import functools
import hashlib
import os
import re
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from ttcpu._base.cache import cached
from ttcpu._base.errors import TtcpuError
from ttcpu._base.paths import short_name
from ttcpu._install.host import find_ttnn
from ttcpu._install.sfpi import ensure_sfpi

RUNTIME = Path(__file__).with_name("x280")
TARGET = ("-mcpu=sifive-x280", "-mabi=lp64d", "-mcmodel=medany", "-mstrict-align", "-mno-relax")
FLAGS = ("-O2", "-g", "-ffreestanding", "-fbuiltin", "-fno-math-errno", "-Wall")
STACK_BYTES = 64 * 1024

Source = str | os.PathLike[str]


class X280Error(TtcpuError):
    """Something about an X280 image or cluster has gone wrong."""


class Linked(NamedTuple):
    """An image at its address."""

    elf: Path
    data: bytes  # with its zeros, as far as the stacks
    symbols: Mapping[str, int]

    def line_at(self, *addresses: int) -> str:
        """As `main.c:12, in f`, for the first that has a line outside the runtime's own files. Or else the first."""
        unsigned = (hex(address % (1 << 64)) for address in addresses)
        answer = _run("addr2line", "--functions", "--inlines", "-e", self.elf, *unsigned)
        lines = os.fsdecode(answer).splitlines()
        for function, place in zip(lines[::2], lines[1::2], strict=True):
            if (found := re.fullmatch(r"(.+):([1-9]\d*)( \(.*\))?", place)) and Path(found[1]).parent != RUNTIME:
                return f"{short_name(found[1])}:{found[2]}, in {function}"
        return f"{addresses[0]:#x}"


class Image(NamedTuple):
    objects: tuple[Path, ...]
    stack_bytes: int

    def link(self, address: int) -> Linked:
        script = RUNTIME / "image.ld"
        defined = [f"--defsym=__base={address:#x}", f"--defsym=__stack_bytes={self.stack_bytes}"]
        options = [*defined, *map(str, self.objects)]

        def make(folder: Path) -> Path:
            elf = folder / "image.elf"
            _run("ld", "-melf64lriscv", "--no-relax", "--no-warn-rwx-segments", *options, "-T", script, "-o", elf)
            _run("objcopy", "-Obinary", elf, folder / "image.bin")
            (folder / "symbols").write_bytes(_run("nm", "--defined-only", elf))
            return folder

        folder = cached(f"x280/{_key(options, script.read_bytes())}", make)
        rows = (line.split() for line in (folder / "symbols").read_text().splitlines())
        symbols = {name: int(value, 16) for value, _, name in rows}
        data = (folder / "image.bin").read_bytes()
        return Linked(folder / "image.elf", data.ljust(symbols["__stacks"] - address, b"\0"), symbols)


def compile_image(
    sources: Source | Sequence[Source],
    *,
    defines: Mapping[str, object] | None = None,
    include: Sequence[Source] = (),
    flags: Sequence[str] = (),
    stack_bytes: int = STACK_BYTES,
) -> Image:
    """Compile C or assembly files, of which one defines `x280_main`. `flags` follow the usual ones, and so win."""
    if stack_bytes <= 0 or stack_bytes % 64:
        raise X280Error(f"stack_bytes must be a positive multiple of 64, not {stack_bytes}")
    paths = [sources] if isinstance(sources, str | os.PathLike) else sources
    options = [f"-D{name}={value}" for name, value in (defines or {}).items()]
    options += [f"-I{Path(folder).absolute()}" for folder in include]
    objects = [_compile(Path(path).absolute(), *options, *flags) for path in paths]
    return Image((*_runtime_objects(), *objects), stack_bytes)


def loader_code() -> bytes:
    return flat_code(RUNTIME / "loader.S")


@functools.cache
def flat_code(assembly: Path) -> bytes:
    """Of a file that runs at any address."""
    source = _compile(assembly)

    def make(folder: Path) -> Path:
        _run("ld", "-melf64lriscv", "--no-relax", "-Ttext=0", source, "-o", folder / "elf")
        _run("objcopy", "-Obinary", folder / "elf", folder / "code")
        return folder / "code"

    return cached(f"x280/{source.stem}.bin", make).read_bytes()


@functools.cache
def _runtime_objects() -> tuple[Path, Path]:
    return _compile(RUNTIME / "start.S"), _compile(RUNTIME / "memory.c", "-fno-builtin", "-fno-tree-vectorize")


def _compile(source: Path, *options: str) -> Path:
    """The key holds the preprocessed text, so a change to any header is seen."""
    if not source.is_file():
        raise X280Error(f"there is no X280 source file {source}")
    command = [*TARGET, *FLAGS, f"-I{RUNTIME}", *options, str(source)]

    def make(folder: Path) -> Path:
        _run("gcc", "-c", *command, "-o", folder / "object")
        return folder / "object"

    text = _run("gcc", "-E", "-fno-working-directory", *command)
    return cached(f"x280/{_key(command, text or source.read_bytes())}.o", make)


def _key(*parts: object) -> str:
    return hashlib.sha256(ascii((_tools(), *parts)).encode()).hexdigest()[:20]


@functools.cache
def _tools() -> Path:
    return ensure_sfpi(find_ttnn()).folder / "compiler" / "bin"


def _run(tool: str, *arguments: str | Path) -> bytes:
    done = subprocess.run([_tools() / f"riscv-tt-elf-{tool}", *arguments], capture_output=True, check=False)
    if done.returncode != 0:
        raise X280Error(f"cannot build the X280 image:\n{done.stderr.decode(errors='replace').rstrip()}")
    return done.stdout
