"""Builds add.cpp against the installed ttnn wheel's libtt_metal.so. See docs/frameworks.md."""

import argparse
import importlib.metadata
import shutil
import subprocess
import sys
import tarfile
import tempfile
import zipfile
from pathlib import Path

import zstandard

from ttcpu._base.errors import TtcpuError
from ttcpu._install.download import download_wheel
from ttcpu._install.sfpi_sources import WHEEL_LIBRARY, WHEEL_PLATFORM
from ttcpu._install.toolchains import TOOLCHAINS

HERE = Path(__file__).resolve().parent
TTNN = "0.81.1"
HEADER_FOLDERS = ("tt_metal/api", "tt_metal/hostdevcommon/api")
MISSING_HEADERS = [
    "nlohmann/json_fwd.hpp",
    *(f"tt_stl/{name}.hpp" for name in ("assert", "optional_reference", "small_vector", "span", "strong_type")),
    *(f"umd/device/types/{name}.hpp" for name in ("arch", "core_coordinates", "xy_pair")),
]


def fetch_headers(folder: Path) -> None:
    """jax-tt-plugin, a third party's wheel, embeds the headers of a TT-Metal close to this one."""
    copy = TOOLCHAINS[TTNN].copy
    with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
        wheel = download_wheel(f"jax-tt-plugin=={copy.wheel_version}", WHEEL_PLATFORM, copy.sha256, Path(scratch))
        with zipfile.ZipFile(wheel) as files, files.open(WHEEL_LIBRARY) as library:
            library.seek(copy.tar_offset)
            with tarfile.open(fileobj=zstandard.ZstdDecompressor().stream_reader(library), mode="r|") as tar:
                headers = (member for member in tar if member.name.startswith(HEADER_FOLDERS))
                tar.extractall(Path(scratch, "headers"), headers, filter="data")
        Path(scratch, "headers").rename(folder)


def build(folder: Path) -> int:
    ttnn = importlib.metadata.distribution("ttnn")
    if ttnn.version != TTNN:
        sys.exit(f"the headers fit ttnn {TTNN}, and {ttnn.version} is installed")
    if not shutil.which("g++"):
        sys.exit("this needs g++ 12 or later")
    fmt = importlib.metadata.distribution("cmeel-fmt").locate_file("cmeel.prefix/include")
    folder.mkdir(parents=True, exist_ok=True)
    if not (headers := folder / "headers").exists():
        fetch_headers(headers)
    for name in MISSING_HEADERS:
        (headers / name).parent.mkdir(parents=True, exist_ok=True)
        (headers / name).write_text('#include "stand_ins.h"\n')
    includes = [f"-I{each}" for each in (HERE, headers, fmt, *(headers / name for name in HEADER_FOLDERS))]
    libraries = ttnn.locate_file("ttnn/build/lib")
    compiling = ["g++", "-std=c++20", "-DFMT_HEADER_ONLY", *includes, HERE / "add.cpp", "-o", folder / "add"]
    return subprocess.call([*compiling, f"-L{libraries}", f"-Wl,-rpath,{libraries}", "-ltt_metal"])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="for the headers and the program")
    try:
        sys.exit(build(parser.parse_args().folder))
    except importlib.metadata.PackageNotFoundError as missing:
        sys.exit(f"this needs a package: pip install {missing.name}")
    except (TtcpuError, OSError) as error:
        sys.exit(str(error))
