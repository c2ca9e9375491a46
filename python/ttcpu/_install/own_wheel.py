"""This very ttcpu as a wheel, for a new project or a container: it is on no package index.

The wheel installs on any platform. Its library, or the library's source, is a data file that only Linux reads.
"""

import base64
import hashlib
import importlib.metadata
import io
import os
import sys
import zipfile
from pathlib import Path

from ttcpu._base.errors import TtcpuError
from ttcpu._base.version import __version__

WHEEL_NAME = f"ttcpu-{__version__}-py3-none-any.whl"
INFO = f"ttcpu-{__version__}.dist-info"


def wheel_bytes() -> bytes:
    return _zipped(_files())


def cached_wheel(folder: Path) -> Path:
    """Under a name that follows its contents, so that uv sees each change."""
    files = _files()
    wheel = folder / hashlib.sha256(files[f"{INFO}/RECORD"]).hexdigest()[:16] / WHEEL_NAME
    if not wheel.exists():
        write_once(wheel, _zipped(files))
    return wheel


def write_once(path: Path, contents: bytes) -> None:
    """It appears whole. Windows has no flock, which the cache's other entries use."""
    if path.exists():
        return
    partial = path.with_name(f".{os.getpid()}.partial")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        partial.write_bytes(contents)
        partial.replace(path)
    except OSError as error:
        raise TtcpuError(f"cannot write {path}: {error.strerror}; TTCPU_CACHE can name another folder") from error


def _files() -> dict[str, bytes]:
    files = {
        f"ttcpu/{path.relative_to(folder).as_posix()}": path.read_bytes()
        for folder in sys.modules["ttcpu"].__path__  # an editable install has two
        for path in sorted(Path(folder).rglob("*"))
        if path.is_file() and "__pycache__" not in path.parts
    }
    installed = importlib.metadata.distribution("ttcpu")
    for name in ("METADATA", "entry_points.txt", "licenses/LICENSE"):
        files[f"{INFO}/{name}"] = (installed.read_text(name) or "").encode()
    files[f"{INFO}/WHEEL"] = b"Wheel-Version: 1.0\nGenerator: ttcpu\nRoot-Is-Purelib: true\nTag: py3-none-any\n"
    lines = [f"{name},sha256={_digest(contents)},{len(contents)}\n" for name, contents in files.items()]
    return files | {f"{INFO}/RECORD": "".join([*lines, f"{INFO}/RECORD,,\n"]).encode()}


def _digest(contents: bytes) -> str:
    return base64.urlsafe_b64encode(hashlib.sha256(contents).digest()).decode().rstrip("=")


def _zipped(files: dict[str, bytes]) -> bytes:
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as wheel:
        for name, contents in files.items():
            entry = zipfile.ZipInfo(name)  # with a fixed date
            entry.external_attr = 0o100644 << 16
            wheel.writestr(entry, contents, zipfile.ZIP_DEFLATED)
    return packed.getvalue()
