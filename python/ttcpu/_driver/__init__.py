"""Puts programs on the stand-in for Tenstorrent's kernel driver, which is src/host/driver."""

import os
from pathlib import Path

from ttcpu._base.errors import TtcpuError
from ttcpu._cards.catalogue import Card

ROOT = "TTCPU_DRIVER_ROOT"
STAND_IN = "libttcpu_driver.so"


def root_folder() -> Path | None:
    """Of the driver's files, in a process that is under the stand-in."""
    return Path(os.environ[ROOT]) if os.environ.get(ROOT) else None


def way_in(driver: bool) -> str:
    """The variable that leads a program to the virtual card."""
    return ROOT if driver else "TT_METAL_SIMULATOR"


def variables(card: Card, library: Path) -> dict[str, str]:
    """For the programs that this one starts."""
    from ttcpu._base.plain_path import plain_path
    from ttcpu._driver import files

    stand_in = library.with_name(STAND_IN)
    if not stand_in.is_file():
        raise TtcpuError(f"the driver's stand-in, {stand_in}, is missing; reinstall ttcpu, or run `make build`")
    root = plain_path(files.root_folder(card, library, stand_in))
    if ":" in str(root):
        raise TtcpuError(
            f"LD_PRELOAD cannot name a file in {root}; set TTCPU_CACHE to a folder with no ':' in its path"
        )
    preloaded = os.environ.get("LD_PRELOAD", "").replace(":", " ").split()
    others = [name for name in preloaded if Path(name).name != STAND_IN]
    defaults = {name: os.environ.get(name) or value for name, value in _defaults().items()}
    return {**defaults, ROOT: str(root), "LD_PRELOAD": ":".join([*others, str(root / STAND_IN)])}


def _defaults() -> dict[str, str]:
    from ttcpu._config.settings import MAX_THREADS

    return {
        "TTCPU_THREADS": str(min(max(len(os.sched_getaffinity(0)) - 1, 1), MAX_THREADS)),  # TT-Metal spins on the other
        "TT_METAL_DISABLE_MULTI_AERISC": "1",  # as on a simulator: the base firmware's hart runs no other code here
    }


def take_over() -> None:
    """For this process, which may have started without the stand-in. The variables must be set."""
    import ctypes

    ctypes.PyDLL(os.path.join(os.environ[ROOT], STAND_IN)).ttcpu_take_over_libc()
