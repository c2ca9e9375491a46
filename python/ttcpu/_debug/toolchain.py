"""A copy of the kernel compiler's folder, made of links, whose compiler is unoptimised.py."""

import hashlib
import shlex
import sys
from pathlib import Path

from ttcpu._base.cache import cached

COMPILER = Path("compiler/bin/riscv-tt-elf-g++")


def unoptimising(sfpi: Path) -> Path:
    command = [sys.executable, "-I", "-S", str(Path(__file__).with_name("unoptimised.py")), str(sfpi / COMPILER)]
    script = f'#!/bin/sh\nexec {shlex.join(command)} "$@"\n'

    def make(folder: Path) -> Path:
        (folder / COMPILER).parent.mkdir(parents=True)
        (folder / COMPILER).write_text(script)
        (folder / COMPILER).chmod(0o755)
        for level in COMPILER.parents:
            for entry in (sfpi / level).iterdir():
                if not (link := folder / level / entry.name).exists():
                    link.symlink_to(entry)
        return folder

    return cached(f"unoptimised/{hashlib.sha256(ascii(script).encode()).hexdigest()[:16]}", make)
