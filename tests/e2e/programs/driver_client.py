"""Talks to /dev/tenstorrent/0 as UMD does, with no package of Tenstorrent's."""

import ctypes
import errno
import fcntl
import mmap
import os
import struct

DEVICE_INFO, RESET, PIN, UNPIN, ALLOCATE_WINDOW, FREE_WINDOW, AIM_WINDOW = 0, 6, 7, 10, 11, 12, 13
LOCK, ON_RELEASE, POWER = 8, 14, 15
WINDOW_BYTES = 2 << 20
DRAM, PCIE = (0, 0), (2, 0)


def address_of(buffer):
    return ctypes.addressof(ctypes.c_char.from_buffer(buffer))


def error_of(action, *arguments):
    try:
        action(*arguments)
    except OSError as error:
        return errno.errorcode[error.errno]
    return None


class Device:
    def __init__(self, path="/dev/tenstorrent/0"):
        self.descriptor = os.open(path, os.O_RDWR)

    def request(self, number, layout, *values):
        data = bytearray(struct.pack(layout, *values).ljust(64, b"\0"))
        fcntl.ioctl(self.descriptor, 0xFA00 | number, data)
        return data

    def allocate(self, size=WINDOW_BYTES):
        """Gives the window's id, and its offset for mmap."""
        return struct.unpack_from("QQ", self.request(ALLOCATE_WINDOW, "Q", size), 16)

    def aim(self, window, tile, address=0):
        self.request(AIM_WINDOW, "IQHH", window, address, *tile)

    def window(self, tile, address=0):
        window, offset = self.allocate()
        self.aim(window, tile, address)
        return mmap.mmap(self.descriptor, WINDOW_BYTES, offset=offset)

    def pin(self, buffer):
        """Gives its address on the NoC."""
        return struct.unpack_from("Q", self.request(PIN, "IIQQ", 16, 2, address_of(buffer), len(buffer)), 32)[0]

    def reset(self):
        self.request(RESET, "II", 8, 4)
