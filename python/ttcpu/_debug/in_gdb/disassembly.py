"""What GDB cannot disassemble. The card names Tensix instructions, and the kernel compiler's objdump the rest."""

import functools
import re
import subprocess
from typing import Any

import gdb
import gdb.disassembler

from ttcpu._debug.in_gdb import card
from ttcpu._reports.sources import runtime_root

OBJDUMP = "runtime/sfpi/compiler/bin/riscv-tt-elf-objdump"
UNTYPED: Any = gdb.disassembler  # types-gdb has its two functions wrong


@functools.cache
def _words_in(elf: str) -> dict[int, str]:
    card.learn_runtime_root()
    listing = subprocess.run([runtime_root() / OBJDUMP, "-d", elf], capture_output=True, errors="replace").stdout
    return {int(word, 16): text for word, text in re.findall(r"^ *\w+:\t(\w{8}) *\t(.+)$", listing, re.MULTILINE)}


class Tensix(gdb.disassembler.Disassembler):
    def __call__(self, info: gdb.disassembler.DisassembleInfo) -> gdb.disassembler.DisassemblerResult | None:
        word = int.from_bytes(bytes(info.read_memory(4)), "little")
        if word != 0 and word & 3 != 3:  # a Tensix instruction, rotated left by two bits
            return gdb.disassembler.DisassemblerResult(4, card.ask(f"tensix:{word >> 2 | (word & 3) << 30:x}"))
        if word & 3 == 3 and not UNTYPED.builtin_disassemble(info).string.startswith("."):
            return None
        elf = info.progspace.solib_name(info.address)
        text = _words_in(elf).get(word) if elf else None
        return gdb.disassembler.DisassemblerResult(4, text or f".word\t{word:#010x}")


def register() -> None:
    UNTYPED.register_disassembler(Tensix("tensix"), card.KERNELS_ARCHITECTURE)
