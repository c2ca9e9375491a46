"""Settings that suit the card, and the hooks."""

import gdb

from ttcpu._debug.in_gdb import card, commands, disassembly, inferiors, stand_ins, stops

SETTINGS = (
    "osabi none",
    "sysroot",  # the kernels' files are on this machine
    "breakpoint pending on",  # no kernel is loaded at first
    "breakpoint always-inserted on",  # the card may run ahead during a stop, and a hart cannot be taken back
    "riscv use-compressed-breakpoints yes",  # else GDB reads the code, which may not be mapped yet
    "schedule-multiple on",  # the kernels and the X280 harts are two inferiors
    "print thread-events off",
    "may-call-functions off",
    "remotetimeout unlimited",
    "stack-cache off",  # each processor has other memory at the same addresses
)
WAYS_BACK = ("continue", "step", "next", "stepi", "nexti", "finish")


def start() -> None:
    for setting in SETTINGS:
        gdb.execute(f"set {setting}", to_string=True)
    # Going back does not name its thread, so the card takes the last one whose registers were read.
    for command in WAYS_BACK:
        gdb.execute(f"define hook-reverse-{command}\nmaintenance flush register-cache\nend")
    commands.register()
    disassembly.register()
    gdb.events.stop.connect(stops.explain)
    gdb.events.new_objfile.connect(_read_kernels_symbols)
    inferiors.register()
    stand_ins.register()


def _read_kernels_symbols(_event: gdb.NewObjFileEvent) -> None:
    """GDB's quick index lacks functions that were inlined at link time, such as kernel_main.

    The command goes through all inferiors, and the C of Linux would take it minutes."""
    if card.shows_kernels():
        gdb.execute(r"maintenance expand-symtabs \.c[cp]p*$")
