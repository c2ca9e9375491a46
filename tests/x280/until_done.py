"""Runs files of memory on the card, with no ttnn, each until a word of it is set. A file then holds what it became."""

import struct
import subprocess
import sys
from pathlib import Path

from on_x280 import ARC, RESET, SCRATCH, TILE, VECTORS, WAY_ENABLE, WFI, card, read, write

MOST_CALLS = 50  # each runs some millions of instructions


def run_on_card(base, harts, offsets):
    """That many harts start at `base`, where the memory lies. `offsets` has each file, and the place of its word."""
    arguments = [base, harts, *(part for pair in offsets.items() for part in pair)]
    subprocess.run([sys.executable, "-m", "ttcpu", "run", __file__, *map(str, arguments)], check=True, timeout=300)


def run(base, harts, file, offset):
    given = file.read_bytes()
    card.libttsim_init()
    write(TILE, WAY_ENABLE, struct.pack("<I", 15))
    write(TILE, base, given)
    write(TILE, SCRATCH, struct.pack("<I", WFI))
    write(TILE, VECTORS, struct.pack("<4Q", *[base] * harts, *[SCRATCH] * (4 - harts)))
    write(ARC, RESET, struct.pack("<I", 1 << 4))
    for _ in range(MOST_CALLS):
        if any(read(base + offset, 8)):
            break
        card.libttsim_clock(1)
    file.write_bytes(read(base, len(given)))
    card.libttsim_exit()


if __name__ == "__main__":
    address, count, *rest = sys.argv[1:]
    for name, place in zip(rest[::2], rest[1::2], strict=True):
        run(int(address), int(count), Path(name), int(place))
