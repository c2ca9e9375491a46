"""`ttcpu doctor`: check each thing that a run needs, and say what is wrong."""

import ctypes
import os
import subprocess
import sys
from collections.abc import Callable

from ttcpu._base import variables
from ttcpu._base.cache import cache_folder
from ttcpu._base.errors import TtcpuError
from ttcpu._config.settings import choose_settings
from ttcpu._container.engine import find_engine, image
from ttcpu._install import host, slowdowns
from ttcpu._install.sfpi import find_sfpi
from ttcpu._install.slowdowns import Finding
from ttcpu._launch import switch
from ttcpu._launch.environment import card_environment

OPEN_SECONDS = 300  # the first open compiles the dispatch kernels
OPEN_DEVICE = """
import ttnn
device = ttnn.open_device(device_id=0)
grid = device.compute_with_storage_grid_size()
ttnn.close_device(device)
print(f"opens, with {grid.x}x{grid.y} cores for kernels")
"""


Check = Callable[[], str | Finding]


def container_is_ready() -> bool:
    """The host's half. The other checks run in the container."""
    reason = "TTCPU_CONTAINER is set" if host.has_ttnn_wheels() else f"{host.platform_name()} has no ttnn"
    _report("host", lambda: f"{reason}, so programs run in a container")
    return _report("container", _engine)


def doctor() -> int:
    checks: dict[str, Check] = {
        "platform": host.check_platform,
        "python": lambda: f"{host.check_python()} at {sys.executable}",
        "ttnn": lambda: f"{host.ttnn_version()} at {host.find_ttnn()}",
        "settings": _settings,
        "library": _library,
        "cache": _cache,
        "compiler": _compiler,
        "emulation": slowdowns.emulation,
        "memory": slowdowns.memory,
    }
    passed = {name: _report(name, check) for name, check in checks.items()}
    if passed["settings"] and passed["library"]:
        passed["simd"] = _report("simd", _simd)
    return 0 if all(passed.values()) and _report("device", _device) else 1


def _report(name: str, check: Check) -> bool:
    """A warning passes."""
    try:
        found = check()
    except TtcpuError as error:
        print(f"FAIL  {name:10} {error}", flush=True)
        return False
    text, fix = Finding(found) if isinstance(found, str) else found
    print(f"warn  {name:10} {text}\n{'':17}fix: {fix}" if fix else f"ok    {name:10} {text}", flush=True)
    return True


def _engine() -> str:
    engine = find_engine()
    if not engine.has_image():
        raise TtcpuError(f"{engine.name} runs, but has no image {image()} yet; run `ttcpu setup`")
    return f"{engine.path}, with the image {image()}"


def _library() -> str:
    path = host.find_library(build=False)
    try:
        library = ctypes.CDLL(str(path))
    except OSError as error:
        raise TtcpuError(f"cannot load it: {error}") from error
    if not hasattr(library, "ttcpu_simd_path"):
        return f"{path}, which is not tt-cpu's"
    return f"{path}, with {len(os.sched_getaffinity(0))} cores to run on"


def _simd() -> Finding:
    library = ctypes.CDLL(str(host.find_library()))
    if not hasattr(library, "ttcpu_simd_path"):
        return Finding("not known of this library")
    wanted = choose_settings().simd or ""
    library.ttcpu_simd_path.restype = ctypes.c_char_p
    if not (path := library.ttcpu_simd_path(wanted.encode())):
        raise TtcpuError(f"this processor cannot run the {wanted} path; unset TTCPU_SIMD")
    return slowdowns.simd(path.decode())


def _cache() -> str:
    folder = cache_folder()
    existing = next(path for path in (folder, *folder.parents) if path.exists())
    if not existing.is_dir() or not os.access(existing, os.W_OK):
        raise TtcpuError(f"cannot write in {existing}; TTCPU_CACHE can name another folder")
    return str(folder)


def _compiler() -> str:
    if sfpi := find_sfpi(host.find_ttnn()):
        return str(sfpi)
    raise TtcpuError("no usable SFPI, the kernel compiler; run `ttcpu setup`")


def _settings() -> str:
    settings = choose_settings()
    chosen = " ".join(f"{name}={value}" for name, value in settings.as_variables().items())
    return f"{chosen}; programs use the {switch.describe(settings)}"


def _device() -> str:
    environment = variables.environment() | card_environment(choose_settings())
    command = [sys.executable, "-c", OPEN_DEVICE]
    try:
        trial = subprocess.run(
            command, env=environment, capture_output=True, text=True, timeout=OPEN_SECONDS, check=False
        )
    except subprocess.TimeoutExpired:
        raise TtcpuError(f"did not open in {OPEN_SECONDS} s") from None
    if trial.returncode:
        raise TtcpuError(f"opening it ended with status {trial.returncode}:\n{trial.stdout}{trial.stderr}")
    return "the virtual card " + next(line for line in trial.stdout.splitlines() if line.startswith("opens"))
