"""What ttcpu does inside the user's process, as that imports ttnn or a package that needs the driver's stand-in."""

import importlib
import sys

from ttcpu._base import post, variables
from ttcpu._bridge import interrupt, kernel_folders
from ttcpu._bridge.ending import watch_ending
from ttcpu._bridge.forks import watch_forks
from ttcpu._bridge.host_channels import allow_remote_chips
from ttcpu._bridge.operations import watch
from ttcpu._bridge.ranks import watch_closing
from ttcpu._bridge.tracer import defer_tracer

_started: set[str] = set()


def before_ttnn() -> None:
    if variables.CONFIG.text():
        prepare_for_virtual_card()
    if post.rank() is not None:
        watch_closing()
    start_watchers()


def prepare_for_virtual_card() -> None:
    interrupt.guard_interrupts()
    allow_remote_chips()
    defer_tracer()
    watch_ending()
    watch_forks()


def start_watchers() -> None:
    """Of TT-NN's operations, for each tool that the environment asks for. Each module has a `watcher()`."""
    is_virtual = bool(variables.CONFIG.text())
    outermost_first = {
        "ttcpu._reports.compile_errors": is_virtual,
        "ttcpu._record.recorder": variables.RECORDING.text(),
        "ttcpu._reports.numerics": variables.CHECK_NUMERICS.is_on(),
        "ttcpu._reports.host_reads": is_virtual and (variables.CHECK.is_on() or variables.CHECK_ALL.is_on()),
        "ttcpu._bridge.kernel_folders": kernel_folders.is_watched(),
        "ttcpu._reports.naming": is_virtual,
        "ttcpu._reports.threads": is_virtual,
        "ttcpu._profile.whole_run": variables.PROFILE.text(),  # it times the call, and no other watcher
    }
    for module, is_wanted in outermost_first.items():
        if is_wanted and module not in _started:
            _started.add(module)
            watch(importlib.import_module(module).watcher())
    if is_virtual and "IPython" in sys.modules:
        from ttcpu._reports.notebook import adopt_shell

        adopt_shell()
