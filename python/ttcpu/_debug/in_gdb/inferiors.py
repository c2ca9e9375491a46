"""The kernels and the X280 harts are two inferiors of one program. The second comes when a hart first runs an image."""

import gdb


class Inferiors:
    def __init__(self) -> None:
        self.undescribed: list[gdb.Inferior] = []
        self.has_ended = False
        self.conditions: dict[int, str] = {}  # that have been read in their own inferior, by breakpoint

    def on_new_inferior(self, event: gdb.NewInferiorEvent) -> None:
        self.undescribed.append(event.inferior)

    def on_new_thread(self, event: gdb.NewThreadEvent) -> None:
        """GDB asks for the architecture only of a process that it has attached to. This setting makes it ask again."""
        if event.inferior_thread.inferior in self.undescribed:
            self.undescribed.remove(event.inferior_thread.inferior)
            gdb.execute("unset tdesc filename")

    def on_breakpoint(self, point: gdb.Breakpoint) -> None:
        """GDB looks for a condition's names in the selected inferior, wherever the breakpoint is."""
        if point.type != gdb.BP_BREAKPOINT or not point.condition:
            self.conditions.pop(point.number, None)
            return
        homes = {number for location in point.locations for number in location.thread_groups}
        if len(homes) != 1 or self.conditions.get(point.number) == point.condition:
            return
        self.conditions[point.number] = point.condition
        home = next(x for x in gdb.inferiors() if x.num in homes)
        if home != gdb.selected_inferior() and home.threads():
            gdb.execute(
                f"thread apply {home.num}.{home.threads()[0].num} -q condition {point.number} {point.condition}"
            )

    def on_exited(self, event: gdb.ExitedEvent) -> None:
        self.has_ended |= hasattr(event, "exit_code")

    def before_prompt(self, *_event: object) -> None:
        """GDB hears of the end of only one, and the program waits until the other is let go."""
        if self.has_ended:
            self.has_ended = False
            for inferior in (x for x in gdb.inferiors() if x.pid != 0):
                gdb.execute(f"detach inferiors {inferior.num}", to_string=True)


def register() -> None:
    inferiors = Inferiors()
    gdb.events.new_inferior.connect(inferiors.on_new_inferior)
    gdb.events.new_thread.connect(inferiors.on_new_thread)
    gdb.events.breakpoint_created.connect(inferiors.on_breakpoint)
    gdb.events.breakpoint_modified.connect(inferiors.on_breakpoint)
    gdb.events.exited.connect(inferiors.on_exited)
    gdb.events.before_prompt.connect(inferiors.before_prompt)
