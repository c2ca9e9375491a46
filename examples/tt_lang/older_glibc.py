"""Lets the installed tt-lang 1.1.6 load with glibc 2.36 or 2.37, as on Debian 12. Newer systems do not need it.

Of glibc 2.38 its compiler uses only new versions of fmod, fmodf and three strto* functions. This asks for the old ones.
"""

import importlib.metadata
import io
import struct
from pathlib import Path

from elftools.elf.elffile import ELFFile

LIBRARY = "ttl/_mlir_libs/libTTLangPythonCAPI.so"
NEW_VERSION, OLD_VERSION = "GLIBC_2.38", "GLIBC_2.2.5"
NEW_PREFIX = "__isoc23_"


def with_old_symbols(library: bytes) -> bytearray:
    elf, changed = ELFFile(io.BytesIO(library)), bytearray(library)
    symbols = elf.get_section_by_name(".dynsym")
    for n, symbol in enumerate(symbols.iter_symbols()):
        if symbol.name.startswith(NEW_PREFIX):  # the old name is the tail of the new one
            place = symbols["sh_offset"] + n * symbols["sh_entsize"]
            struct.pack_into("<I", changed, place, symbol["st_name"] + len(NEW_PREFIX))
    needs = elf.get_section_by_name(".gnu.version_r")
    start = needs["sh_offset"]
    for need, listed in needs.iter_versions():
        versions, place = {version.name: version for version in listed}, start + need["vn_aux"]
        for name, version in versions.items():
            if name == NEW_VERSION:
                struct.pack_into("<I", changed, place, versions[OLD_VERSION]["vna_hash"])
                struct.pack_into("<I", changed, place + 8, versions[OLD_VERSION]["vna_name"])
            place += version["vna_next"]
        start += need["vn_next"]
    return changed


if __name__ == "__main__":
    installed = Path(importlib.metadata.distribution("tt-lang").locate_file(LIBRARY))
    copy = installed.with_suffix(".new")  # the installed file may be a hard link into uv's cache
    copy.write_bytes(with_old_symbols(installed.read_bytes()))
    copy.replace(installed)
