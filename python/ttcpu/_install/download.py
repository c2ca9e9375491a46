"""Downloads, each checked against a pinned hash before anything reads it."""

import hashlib
import http.client
import re
import subprocess
import sys
import urllib.request
from pathlib import Path

from ttcpu._base.errors import TtcpuError, UnreachableError
from ttcpu._base.progress import step

TIMEOUT_SECONDS = 30
CHUNK_BYTES = 1 << 20


def download_url(url: str, sha256: str, folder: Path) -> Path:
    path = folder / url.rpartition("/")[2]
    with step(f"downloading {path.name}") as report, path.open("wb") as file:
        try:
            with urllib.request.urlopen(url, timeout=TIMEOUT_SECONDS) as response:
                total = response.length
                while chunk := response.read(CHUNK_BYTES):
                    file.write(chunk)
                    report(file.tell(), total)
        except (OSError, http.client.HTTPException) as error:
            raise UnreachableError(f"cannot download {url}: {getattr(error, 'reason', error)}") from error
    return _verified(path, sha256)


def download_wheel(requirement: str, platform: str, sha256: str, folder: Path) -> Path:
    """pip does the work, so that the user's index, proxy and certificates apply. Nothing is installed or run."""
    command = [
        *(sys.executable, "-m", "pip", "download", requirement, f"--dest={folder}", f"--platform={platform}"),
        *("--no-deps", "--only-binary=:all:", "--ignore-requires-python", "--no-cache-dir", "--no-input"),
        *("--retries=2", "--progress-bar=raw", "--disable-pip-version-check"),
    ]
    complaints = []
    with (
        step(f"downloading {requirement}") as report,
        subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as pip,
    ):
        for line in pip.stdout or ():
            if progress := re.match(r"Progress (\d+) of (\d+)", line):
                report(int(progress[1]), int(progress[2]) or None)
            else:
                complaints.append(line.strip())
    if pip.returncode:
        said = "".join(f"\n    {line}" for line in complaints[-4:] if line)
        raise UnreachableError(f"cannot download {requirement} from the package index; pip said:{said}")
    return _verified(next(folder.glob("*.whl")), sha256)


def _verified(path: Path, sha256: str) -> Path:
    found = hashlib.sha256(path.read_bytes()).hexdigest()
    if found != sha256:
        raise TtcpuError(
            f"the download of {path.name} is corrupt: its SHA-256 is {found}, not {sha256}. "
            "Nothing was kept; try again, and check any proxy or mirror."
        )
    return path
