"""The label that tells GDB and the reports where the kernel lies, and which ELF file has its symbols."""

import os
import struct
from pathlib import Path
from typing import NamedTuple

from ttcpu.resident._x280_image import Source, X280Error

MARK, LABEL_BYTES = b"X280SYS1", 0x400  # src/tools/findings reads it
LABEL = struct.Struct("<8s3Q")
ELF_HEADER, SEGMENT = struct.Struct("<6s12xH12xQ14xHH"), struct.Struct("<I4xQQ8xQ")
ELF_64, RISCV, LOADABLE = b"\x7fELF\2\1", 243, 1


class Symbols(NamedTuple):
    vmlinux: Path
    address: int  # at which the kernel is linked


def read_symbols(vmlinux: Source, kernel: bytes) -> Symbols:
    """Symbols of another build would show wrong lines, so they are refused."""
    path = Path(os.path.expanduser(vmlinux)).absolute()
    try:
        address, code = _first_segment(path)
    except OSError as error:
        raise X280Error(f"cannot read the symbols {vmlinux}: {error.strerror}") from error
    except (ValueError, struct.error) as error:
        raise X280Error(
            f"the symbols {vmlinux} are no ELF file for 64-bit RISC-V; give the kernel's vmlinux"
        ) from error
    if not kernel.startswith(code):
        raise X280Error(f"the symbols {vmlinux} are not those of this kernel; give the vmlinux of the same build")
    if LABEL.size + len(os.fsencode(path)) >= LABEL_BYTES:
        raise X280Error(f"the path of the symbols must be shorter than {LABEL_BYTES - LABEL.size} bytes: {path}")
    return Symbols(path, address)


def label(kernel: bytes, physical: int, symbols: Symbols | None) -> bytes:
    (size,) = struct.unpack_from("<Q", kernel, 16)  # with the variables that start as zeros
    address, path = (symbols.address, os.fsencode(symbols.vmlinux)) if symbols else (physical, b"")
    return (LABEL.pack(MARK, address, physical, max(size, len(kernel))) + path).ljust(LABEL_BYTES, b"\0")


def _first_segment(path: Path) -> tuple[int, bytes]:
    """Importing pyelftools would slow every boot."""
    with path.open("rb") as file:
        kind, machine, table, size, count = ELF_HEADER.unpack(file.read(ELF_HEADER.size))
        for index in range(count if (kind, machine) == (ELF_64, RISCV) else 0):
            file.seek(table + index * size)
            purpose, offset, address, length = SEGMENT.unpack(file.read(SEGMENT.size))
            if purpose == LOADABLE:
                file.seek(offset)
                return address, file.read(min(length, path.stat().st_size))
    raise ValueError("no code")
