"""The files that Linux starts with, as cpio archives, which its kernel unpacks one after the other."""

import io
import os
import stat
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from ttcpu.resident._linux.build import LIBRARIES
from ttcpu.resident._linux.layout import AGENT, MEBIBYTE, PAGE
from ttcpu.resident._x280_image import Source, X280Error

HOME = "root"
FOLDERS = ("bin", "sbin", "usr", "usr/bin", "usr/sbin", "etc", "var", "run")
# glibc loads the last by itself, to cancel a thread.
BASIC_LIBRARIES = ("ld-linux-riscv64-lp64d.so.1", "libc.so.6", "libm.so.6", "libgcc_s.so.1")


class Entry(NamedTuple):
    name: str
    mode: int
    data: bytes = b""  # a link's is its target
    time: int = 0


def pack(entries: Iterable[Entry]) -> bytes:
    """In the format `newc`, with all owned by root."""
    archive = bytearray()
    for number, entry in enumerate([*entries, Entry("TRAILER!!!", 0)], 1):
        name, time = os.fsencode(entry.name) + b"\0", min(max(entry.time, 0), 0xFFFF_FFFF)
        fields = (number, entry.mode, 0, 0, 1, time, len(entry.data), 0, 0, 0, 0, len(name), 0)
        for part in (b"070701" + b"%08x" * len(fields) % fields + name, entry.data):
            archive += part
            archive += bytes(-len(archive) % 4)
    return bytes(archive)


def default_root(busybox: Path, copied: Sequence[Entry]) -> list[Entry]:
    """BusyBox, and the cross compiler's libraries: the basic ones, and those that the copied programs need."""
    applets = [path.lstrip("/") for path in (busybox / "busybox.links").read_text().split()]
    return [
        *map(_folder, FOLDERS),
        Entry("tmp", stat.S_IFDIR | 0o1777),
        _program("bin/busybox", busybox / "busybox"),
        *(Entry(path, stat.S_IFLNK | 0o777, b"/bin/busybox") for path in applets if path != "linuxrc"),
        Entry("etc/passwd", stat.S_IFREG | 0o644, b"root:x:0:0:root:/root:/bin/sh\n"),
        Entry("etc/group", stat.S_IFREG | 0o644, b"root:x:0:\n"),
        _folder("lib"),
        *_libraries([*BASIC_LIBRARIES, *(name for entry in copied for name in _needed_by(entry.data))]),
    ]


def for_any_root(agent: Path) -> list[Entry]:
    return [_folder(os.path.dirname(AGENT)), _program(AGENT, agent), _folder(HOME)]


def copies(paths: Sequence[Source], most_bytes: int) -> list[Entry]:
    """As `cp -r PATH /root` would make them, so `DIR/.` gives a folder's contents."""
    found: dict[str, tuple[Path, os.stat_result]] = {}
    total = 0
    try:
        for given in map(os.path.expanduser, paths):
            name = os.path.basename(given.rstrip("/"))
            os.stat(given)  # an empty path would pass for this folder
            top = Path(given).resolve()
            for place, path, status in _walk(HOME if name in ("", ".", "..") else f"{HOME}/{name}", top, top):
                other, before = found.setdefault(place, (path, status))
                if other != path and not (stat.S_ISDIR(before.st_mode) and stat.S_ISDIR(status.st_mode)):
                    raise X280Error(f"cannot copy both {other} and {path} to /{place}")
                total += PAGE + status.st_size * stat.S_ISREG(status.st_mode)
                if total > most_bytes:
                    raise X280Error(
                        f"cannot copy {given}: Linux has room for {most_bytes // MEBIBYTE} MiB of files; "
                        "copy less, or give it more memory"
                    )
        return [_copy(place, path, status) for place, (path, status) in found.items()]
    except OSError as error:
        raise X280Error(f"cannot copy {error.filename}: {error.strerror}") from error


def _walk(place: str, path: Path, top: Path) -> Iterator[tuple[str, Path, os.stat_result]]:
    """A link that would lead nowhere in Linux is replaced by the file that it names."""
    status = path.lstat()
    if stat.S_ISLNK(status.st_mode) and path.is_file():
        target = os.readlink(path)
        if os.path.isabs(target) or os.path.normpath(path.parent.relative_to(top) / target).split("/")[0] == "..":
            path = path.resolve()
            status = path.stat()
    yield place, path, status
    if stat.S_ISDIR(status.st_mode):
        for name in sorted(os.listdir(path)):
            yield from _walk(f"{place}/{name}", path / name, top)


def _copy(place: str, path: Path, status: os.stat_result) -> Entry:
    data = b""
    if stat.S_ISLNK(status.st_mode):
        data = os.fsencode(os.readlink(path))
    elif stat.S_ISREG(status.st_mode):
        data = path.read_bytes()
    return Entry(place, status.st_mode, data, int(status.st_mtime))


def _libraries(wanted: list[str]) -> list[Entry]:
    entries: dict[str, Entry] = {}
    while wanted:
        name = wanted.pop()
        if name not in entries and "/" not in name and (LIBRARIES / name).is_file():
            entries[name] = _program(f"lib/{name}", LIBRARIES / name)
            wanted += [] if name in BASIC_LIBRARIES else _needed_by(entries[name].data)
    return list(entries.values())


def _needed_by(data: bytes) -> list[str]:
    if not data.startswith(b"\x7fELF"):
        return []
    from elftools.common.exceptions import ELFError
    from elftools.elf.dynamic import DynamicSegment
    from elftools.elf.elffile import ELFFile

    try:
        elf = ELFFile(io.BytesIO(data))
        segments = [each for each in elf.iter_segments() if isinstance(each, DynamicSegment)]
        names = [vars(tag)["needed"] for segment in segments for tag in segment.iter_tags("DT_NEEDED")]
    except ELFError:  # it is copied all the same
        return []
    return names if elf["e_machine"] == "EM_RISCV" else []


def _folder(name: str) -> Entry:
    return Entry(name, stat.S_IFDIR | 0o755)


def _program(name: str, path: Path) -> Entry:
    return Entry(name, stat.S_IFREG | 0o755, path.read_bytes())
