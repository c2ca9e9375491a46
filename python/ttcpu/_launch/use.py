"""`ttcpu.use()`."""

import os
import sys


def use(
    *,
    card: str | os.PathLike[str] | None = None,
    harvest: str | None = None,
    threads: int | None = None,
    slow_dispatch: bool = False,
    link_down: str | None = None,
    driver: bool = False,
    save_mlir: str | os.PathLike[str] | None = None,
) -> None:
    """Put this program, and the processes that it starts, on the virtual card. Call it before `import ttnn`.

    Where a real card is present the program stays on it, unless TTCPU_DEVICE=virtual. The arguments are the options
    of `ttcpu run`, and describe the card that stands in for a missing one. Off Linux x86-64 the call does not
    return: the program starts again in a container.

    Raises:
        ValueError: an argument is wrong.
        RuntimeError: ttnn is already imported, or set-up failed.
    """
    # Imported here so that `import ttcpu` costs nothing.
    from ttcpu import _driver
    from ttcpu._base.errors import TtcpuError
    from ttcpu._bridge.operations import start_features
    from ttcpu._config.settings import choose_settings
    from ttcpu._driver.imports import watch_imports
    from ttcpu._launch import switch

    settings = choose_settings(card, harvest, threads, slow_dispatch, link_down, driver=driver, save_mlir=save_mlir)
    if switch.needs_container(settings):
        from ttcpu._container.carry import carry_this_program

        switch.make_folders_for_container(settings)
        carry_this_program()
    if "ttnn" not in sys.modules:
        if not switch.enter(settings):
            from ttcpu._bridge.host_channels import allow_remote_chips
            from ttcpu._bridge.interrupt import guard_interrupts

            guard_interrupts()
            allow_remote_chips()
            if settings.driver:
                _driver.take_over()
    elif switch.is_real(settings):
        switch.announce(settings)
    elif _driver.way_in(settings.driver) not in os.environ or not settings.variables().items() <= os.environ.items():
        raise TtcpuError(  # and not for a second call, or one under `ttcpu run`, that changes nothing
            "ttcpu.use() was called too late: ttnn is already imported. Call it before `import ttnn` "
            "(in a notebook, restart the kernel first), or start the program with `ttcpu run`."
        )
    watch_imports()
    switch.start_record(settings)
    start_features()
