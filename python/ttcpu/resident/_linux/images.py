"""The firmware, the kernel and the initrd of one boot: the user's, once they are checked, or the defaults."""

import os
import struct
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from ttcpu.resident._linux import archive, build
from ttcpu.resident._linux.layout import HOST_BYTES, KERNEL_OFFSET, MEBIBYTE, TREE_OFFSET
from ttcpu.resident._linux.symbols import Symbols, read_symbols
from ttcpu.resident._x280_image import Source, X280Error

RISCV_KERNEL, CPIO = "a Linux kernel for RISC-V", "a cpio archive"
COMPRESSIONS = {
    "gzip": b"\x1f\x8b",
    "xz": b"\xfd7zXZ\0",
    "zstd": b"\x28\xb5\x2f\xfd",
    "bzip2": b"BZh",
    "lz4": b"\x02\x21\x4c\x18",
    "lzop": b"\x89LZO",
    "lzma": b"\x5d\0\0",
}
MARKS = (
    (56, b"RSC\x05", RISCV_KERNEL),
    (56, b"ARM\x64", "a Linux kernel for AArch64"),
    (36, b"\x18\x28\x6f\x01", "a Linux kernel for 32-bit Arm"),
    (0x202, b"HdrS", "a Linux kernel for x86"),
    (4, b"zimg", "a compressed kernel that only UEFI can start"),
    (0, b"\x27\x05\x19\x56", "an image for U-Boot"),
    (0, b"\xd0\x0d\xfe\xed", "a device tree"),
    (0, b"070701", CPIO),
    (0, b"070702", CPIO),
    (0, b"070707", "a cpio archive in the old format"),
    (257, b"ustar", "a tar archive"),
    (0, b"hsqs", "a SquashFS disk image"),
    (0x438, b"\x53\xef\x01\0", "an ext2, ext3 or ext4 disk image"),
    *((0, mark, f"compressed with {name}") for name, mark in COMPRESSIONS.items()),
)
MACHINES = {3: "x86", 40: "32-bit Arm", 62: "x86-64", 183: "AArch64", 243: "RISC-V"}
QEMU_KERNEL_ADDRESS = 0x8020_0000
DEFAULT_ROOT_BYTES = 6 * MEBIBYTE  # or less


class Images(NamedTuple):
    firmware: bytes
    kernel: bytes
    initrd: bytes
    symbols: Path | None  # the folder of the kernel's System.map
    vmlinux: Symbols | None


def choose_images(
    firmware: Source | None,
    kernel: Source | None,
    initrd: Source | None,
    copy: Sequence[Source],
    memory: int,
    symbols: Source | None = None,
) -> Images:
    """All that the user has given is checked before anything is built."""
    # An initrd is in memory twice while it is unpacked, and files may fill half of what is free.
    room = (memory - KERNEL_OFFSET - HOST_BYTES) // 3
    own_firmware = None if firmware is None else read_firmware(firmware)
    own_kernel = None if kernel is None else read_kernel(kernel, room)
    if symbols is not None and own_kernel is None:
        raise X280Error("symbols go with a kernel of your own; the default kernel's are found without being named")
    vmlinux = read_symbols(symbols, own_kernel) if symbols is not None and own_kernel else None
    own_root = None if initrd is None else read_initrd(initrd, room)
    copied = archive.copies(copy, room - (len(own_root) if own_root else DEFAULT_ROOT_BYTES))
    build.require_for_defaults(firmware=not own_firmware, kernel=not own_kernel, initrd=not own_root)

    root = own_root or archive.pack(archive.default_root(build.busybox(), copied))
    additions = archive.pack([*archive.for_any_root(build.agent()), *copied])
    image = own_kernel or read_kernel(build.default_kernel() / "Image", room)
    return Images(
        own_firmware or read_firmware(build.FIRMWARE),
        image,
        root + bytes(4 + -len(root) % 4) + additions,  # lz4 needs the zeros to see its end
        None if own_kernel else build.default_kernel(),
        vmlinux if own_kernel else read_symbols(build.default_kernel() / "vmlinux", image),
    )


def read_firmware(path: Source) -> bytes:
    data = _read("firmware", path, TREE_OFFSET)
    if kind := _kind(data):
        wanted = "It must be flat code for 64-bit RISC-V, such as OpenSBI's fw_dynamic.bin."
        raise _wrong("firmware", path, f"is {kind}", wanted)
    _check_size("firmware", path, len(data), TREE_OFFSET, "the device tree follows it, so a payload has no room")
    words = struct.unpack_from(f"<{len(data) // 8}Q", data)
    if b"OpenSBI" in data and QEMU_KERNEL_ADDRESS in words:  # it would write its tree over others' memory, too
        advice = "Use fw_dynamic.bin, or build it with FW_JUMP_OFFSET=0x200000 and FW_JUMP_FDT_OFFSET=0x100000."
        raise _wrong("firmware", path, f"is built to jump to {QEMU_KERNEL_ADDRESS:#x}, where no kernel is", advice)
    return data


def read_kernel(path: Source, most_bytes: int) -> bytes:
    wanted = "It must be the flat, uncompressed arch/riscv/boot/Image of a 64-bit kernel with an MMU."
    data = _read("kernel", path, most_bytes)
    if (kind := _kind(data)) != RISCV_KERNEL:
        raise _wrong("kernel", path, f"is {kind}" if kind else "has no header of a kernel for RISC-V", wanted)
    offset, size = struct.unpack_from("<2Q", data, 8)
    if offset != KERNEL_OFFSET:
        raise _wrong("kernel", path, "is for 32-bit RISC-V" if offset else "is built for machine mode", wanted)
    _check_size("kernel", path, max(size, len(data)), most_bytes)
    return data


def read_initrd(path: Source, most_bytes: int) -> bytes:
    data = _read("initrd", path, most_bytes)
    if (kind := _kind(data)) != CPIO and not data.startswith(tuple(COMPRESSIONS.values())):
        wanted = "It must be an archive from `cpio -H newc`, which may be compressed."
        raise _wrong("initrd", path, f"is {kind}" if kind else "is no cpio archive", wanted)
    _check_size("initrd", path, len(data), most_bytes)
    return data


def _read(role: str, path: Source, most_bytes: int) -> bytes:
    """One byte more, if it has that."""
    try:
        with open(os.path.expanduser(path), "rb") as file:
            data = file.read(most_bytes + 1)
    except OSError as error:
        raise X280Error(f"cannot read the {role} {path}: {error.strerror}") from error
    if not data:
        raise X280Error(f"the {role} {path} is empty")
    return data


def _kind(data: bytes) -> str | None:
    if data.startswith(b"\x7fELF"):
        return f"an ELF file for {MACHINES.get(int.from_bytes(data[18:20], 'little'), 'another architecture')}"
    return next((kind for offset, mark, kind in MARKS if data.startswith(mark, offset)), None)


def _wrong(role: str, path: Source, fault: str, advice: str) -> X280Error:
    return X280Error(f"the {role} {path} {fault}. {advice}")


def _check_size(role: str, path: Source, size: int, most_bytes: int, advice: str = "give Linux more memory") -> None:
    if size > most_bytes:
        raise X280Error(f"the {role} {path} is too large: it may take {most_bytes // MEBIBYTE} MiB; {advice}")
