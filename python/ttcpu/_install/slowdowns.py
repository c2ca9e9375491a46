"""What makes the card slow, or ends it, on a machine where it otherwise works. Each gives a finding and its fix."""

import os
import re
from pathlib import Path
from typing import NamedTuple

from ttcpu._base import variables

PROC = Path("/proc")
CGROUPS = Path("/sys/fs/cgroup")
ENOUGH_MEMORY = 4 << 30
ROSETTA = "In Docker Desktop, turn on Settings > General > Use Rosetta; for Podman, use a machine with Rosetta enabled."


class Finding(NamedTuple):
    text: str
    fix: str = ""  # none if all is well


def emulation() -> Finding:
    # An emulator answers for /proc/self/exe itself, but not for a thread's.
    program = os.path.basename(os.path.realpath(PROC / "self" / "task" / str(os.getpid()) / "exe"))
    processor = _text(PROC / "cpuinfo")
    if "rosetta" in program or "VirtualApple" in processor:
        return Finding(
            "x86-64 is translated by Rosetta", "That is the fastest way on a Mac. Long runs suit an x86-64 host."
        )
    if "qemu" in program or "QEMU TCG" in processor or "CPU implementer" in processor:
        return Finding("x86-64 is emulated by QEMU, which is many times slower", f"{ROSETTA} Or use an x86-64 host.")
    return Finding("none seen")


def simd(path: str) -> Finding:
    if path not in ("scalar", "sse"):
        return Finding(path)
    if variables.SIMD.text():
        return Finding(f"{path}, because of TTCPU_SIMD", "Unset it to get the widest path that the processor has.")
    return Finding(
        f"{path}, as the processor shows no AVX2, which is faster",
        "Rosetta has AVX2 from macOS 15, and QEMU from 7.2. Give a virtual machine the host's processor type.",
    )


def memory() -> Finding:
    installed = re.search(r"MemTotal:\s*(\d+) kB", _text(PROC / "meminfo"))
    limit = min([*_cgroup_limits(), *([int(installed[1]) << 10] if installed else [])], default=None)
    if limit is None:
        return Finding("no limit seen")
    if limit >= ENOUGH_MEMORY * 0.9:  # a machine of just that size shows a little less
        return Finding(f"{limit / 2**30:.1f} GiB")
    return Finding(
        f"{limit / 2**30:.1f} GiB is little: the card's tensors are in it, and a program that runs out is killed",
        f"Allow {ENOUGH_MEMORY >> 30} GiB or more: Docker Desktop's Settings > Resources, "
        "`podman machine set --memory`, `memory=` in .wslconfig, or the container's --memory.",
    )


def _cgroup_limits() -> list[int]:
    """Of this process's group and those above it, in either version of cgroups."""
    limits = []
    for controllers, group in re.findall(r"(?m)^\d+:(memory|):/(.*)$", _text(PROC / "self" / "cgroup")):
        name = "memory.limit_in_bytes" if controllers else "memory.max"
        for folder in (Path(group), *Path(group).parents):
            if (text := _text(CGROUPS / controllers / folder / name).strip()).isdecimal():
                limits.append(int(text))
    return limits


def _text(path: Path) -> str:
    try:
        return path.read_text()
    except OSError:
        return ""
