"""Chooses the driver's stand-in without the flag, when a package is imported that can reach a card no other way."""

import functools
import importlib
import sys
from pathlib import Path

from ttcpu import _driver
from ttcpu._base import variables
from ttcpu._base.errors import TtcpuError
from ttcpu._bridge import imports, jax_calls
from ttcpu._cards.catalogue import DEFAULT_CARD, Card, find_card
from ttcpu._driver.call_tf import allow_call_tf

NEED_DRIVER = ("tt_smi", "tt_check")  # as in _startup/sitecustomize.py
ONE_METAL = (
    "JAX and ttnn each have a TT-Metal of their own, and cannot share a card in one process. "
    "Give each a process, or keep JAX on the CPU with JAX_PLATFORMS=cpu."
)


def watch_imports() -> None:
    for package in NEED_DRIVER:
        imports.before(package, functools.partial(prepare_for, package))
    if jax_calls.PLUGIN in sys.modules and _simulator() and jax_wants_card():
        raise TtcpuError(
            "ttcpu.use() was called too late: JAX has already looked for devices. Call it before JAX is first used "
            "(in a notebook, restart the kernel first), or start the program with `ttcpu run`."
        )


@functools.cache
def prepare_for(package: str) -> None:
    """Once, though both `ttcpu run` and `ttcpu.use()` may ask."""
    if _simulator() and "ttnn" in sys.modules:
        raise ImportError(f"{package} needs the driver's stand-in: import it before ttnn, or use `ttcpu run --driver`")
    _leave_simulator()


def _simulator() -> Path | None:
    """The card's library, if this process is set to use it as a simulator."""
    path = Path(variables.SIMULATOR.text() or "")
    return path if path.name == "libttcpu.so" else None


def _card() -> Card:
    return find_card(variables.CARD.text() or DEFAULT_CARD.name)


def _leave_simulator() -> None:
    if simulator := _simulator():
        variables.update(_driver.way_to_card(_card(), simulator.resolve()))
        variables.SIMULATOR.set(None)
        _driver.take_over()


def jax_wants_card() -> bool:
    """JAX imports every plug-in, even one that JAX_PLATFORMS leaves out."""
    platforms = importlib.import_module("jax").config.jax_platforms
    return not platforms or jax_calls.PLATFORM in platforms.split(",")


def _refuse_ttnn() -> None:
    raise ImportError(ONE_METAL)


@functools.cache
def prepare_for_jax() -> None:
    if _simulator() or variables.DRIVER_ROOT.text():
        from ttcpu._bridge.interrupt import guard_interrupts
        from ttcpu._driver import kernel_copies, plugin

        if "ttnn" in sys.modules:
            raise TtcpuError(ONE_METAL)  # after an ImportError JAX would go on, on the CPU
        imports.before("ttnn", _refuse_ttnn)
        _leave_simulator()
        plugin.load(_card())
        kernel_copies.use_copies()
        guard_interrupts()
    allow_call_tf()
    if folder := variables.SAVE_MLIR.text():
        from ttcpu._driver.mlir import save_stages

        save_stages(Path(folder))
