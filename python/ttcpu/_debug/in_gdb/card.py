"""Questions to the card, which src/tools/gdb/views.cpp answers, and lines for its addresses."""

import json
from typing import Any

import gdb

from ttcpu._base import variables
from ttcpu._base.paths import short_name
from ttcpu._reports.sources import Owner, source_at
from ttcpu._reports.symbols import frames_at, text_of

KERNELS_ARCHITECTURE = "riscv:rv32"


def shows_kernels() -> bool:
    """Whether the selected inferior is that of the Tensix kernels, and not that of the X280 harts."""
    return gdb.selected_inferior().architecture().name() == KERNELS_ARCHITECTURE


def ask(question: str) -> Any:
    connection, thread = gdb.selected_inferior().connection, gdb.selected_thread()
    if not isinstance(connection, gdb.RemoteTargetConnection) or thread is None:
        raise gdb.GdbError("GDB is not attached to a card.")
    answer = (connection.send_packet(f"qttcpu.p{thread.ptid[0]:x}.{thread.ptid[1]:x}:{question}") or b"").decode()
    if not answer or answer.startswith("E"):
        raise gdb.GdbError("This needs a processor of a worker core. Stop in a kernel, and select its thread.")
    return json.loads(bytes.fromhex(answer).decode(errors="replace"))


def view(name: str) -> Any:
    answer = ask(f"view:{name}")
    if answer["note"]:
        print(answer["note"])
    return answer["view"]


def learn_runtime_root() -> None:
    """GDB may have been started in another terminal, which lacks the program's environment."""
    variables.RUNTIME_ROOT.set(ask("root"))


def owner_of(line: gdb.Symtab_and_line) -> Owner:
    return source_at(line.symtab.fullname()).owner if line.symtab else Owner.TT_API


def line_at(pc: int) -> str:
    """In the kernel itself, where the instruction is inlined from TT-Metal's headers."""
    learn_runtime_root()
    if (elf := gdb.selected_inferior().progspace.solib_name(pc)) is None:
        return "firmware"
    address = text_of(elf)[0] + pc - ask(f"window:{pc:x}")
    frame = min(frames_at(elf, [address])[address], key=lambda frame: frame.source.owner, default=None)
    return f"{short_name(frame.source.name)}:{frame.line}" if frame else f"{pc:#x}"


def thread_called(party: dict[str, Any]) -> str:
    number = next((x.num for x in gdb.selected_inferior().threads() if x.ptid[1] == party["thread"]), None)
    return str(party["name"]) if number is None else f"thread {number}, {party['name']}"
