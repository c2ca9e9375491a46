"""Settings that suit kernels, and the hooks."""

import gdb

from ttcpu._debug.in_gdb import commands, disassembly, stand_ins, stops

SETTINGS = (
    "architecture riscv:rv32",
    "osabi none",
    "sysroot",  # the kernels' files are on this machine
    "breakpoint pending on",  # no kernel is loaded at first
    "print thread-events off",
    "may-call-functions off",
    "remotetimeout unlimited",
    "stack-cache off",  # each processor has other memory at the same addresses
)
STEPS_BACK = ("reverse-step", "reverse-next", "reverse-stepi", "reverse-nexti", "reverse-finish")


def start() -> None:
    for setting in SETTINGS:
        gdb.execute(f"set {setting}", to_string=True)
    # A step back does not name its thread, so the card takes the last one whose registers were read.
    for command in STEPS_BACK:
        gdb.execute(f"define hook-{command}\nmaintenance flush register-cache\nend")
    commands.register()
    disassembly.register()
    gdb.events.stop.connect(stops.explain)
    # GDB's quick index lacks functions that were inlined at link time, such as kernel_main.
    gdb.events.new_objfile.connect(lambda _event: gdb.execute("maintenance expand-symtabs"))
    stand_ins.register()
