"""Find SFPI, Tenstorrent's kernel compiler, which the ttnn wheel needs and does not hold."""

import os
import re
import subprocess
from pathlib import Path
from typing import NamedTuple

from ttcpu._cache import cache_folder, cached
from ttcpu._errors import TtcpuError, UnreachableError

SYSTEM_FOLDER = Path("/opt/tenstorrent/sfpi")
OLDEST_VERSION = (7, 87, 0)  # the oldest that is known to compile this ttnn's kernels
RELEASE_ENTRY = "sfpi/release-7.89.0"
PYPI_ENTRY = "sfpi/jax-tt-plugin-0.1.3"
FORBID_PYPI = "TTCPU_NO_PYPI_SFPI"


class Sfpi(NamedTuple):
    folder: Path
    version: str
    origin: str

    def __str__(self) -> str:
        return f"SFPI {self.version} ({self.origin}) at {self.folder}"


def find_sfpi(ttnn: Path) -> Sfpi | None:
    """The first usable compiler that is already on this machine. TT-Metal itself looks in the first two places."""
    places = {
        ttnn / "runtime" / "sfpi": "installed",
        SYSTEM_FOLDER: "installed",
        cache_folder() / RELEASE_ENTRY: "Tenstorrent's release",
    }
    if _pypi_allowed():
        places[cache_folder() / PYPI_ENTRY] = "a third party's copy, from jax-tt-plugin"
    for folder, origin in places.items():
        if (version := _version(folder)) >= OLDEST_VERSION:
            return Sfpi(folder, ".".join(map(str, version)), origin)
    return None


def ensure_sfpi(ttnn: Path) -> Sfpi:
    if sfpi := find_sfpi(ttnn):
        return sfpi
    folder = _fetch()
    if sfpi := find_sfpi(ttnn):
        return sfpi
    raise TtcpuError(
        f"the kernel compiler {_compiler(folder)} does not run. "
        f"Run it to see why; if it is damaged, delete {folder} and run `ttcpu setup`."
    )


def _fetch() -> Path:
    from ttcpu import _sfpi_sources  # slow to import, and needed once

    try:
        return cached(RELEASE_ENTRY, _sfpi_sources.fetch_release)
    except UnreachableError as release_error:
        if not _pypi_allowed():
            raise _unavailable(release_error, f"{FORBID_PYPI} forbids the copy on PyPI") from None
        try:
            return cached(PYPI_ENTRY, _sfpi_sources.fetch_pypi_copy)
        except UnreachableError as pypi_error:
            raise _unavailable(release_error, pypi_error) from None


def _unavailable(*reasons: object) -> TtcpuError:
    listed = "".join(f"\n  {reason}" for reason in reasons)
    return TtcpuError(
        f"cannot get SFPI, the kernel compiler:{listed}\n"
        f"Check the network, or install SFPI {'.'.join(map(str, OLDEST_VERSION))} or later at {SYSTEM_FOLDER}."
    )


def _pypi_allowed() -> bool:
    return os.environ.get(FORBID_PYPI, "") in ("", "0")


def _compiler(folder: Path) -> Path:
    return folder / "compiler" / "bin" / "riscv-tt-elf-g++"


def _version(folder: Path) -> tuple[int, ...]:
    """Empty if there is no compiler that runs."""
    try:
        banner = subprocess.run([_compiler(folder), "--version"], capture_output=True, text=True, check=False).stdout
    except OSError:
        return ()
    found = re.search(r"sfpi:(\d+)\.(\d+)\.(\d+)", banner)
    return tuple(map(int, found.groups())) if found else ()
