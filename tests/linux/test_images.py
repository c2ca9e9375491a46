"""The parts of Linux's boot that need no card and no cross compiler."""

import gzip
import lzma
import os
import random
import stat
import struct

import pytest

from ttcpu.resident import X280Error
from ttcpu.resident._linux import archive, build, console, images, link

MEBIBYTE = 1 << 20


def kernel(offset=2 * MEBIBYTE, size=4096, mark=b"RSC\x05"):
    return struct.pack("<8x2Q32x4s4x", offset, size, mark)


def elf(machine):
    return b"\x7fELF".ljust(18, b"\0") + struct.pack("<H", machine)


READERS = {
    "firmware": images.read_firmware,
    "kernel": lambda path: images.read_kernel(path, MEBIBYTE),
    "initrd": lambda path: images.read_initrd(path, MEBIBYTE),
}
WRONG = [
    *((role, b"", "is empty") for role in READERS),
    *((role, elf(62), "is an ELF file for x86-64") for role in READERS),
    ("firmware", bytes(MEBIBYTE + 1), "is too large: it may take 1 MiB"),
    ("firmware", elf(243) + bytes(MEBIBYTE), "is an ELF file for RISC-V"),
    ("firmware", kernel(), "is a Linux kernel for RISC-V"),
    ("firmware", lzma.compress(b"code"), "is compressed with xz"),
    ("firmware", b"OpenSBI " + struct.pack("<Q", 0x8020_0000), "Use fw_dynamic.bin"),
    ("kernel", gzip.compress(kernel()), "is compressed with gzip"),
    ("kernel", kernel(mark=b"ARM\x64"), "is a Linux kernel for AArch64"),
    ("kernel", bytes(0x202) + b"HdrS", "is a Linux kernel for x86"),
    ("kernel", kernel(offset=4 * MEBIBYTE), "is for 32-bit RISC-V"),
    ("kernel", kernel(offset=0), "is built for machine mode"),
    ("kernel", kernel(size=2 * MEBIBYTE), "is too large"),
    ("kernel", kernel() + bytes(MEBIBYTE), "is too large"),
    ("kernel", b"text", "has no header"),
    ("initrd", kernel(), "is a Linux kernel"),
    ("initrd", bytes(0x438) + b"\x53\xef\x01\0" + bytes(MEBIBYTE), "is an ext2, ext3 or ext4 disk image"),
    ("initrd", b"070701" + bytes(MEBIBYTE), "is too large"),
    ("initrd", b"text", "is no cpio archive"),
]


@pytest.mark.parametrize(("role", "data", "cause"), WRONG, ids=[f"{role} {cause}" for role, _, cause in WRONG])
def test_a_wrong_image_is_named(tmp_path, role, data, cause):
    (path := tmp_path / "my image").write_bytes(data)
    with pytest.raises(X280Error, match=f"the {role} .*my image .*{cause}|the {role} .*my image {cause}"):
        READERS[role](path)


@pytest.mark.parametrize(
    ("role", "data"), [("firmware", b"\x13\0\0\0"), ("kernel", kernel()), ("initrd", gzip.compress(b"070701", mtime=0))]
)
def test_a_right_image_is_read_whole(tmp_path, role, data):
    (tmp_path / "image").write_bytes(data)
    assert READERS[role](tmp_path / "image") == data
    with pytest.raises(X280Error, match=f"cannot read the {role} .*: Is a directory"):
        READERS[role](tmp_path)


