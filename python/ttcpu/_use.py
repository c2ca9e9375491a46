"""`ttcpu.use()`."""

import os
import sys


def use(
    *, card: str | None = None, harvest: str | None = None, threads: int | None = None, slow_dispatch: bool = False
) -> None:
    """Put this program, and the processes that it starts, on the virtual card. Call it before `import ttnn`.

    Does nothing where a real card is present. The arguments are the options of `ttcpu run`.

    Raises:
        ValueError: an argument is wrong.
        RuntimeError: ttnn is already imported, or set-up failed.
    """
    # Imported here so that `import ttcpu` costs nothing.
    from ttcpu._environment import card_environment
    from ttcpu._errors import TtcpuError
    from ttcpu._host import real_cards
    from ttcpu._interrupt import guard_interrupts
    from ttcpu._settings import choose_settings

    settings = choose_settings(card, harvest, threads, slow_dispatch)
    if real_cards():
        return
    if "ttnn" in sys.modules:
        in_force = "TT_METAL_SIMULATOR" in os.environ and settings.variables().items() <= os.environ.items()
        if in_force:  # a second call, or one under `ttcpu run`
            return
        raise TtcpuError(
            "ttcpu.use() was called too late: ttnn is already imported. Call it before `import ttnn` "
            "(in a notebook, restart the kernel first), or start the program with `ttcpu run`."
        )
    os.environ.update(card_environment(settings))
    guard_interrupts()
