"""compile_commands.json for a project's kernels, so that clangd reads them much as TT-Metal compiles them for a p150.

The commands find every header through the project's `.editor` folder: links to ttnn and the compiler, and stand-ins
for what TT-Metal generates for each launch.
"""

import json
import os
import shutil
from pathlib import Path

from ttcpu import _container
from ttcpu._base.errors import TtcpuError, UsageError
from ttcpu._base.whole_file import write_whole
from ttcpu._install import host

STAND_INS = Path(__file__).with_name("headers")
FOLDER = ".editor"

LIBRARY_HEADERS = (
    "sfpi/compiler/riscv-tt-elf/include/c++/15.1.0",
    "sfpi/compiler/riscv-tt-elf/include/c++/15.1.0/riscv-tt-elf",
    "sfpi/compiler/riscv-tt-elf/include",
    "sfpi/include",
)
METAL_HEADERS = (
    "..",
    "../ttnn",
    "../ttnn/cpp",
    "api",
    "hostdevcommon/api",
    "hw/inc",
    "hw/inc/internal/tt-1xx",
    "hw/inc/internal/tt-1xx/blackhole",
    "hw/inc/internal/tt-1xx/blackhole/noc",
    "hw/ckernels/blackhole/metal/common",
    "hw/ckernels/blackhole/metal/llk_api",
    "hw/ckernels/blackhole/metal/llk_api/llk_sfpu",
    "hw/ckernels/blackhole/metal/llk_io",
    "hw/firmware/src/tt-1xx",
    "tt-llk/common",
    "tt-llk/tools/include",
    "tt-llk/tt_llk_blackhole/common/inc",
    "tt-llk/tt_llk_blackhole/llk_lib",
    "tt-llk/tt_llk_blackhole/llk_lib/hal",
)


def compile_commands(project: Path) -> None:
    from ttcpu._install.sfpi import ensure_sfpi

    ttnn = host.find_ttnn()
    try:
        count = write_compile_commands(project)
        _link_headers(project, ttnn, ensure_sfpi(ttnn).folder)
    except OSError as error:
        raise TtcpuError(f"cannot write {error.filename}: {error.strerror}") from error
    print(f"wrote {project / 'compile_commands.json'}, for {count} kernels")


def write_compile_commands(project: Path) -> int:
    directory = Path(os.path.abspath(project))
    entries = [
        {"directory": str(directory), "file": name, "arguments": [*_flags(text), "-c", name]}
        for name, text in _kernels(directory).items()
    ]
    if not entries:
        raise UsageError(f"there is no kernel in {project}: no .cpp file there has a kernel_main")
    file = project / "compile_commands.json"
    if file.exists() and f"{FOLDER}/".encode() not in file.read_bytes():
        raise UsageError(f"{file} was written by another tool; move it away first")
    shutil.copytree(STAND_INS, project / FOLDER, dirs_exist_ok=True)
    write_whole(file, json.dumps(entries, indent=1).encode() + b"\n")
    return len(entries)


def link_headers_if_present(project: Path) -> bool:
    """Downloads nothing."""
    from ttcpu._install.sfpi import find_sfpi

    if _container.is_needed() or not (sfpi := find_sfpi(ttnn := host.find_ttnn())):
        return False
    _link_headers(project, ttnn, sfpi.folder)
    return True


def _link_headers(project: Path, ttnn: Path, sfpi: Path) -> None:
    for name, target in {"ttnn": ttnn, "sfpi": sfpi}.items():
        (project / FOLDER / name).unlink(missing_ok=True)
        (project / FOLDER / name).symlink_to(target)


def _kernels(project: Path) -> dict[str, str]:
    kernels = {}
    for folder, subfolders, names in os.walk(project):
        subfolders[:] = sorted(x for x in subfolders if not x.startswith(".") and x != "site-packages")
        for path in (Path(folder, name) for name in sorted(names) if name.endswith(".cpp")):
            if "kernel_main" in (text := path.read_text("utf-8", "replace")):
                kernels[path.relative_to(project).as_posix()] = text
    return kernels


def _flags(kernel: str) -> list[str]:
    is_compute = "api/compute/" in kernel or "tile_regs_" in kernel
    return [
        *("clang++", "--target=riscv32-unknown-elf", "-std=c++20", "-fno-exceptions", "-ferror-limit=0"),
        *("-U__INT32_TYPE__", "-D__INT32_TYPE__=long", "-U__UINT32_TYPE__", "-D__UINT32_TYPE__=unsigned long"),  # GCC's
        *("-nostdlibinc", f"-I{FOLDER}"),
        *(f"-isystem{FOLDER}/{folder}" for folder in LIBRARY_HEADERS),
        *(f"-isystem{FOLDER}/ttnn/tt_metal/{folder}" for folder in METAL_HEADERS),
        *("-include", "editor_compute.h" if is_compute else "editor_data_movement.h"),
    ]
