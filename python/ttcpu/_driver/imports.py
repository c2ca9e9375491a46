"""Chooses the driver's stand-in without the flag, when a package is imported that can reach a card no other way."""

import os
import sys
from pathlib import Path

from ttcpu import _driver
from ttcpu._cards import DEFAULT_CARD, find_card
from ttcpu._errors import TtcpuError

JAX_PLUGIN = "jax_plugins.libtt"
NEED_DRIVER = (JAX_PLUGIN, "tt_smi", "tt_check")  # as in _startup/sitecustomize.py


class _Notice:
    """An import finder that finds nothing."""

    def find_spec(self, name: str, path: object = None, target: object = None) -> None:
        if name in NEED_DRIVER:
            prepare_for(name)


def watch_imports() -> None:
    if not any(isinstance(finder, _Notice) for finder in sys.meta_path):
        sys.meta_path.insert(0, _Notice())
    if JAX_PLUGIN in sys.modules and _simulator():
        raise TtcpuError(
            "ttcpu.use() was called too late: JAX has already looked for devices. Call it before JAX is first used "
            "(in a notebook, restart the kernel first), or start the program with `ttcpu run`."
        )


def prepare_for(package: str) -> None:
    if simulator := _simulator():
        if "ttnn" in sys.modules:
            raise ImportError(f"{package} cannot share the virtual card with ttnn; give each a process of its own")
        card = find_card(os.environ.get("TTCPU_CARD", DEFAULT_CARD.name))
        os.environ.update(_driver.variables(card, simulator.resolve()))
        del os.environ["TT_METAL_SIMULATOR"]
        _driver.take_over()
    if package == JAX_PLUGIN:
        _prepare_for_jax()


def _simulator() -> Path | None:
    """The card's library, if this process is set to use it as a simulator."""
    path = Path(os.environ.get("TT_METAL_SIMULATOR", ""))
    return path if path.name == "libttcpu.so" else None


def _prepare_for_jax() -> None:
    if _driver.root_folder():
        from ttcpu._interrupt import guard_interrupts

        guard_interrupts()
    if folder := os.environ.get("TTCPU_SAVE_MLIR"):
        from ttcpu._driver.mlir import save_stages

        save_stages(Path(folder))
