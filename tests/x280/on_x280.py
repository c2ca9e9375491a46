"""Runs an image of the harness on hart 0 of the card, with no ttnn, from standard input to standard output."""

import ctypes
import struct
import sys
from pathlib import Path

from ttcpu._install.host import find_library

TILE, ARC = (8, 3), (8, 0)
BASE, DATA = 0x4000_3000_0000, 0x4000_3010_0000
RESET, WAY_ENABLE, VECTORS, SCRATCH, STATUS = 0x8003_0014, 0x0201_0008, 0x2001_0000, 0x2001_0100, 0x2001_0400
WFI, ALL_WAIT = 0x1050_0073, 0xF00

card = ctypes.CDLL(str(find_library()))


def write(tile, address, data):
    card.libttsim_tile_wr_bytes(*tile, ctypes.c_uint64(address), data, len(data))


def read(address, size):
    data = ctypes.create_string_buffer(size)
    card.libttsim_tile_rd_bytes(*TILE, ctypes.c_uint64(address), data, size)
    return data.raw


def main(image, entry):
    given = sys.stdin.buffer.read()
    card.libttsim_init()
    write(TILE, WAY_ENABLE, struct.pack("<I", 15))
    write(TILE, BASE, Path(image).read_bytes())
    write(TILE, DATA, given)
    write(TILE, SCRATCH, struct.pack("<I", WFI))
    write(TILE, VECTORS, struct.pack("<4Q", int(entry), SCRATCH, SCRATCH, SCRATCH))
    write(ARC, RESET, struct.pack("<I", 1 << 4))
    while read(STATUS, 4) != struct.pack("<I", ALL_WAIT):
        card.libttsim_clock(1)
    sys.stdout.buffer.write(read(DATA, len(given)))


if __name__ == "__main__":
    main(*sys.argv[1:])
