"""A ttcpu that was installed off Linux carries its library as source. Linux builds it when it first needs the card."""

import hashlib
import shutil
import subprocess
import sys
from pathlib import Path

from ttcpu._base.cache import cache_folder, cached
from ttcpu._base.errors import TtcpuError

SOURCE = Path(__file__).parents[1] / "_source"


def _entry() -> str:
    digest = hashlib.sha256()
    for path in sorted(SOURCE.rglob("*")):
        if path.is_file():
            digest.update(path.relative_to(SOURCE).as_posix().encode() + b"\0" + path.read_bytes())
    return f"library/{digest.hexdigest()[:16]}"


def library(build: bool) -> Path:
    if not build and not (cache_folder() / _entry()).exists():
        raise TtcpuError("the card's library is not built yet; run `ttcpu setup`")
    return cached(_entry(), _build) / "libttcpu.so"


def _build(scratch: Path) -> Path:
    from ttcpu._base.progress import step

    source = shutil.copytree(SOURCE, scratch / "source")
    command = [sys.executable, "-m", "pip", "install", "--no-input", "--disable-pip-version-check"]
    with step("building the virtual card's library, once; this takes minutes"):
        pip = subprocess.run(
            [*command, f"--target={scratch / 'built'}", source],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
        )
    if pip.returncode:
        said = "".join(f"\n    {line}" for line in (pip.stdout + pip.stderr).splitlines()[-30:])
        raise TtcpuError(f"cannot build the card's library, which needs g++ 12 or later and the network:{said}")
    return scratch / "built" / "ttcpu" / "lib"
