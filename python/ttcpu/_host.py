"""What this machine has: its platform, Python, ttnn, the card's library, and perhaps a real card."""

import importlib.metadata
import os
import platform
import sys
from pathlib import Path

from ttcpu._errors import TtcpuError

PYTHON_VERSIONS = ("3.10", "3.12")  # those that ttnn has wheels for
TTNN_VERSION = "0.81.1"
DRIVER_DEVICES = Path("/dev/tenstorrent")


def check_platform() -> str:
    name = f"{platform.system()} {platform.machine()}"
    if name != "Linux x86_64":
        raise TtcpuError(f"{name} is not supported: ttnn is built only for Linux x86_64")
    return name


def check_python() -> str:
    version = platform.python_version()
    if version.rpartition(".")[0] not in PYTHON_VERSIONS:
        raise TtcpuError(f"Python {version} is not supported: ttnn needs Python {' or '.join(PYTHON_VERSIONS)}")
    return version


def find_ttnn() -> Path:
    """The folder of the ttnn package, found without importing it."""
    advice = f"install ttnn=={TTNN_VERSION} for {sys.executable}"
    try:
        wheel = importlib.metadata.distribution("ttnn")
    except importlib.metadata.PackageNotFoundError:
        raise TtcpuError(f"ttnn is not installed; {advice}") from None
    if wheel.version != TTNN_VERSION:
        raise TtcpuError(f"ttnn {wheel.version} is not supported; {advice}")
    return Path(str(wheel.locate_file("ttnn"))).resolve()


def find_library() -> Path:
    if override := os.environ.get("TTCPU_LIBRARY"):
        if not Path(override).is_file():
            raise TtcpuError(f"TTCPU_LIBRARY names {override}, which is not a file")
        return Path(override).resolve()
    # An editable install spreads the package over the source folder and site-packages.
    for folder in sys.modules["ttcpu"].__path__:
        if (library := Path(folder, "lib", "libttcpu.so")).is_file():
            return library.resolve()
    raise TtcpuError("the card's library, libttcpu.so, is missing; reinstall ttcpu, or run `make build` in a clone")


def real_cards() -> list[Path]:
    return sorted(DRIVER_DEVICES.glob("[0-9]*"))