def test_all_missing_packages_are_named_at_once(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("TTCPU_CACHE", str(tmp_path))
    with pytest.raises(X280Error, match=r"(?s)cross compiler.*apt-get install .*gcc-riscv64-linux-gnu .*flex bison"):
        build.require_for_defaults(firmware=True, kernel=True, initrd=True)


def test_an_archive_is_in_the_kernels_format():
    packed = archive.pack([archive.Entry("ab", stat.S_IFREG | 0o644, b"x", 16)])
    fields = [int(packed[at : at + 8], 16) for at in range(6, 110, 8)]
    assert (packed[:6], fields) == (b"070701", [1, 0o100644, 0, 0, 1, 16, 1, 0, 0, 0, 0, 3, 0])
    assert packed[110:126] == b"ab\0\0\0\0x\0\0\0" + b"070701"
    assert packed.endswith(b"TRAILER!!!\0\0\0\0")


def test_copies_are_placed_as_by_cp(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    os.makedirs("a/b")
    (tmp_path / "outside").write_text("far")
    (tmp_path / "a/b/file").write_text("near")
    os.symlink("b/file", "a/inner")
    os.symlink("../outside", "a/outer")
    os.symlink(tmp_path / "a/b/file", "a/absolute")

    def copied(*paths):
        return {entry.name: entry.data for entry in archive.copies(paths, MEBIBYTE)}

    links = {"root/a/inner": b"b/file", "root/a/outer": b"far", "root/a/absolute": b"near"}
    assert copied("a/") == {"root/a": b"", "root/a/b": b"", "root/a/b/file": b"near", **links}
    assert copied("a/b/.", "outside") == {"root": b"", "root/file": b"near", "root/outside": b"far"}
    (tmp_path / "file").write_bytes(bytes(MEBIBYTE))
    for paths, cause in (
        (["file"], "room for 1 MiB"),
        (["a/b/.", "file"], "both"),
        (["no"], "No such"),
        ([""], "No such"),
    ):
        with pytest.raises(X280Error, match=cause):
            copied(*paths)


def test_the_first_cause_on_the_console_is_told():
    lines = b"[ 1.0] Initramfs unpacking failed: junk\r\n[ 2.0] Kernel panic - not syncing: no init \xff\r\n"
    assert console.cause_in(lines) == "the kernel cannot unpack the initrd: junk"
    assert console.cause_in(lines[30:]) == "Linux has panicked: no init \ufffd"
    assert console.cause_in(b"all is well\n") is None
    told = console.with_last_lines("why", b"".join(b"%d\r\n" % n for n in range(100))).splitlines()
    assert (told[0], told[1], told[-1]) == ("why. The console's last lines:", "  60", "  99")


class Echo:
    """Memory, and an agent that sends back what it gets, a little at a time."""

    def __init__(self):
        self.memory, self.random = bytearray(link.UP + link.RING_BYTES), random.Random(0)

    def read(self, address, size):
        return bytes(self.memory[address : address + size])

    def write(self, address, data):
        if address != link.DOORBELL:
            self.memory[address : address + len(data)] = data

    write_in_order = write

    def read32(self, address):
        return int.from_bytes(self.read(address, 4), "little")

    def write32(self, address, value):
        self.write(address, struct.pack("<I", value))

    def answer(self):
        for _ in range(self.random.randrange(3)):
            if (at := self.read32(20)) != self.read32(link.DOWN_WRITTEN):
                ring = 2 * self.read(link.DOWN, link.RING_BYTES)
                size = 12 + -(-struct.unpack_from("<I", ring, at % link.RING_BYTES + 8)[0] // 4) * 4
                up, first = bytearray(self.read(link.UP, link.RING_BYTES)), at % link.RING_BYTES
                up = up[first:] + up[:first]
                up[:size] = ring[first : first + size]
                self.write(link.UP, up[-first:] + up[:-first])
                self.write(16, 2 * struct.pack("<I", (at + size) % (1 << 32)))


def test_messages_survive_full_rings_and_the_counters_wrapping():
    start, rng = (1 << 32) - 700_000, random.Random(1)
    tile = Echo()
    ours = link.Link(tile, 0)
    ours._down_written = ours._up_read = start
    for address in (16, 20, link.DOWN_WRITTEN):
        tile.write32(address, start)
    messages = [link.Message(link.Kind.INPUT, n, rng.randbytes(rng.randrange(link.CHUNK_BYTES))) for n in range(60)]
    for message in messages:
        ours.send(*message)
    for _ in range(200):
        ours.poll()
        tile.answer()
    assert list(ours.heard) == messages


def test_the_console_gets_one_key_for_each_request():
    tile = Echo()
    ours = link.Link(tile, 0)
    ours.keys += b"ab"
    given = []
    for asks in (False, True, False, True):
        tile.write(link.FROMHOST, struct.pack("<2Q", 0, asks * link.GET_CHARACTER << 48))
        ours.poll()
        given.append(tile.read32(link.FROMHOST))
    assert given == [0, ord("a"), 0, ord("b")]
