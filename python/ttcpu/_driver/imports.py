"""Chooses the driver's stand-in without the flag, when a package is imported that can reach a card no other way."""

import importlib
import os
import sys
from pathlib import Path

from ttcpu import _driver
from ttcpu._base.errors import TtcpuError
from ttcpu._cards.catalogue import DEFAULT_CARD, Card, find_card

JAX_PLUGIN = "jax_plugins.libtt"
NEED_DRIVER = (JAX_PLUGIN, "tt_smi", "tt_check")  # as in _startup/sitecustomize.py
ONE_METAL = (
    "JAX and ttnn each have a TT-Metal of their own, and cannot share a card in one process. "
    "Give each a process, or keep JAX on the CPU with JAX_PLATFORMS=cpu."
)


class _Notice:
    """An import finder that finds nothing."""

    def find_spec(self, name: str, path: object = None, target: object = None) -> None:
        if name in NEED_DRIVER:
            prepare_for(name)


class _RefuseTtnn:
    def find_spec(self, name: str, path: object = None, target: object = None) -> None:
        if name == "ttnn":
            raise ImportError(ONE_METAL)


def watch_imports() -> None:
    if not any(isinstance(finder, _Notice) for finder in sys.meta_path):
        sys.meta_path.insert(0, _Notice())
    if JAX_PLUGIN in sys.modules and _simulator() and _jax_wants_card():
        raise TtcpuError(
            "ttcpu.use() was called too late: JAX has already looked for devices. Call it before JAX is first used "
            "(in a notebook, restart the kernel first), or start the program with `ttcpu run`."
        )


def prepare_for(package: str) -> None:
    if package == JAX_PLUGIN:
        if _jax_wants_card():
            _prepare_for_jax()
    elif _simulator() and "ttnn" in sys.modules:
        raise ImportError(f"{package} needs the driver's stand-in: import it before ttnn, or use `ttcpu run --driver`")
    else:
        _leave_simulator()


def _simulator() -> Path | None:
    """The card's library, if this process is set to use it as a simulator."""
    path = Path(os.environ.get("TT_METAL_SIMULATOR", ""))
    return path if path.name == "libttcpu.so" else None


def _card() -> Card:
    return find_card(os.environ.get("TTCPU_CARD", DEFAULT_CARD.name))


def _leave_simulator() -> None:
    if simulator := _simulator():
        os.environ.update(_driver.variables(_card(), simulator.resolve()))
        del os.environ["TT_METAL_SIMULATOR"]
        _driver.take_over()


def _jax_wants_card() -> bool:
    """JAX imports every plug-in, even one that JAX_PLATFORMS leaves out."""
    platforms = importlib.import_module("jax").config.jax_platforms
    return not platforms or "tt" in platforms.split(",")


def _prepare_for_jax() -> None:
    if _simulator() or _driver.root_folder():
        from ttcpu._bridge.interrupt import guard_interrupts
        from ttcpu._driver import plugin

        if "ttnn" in sys.modules:
            raise TtcpuError(ONE_METAL)  # after an ImportError JAX would go on, on the CPU
        sys.meta_path = [_RefuseTtnn(), *sys.meta_path]  # an import is going through the old list
        _leave_simulator()
        plugin.load(_card())
        guard_interrupts()
    if folder := os.environ.get("TTCPU_SAVE_MLIR"):
        from ttcpu._driver.mlir import save_stages

        save_stages(Path(folder))
