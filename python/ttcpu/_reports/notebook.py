"""Under IPython and Jupyter, a report is an exception of the cell that launched the kernel."""

import sys
from types import FrameType
from typing import Any

from ttcpu._bridge.library import takes_requests


def adopt_shell() -> None:
    """If this process is one."""
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    if shell is None or not takes_requests():
        return
    from ttcpu._bridge.interrupt import spare_this_process
    from ttcpu._reports import numerics, survival

    if survival.survivor:
        return

    def in_a_cell(frame: FrameType | None) -> bool:
        while frame and frame.f_globals is not shell.user_global_ns:
            frame = frame.f_back
        return frame is not None

    survivor = survival.Survivor(in_a_cell)
    spare_this_process()

    def after_cell(result: Any) -> None:
        ended_by = getattr(result, "error_in_exec", None)
        interruption = None
        try:
            if not isinstance(ended_by, KeyboardInterrupt):
                survivor.wait_for_kernels()
        except KeyboardInterrupt as caught:
            interruption = caught
        found, others = survivor.take(ended_by)
        error = found or interruption
        for text in filter(None, [*others, numerics.end_section()]):
            print(text, file=sys.stderr)
        if error and error is not ended_by:
            shell.showtraceback((type(error), error, None), exception_only=True)
            if result is not None:
                result.error_in_exec = error  # so that "run all" stops here

    shell.events.register("post_run_cell", after_cell)
