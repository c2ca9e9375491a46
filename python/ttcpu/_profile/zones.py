"""A kernel's DeviceZoneScopedN: the header that makes it leave marks, and the names of the marks in an ELF file."""

import hashlib
import re
from pathlib import Path

from ttcpu._base.cache import cached

SECTION = ".ttcpu_zones"
HEADER = "kernel_profiler.hpp"
# As kernels include TT-Metal's header, and where that is. It has moved between versions.
INCLUDED_AS = {"api/debug": "tt_metal/hw/inc", "tools/profiler": "tt_metal"}


def header_links(ttnn: Path) -> dict[str, Path]:
    """Links for TT-Metal's root, which its compiler searches first.

    Their targets are named after the header's text, the root after its links, and TT-Metal builds anew in a new root.
    So a kernel without marks is never taken from its cache, and profiled runs share their kernels with all others.
    """
    links = {}
    for folder, searched in INCLUDED_AS.items():
        if (ttnn / searched / folder / HEADER).exists():
            top, inner = folder.split("/")
            links[top] = _folder_with_header(inner, f"{folder}/{HEADER}")
    return links


def _folder_with_header(inner: str, included_as: str) -> Path:
    text = f"#pragma once\n#include_next <{included_as}>\n" + Path(__file__).with_name("zones.hpp").read_text()

    def make(folder: Path) -> Path:
        (folder / inner).mkdir()
        (folder / inner / HEADER).write_text(text)
        return folder

    return cached(f"zones/{hashlib.sha256(text.encode()).hexdigest()[:16]}", make)


def zone_names(elf: str) -> dict[int, str]:
    """By the address of the opening mark. Empty if the file is gone."""
    from elftools.common.exceptions import ELFError
    from elftools.elf.elffile import ELFFile

    try:
        with open(elf, "rb") as file:
            section = ELFFile(file).get_section_by_name(SECTION)
            return names_in(section.data() if section else b"")
    except (OSError, ELFError):
        return {}


def names_in(section: bytes) -> dict[int, str]:
    names, at = {}, 0
    while (end := section.find(0, at + 4)) >= 0:
        names[int.from_bytes(section[at : at + 4], "little")] = _value_of(section[at + 4 : end])
        at = end // 4 * 4 + 4
    return names


def _value_of(spelling: bytes) -> str:
    """Of string literals in a row. Any other expression stays as it was written."""
    literal = rb'"((?:[^"\\]|\\.)*)"\s*'
    if re.fullmatch(b"(?:%b)+" % literal, spelling):
        spelling = re.sub(rb"""\\(["'\\?])""", rb"\1", b"".join(re.findall(literal, spelling)))
    return spelling.decode(errors="replace")
