"""What is added to GDB's own words when the card stops."""

import gdb

from ttcpu._debug.in_gdb import card

AGENTS = {
    "processor": ("A load", "A store"),
    "coprocessor": ("The unpacker", "The packer"),
    "noc read": ("A NoC read", "A NoC read"),
    "noc write": ("A NoC write", "A NoC write"),
}


def explain(event: gdb.StopEvent) -> None:
    if not card.shows_kernels():
        return
    if isinstance(event, gdb.SignalEvent) and event.stop_signal not in ("SIGTRAP", "0"):
        _select_kernels_own_frame()
    elif isinstance(event, gdb.BreakpointEvent) and (touch := card.ask("touch")):
        if touch["agent"] == "x280":
            print(f"An X280 hart wrote this: {touch['name']}")
            return
        agent, verb = AGENTS[touch["agent"]][touch["writes"]], "wrote" if touch["writes"] else "read"
        print(f"{agent} {verb} this: {card.thread_called(touch)}, at {card.line_at(touch['pc'])}")


def _select_kernels_own_frame() -> None:
    card.learn_runtime_root()
    frames = []
    frame: gdb.Frame | None = gdb.newest_frame()
    while frame and frame.name():
        frames.append(frame)
        frame = frame.older()
    if frames and (own := min(frames, key=lambda frame: card.owner_of(frame.find_sal()))) != frames[0]:
        gdb.execute(f"frame {own.level()}")
