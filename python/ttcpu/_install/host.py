"""What this machine has: its platform, Python, ttnn, the card's library, and perhaps a real card."""

import importlib.metadata
import platform
import sys
from pathlib import Path

from ttcpu._base import variables
from ttcpu._base.errors import TtcpuError
from ttcpu._install.toolchains import NEWEST_TTNN, TOOLCHAINS

PYTHON_VERSIONS = ("3.10", "3.12")  # those that ttnn has wheels for
DRIVER_DEVICES = Path("/dev/tenstorrent")


def platform_name() -> str:
    return f"{platform.system()} {platform.machine()}"


def has_ttnn_wheels() -> bool:
    return platform_name() == "Linux x86_64"


def check_platform() -> str:
    if not has_ttnn_wheels():
        raise TtcpuError(
            f"{platform_name()} is not supported: ttnn is built only for Linux x86_64. "
            "`ttcpu run` and `ttcpu.use()` move a program into a container, and `ttcpu run bash` gives a shell there."
        )
    return platform_name()


def check_python() -> str:
    version = platform.python_version()
    if version.rpartition(".")[0] not in PYTHON_VERSIONS:
        raise TtcpuError(f"Python {version} is not supported: ttnn needs Python {' or '.join(PYTHON_VERSIONS)}")
    return version


def ttnn_version() -> str:
    advice = f"install ttnn=={NEWEST_TTNN} for {sys.executable}"
    try:
        version = importlib.metadata.distribution("ttnn").version
    except importlib.metadata.PackageNotFoundError:
        raise TtcpuError(f"ttnn is not installed; {advice}") from None
    if version not in TOOLCHAINS:
        raise TtcpuError(
            f"ttnn {version} is not supported; {advice}. "
            f"Each ttnn needs a kernel compiler of its own, and ttcpu knows those of {', '.join(TOOLCHAINS)}."
        )
    return version


def find_ttnn() -> Path:
    """The folder of the ttnn package, found without importing it."""
    ttnn_version()
    return Path(str(importlib.metadata.distribution("ttnn").locate_file("ttnn"))).resolve()


def find_library(*, build: bool = True) -> Path:
    if override := variables.LIBRARY.text():
        if not Path(override).is_file():
            raise TtcpuError(f"TTCPU_LIBRARY names {override}, which is not a file")
        return Path(override).resolve()
    # An editable install spreads the package over the source folder and site-packages.
    for folder in sys.modules["ttcpu"].__path__:
        if (library := Path(folder, "lib", "libttcpu.so")).is_file():
            return library.resolve()
    from ttcpu._install import library_source

    if library_source.SOURCE.is_dir():
        return library_source.library(build).resolve()
    raise TtcpuError("the card's library, libttcpu.so, is missing; reinstall ttcpu, or run `make build` in a clone")


def real_cards() -> list[Path]:
    return [] if variables.DRIVER_ROOT.text() else sorted(DRIVER_DEVICES.glob("[0-9]*"))
