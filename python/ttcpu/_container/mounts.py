"""Which of the host's folders the container sees, and under what names.

A folder keeps its own path, so that messages show it. Only a Windows path must change: C:\\a\\b is /host/c/a/b.
"""

import csv
import io
import os
import re
from pathlib import Path, PurePath, PurePosixPath, PureWindowsPath

from ttcpu._base.errors import UsageError

# The image's own, which a mount would hide.
SYSTEM_FOLDERS = ("bin", "dev", "etc", "lib", "lib64", "proc", "run", "sbin", "sys", "usr")


def inside(path: PurePath) -> PurePosixPath:
    """An absolute path of the host, as the container knows it."""
    if not isinstance(path, PureWindowsPath):
        return PurePosixPath(path)
    if not re.fullmatch("[A-Za-z]:", path.drive):
        raise UsageError(f"{path} is on a network share, which a container cannot mount; use a folder on a local drive")
    return PurePosixPath("/host", path.drive[0].lower(), *path.parts[1:])


def can_mount(folder: PurePath) -> bool:
    parts = inside(folder).parts[1:]
    if parts[:2] in (("usr", "src"), ("run", "media"), ("run", "user"), ("dev", "shm")):
        return True
    return bool(parts) and parts[0] not in SYSTEM_FOLDERS and parts != ("var",)


class Mounts:
    def __init__(self) -> None:
        self.folders: set[Path] = set()

    def add(self, folder: Path) -> str:
        """Gives its name in the container."""
        folder = Path(os.path.abspath(folder))
        if not can_mount(folder):
            raise UsageError(f"{folder} cannot be mounted in the container, which has its own; work in another folder")
        self.folders.add(folder)
        return str(inside(folder))

    def carry(self, word: str) -> str:
        """An argument or a variable's value. If it names a file, or a new one in a folder, that folder is mounted."""
        if option := re.fullmatch(r"(--?[\w-]+=)(.+)", word):
            return option[1] + self.carry(option[2])
        name, separator, test = word.partition("::")  # as pytest names a test
        path = Path(os.path.abspath(name))
        folder = path if os.path.isdir(path) else path.parent
        if not name or not os.path.isdir(folder) or path.drive.startswith("\\") or not can_mount(folder):
            return word
        if folder == Path(folder.anchor) and not os.path.exists(path):  # text that happens to start with a slash
            return word
        self.add(folder)
        if os.path.exists(path) and can_mount(target := path.resolve() if path == folder else path.resolve().parent):
            self.add(target)  # where a link leads
        if os.sep == "/":
            return word
        return (str(inside(path)) if Path(name).is_absolute() else name.replace(os.sep, "/")) + separator + test

    def outermost(self) -> list[Path]:
        return sorted(folder for folder in self.folders if self.folders.isdisjoint(folder.parents))

    def options(self) -> list[str]:
        return [f"--mount={_as_csv('type=bind', f'src={x.resolve()}', f'dst={inside(x)}')}" for x in self.outermost()]


def with_host_paths(text: bytes, folders: list[PurePath]) -> bytes:
    """Undoes `inside` in a message, for paths in the mounted folders."""
    for folder in folders:
        host = str(folder).encode()

        def on_host(found: re.Match[bytes], host: bytes = host) -> bytes:
            return host + found[1].replace(b"/", b"\\")

        text = re.sub(re.escape(str(inside(folder)).encode()) + rb"""((?:/[^\s"':]*)?)""", on_host, text)
    return text


def _as_csv(*fields: str) -> str:
    """As both engines read a mount, so that a path may hold a comma or a colon."""
    line = io.StringIO()
    csv.writer(line, lineterminator="").writerow(fields)
    return line.getvalue()
