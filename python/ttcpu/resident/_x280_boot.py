"""An L2CPU tile from the host: its clock, its one release from reset, and the loader that stays."""

import math
import struct
import time
from collections.abc import Callable, Iterable

from ttcpu.resident._x280_image import X280Error, loader_code

TILES = ((8, 3), (8, 9), (8, 5), (8, 7))
BANKS = (5, 6, 7, 7)
HARTS = range(4)

ARC = (8, 0)
RESET, FIRST_RESET_BIT = 0x8003_0014, 4
FEEDBACK, POST_DIVIDERS = 0x8002_0504, 0x8002_0514
TELEMETRY_VALUES, TELEMETRY_TAGS, ENABLED_BANKS, ENABLED_CLUSTERS = 0x8003_0430, 0x8003_0434, 36, 37
SLOW, FAST = (128, 15), (80, 1)  # feedback and post divider: 200 and 1,000 MHz

WAY_ENABLE = 0x0201_0008
RESET_VECTORS, SCRATCH, RNMI_TRIGGERS, RNMI_HANDLERS = 0x2001_0000, 0x2001_0100, 0x2001_0414, 0x2001_0418
SCRATCH_BYTES, REST = 64, SCRATCH + 0x38
PATIENCE_SECONDS, LONGEST_POLL_SECONDS = 10, 1


class Tile:
    """Any tile, by its translated coordinates."""

    def __init__(self, chip: int, place: tuple[int, int]) -> None:
        import ttnn

        self._cluster, self._where = ttnn.cluster, (chip, *place)

    def read(self, address: int, size: int) -> bytes:
        return bytes(self._cluster.read_from_core(*self._where, address, size)) if size else b""

    def write(self, address: int, data: bytes) -> None:
        if data:
            self._cluster.write_to_core(*self._where, address, data)

    def read32(self, address: int) -> int:
        return int(self._cluster.read_reg(*self._where, address))

    def write_in_order(self, address: int, data: bytes) -> None:
        self._cluster.write_to_core_immediate(*self._where, address, data)

    def write32(self, address: int, value: int) -> None:
        self.write_in_order(address, struct.pack("<I", value))


def comes_true(condition: Callable[[], object], seconds: float | None) -> bool:
    """Polls with no pause, as a virtual card runs only while the host asks. A debugger's stops hardly count."""
    left, before = math.inf if seconds is None else seconds, time.monotonic()
    while not condition():
        if left <= 0:
            return False
        now = time.monotonic()
        left, before = left - min(now - before, LONGEST_POLL_SECONDS), now
    return True


def usable_clusters(chip: int) -> list[int]:
    """Those that the factory has not disabled, and whose DRAM bank it has not."""
    arc = Tile(chip, ARC)
    tags, values = arc.read32(TELEMETRY_TAGS), arc.read32(TELEMETRY_VALUES)
    places = dict(struct.iter_unpack("<HH", arc.read(tags + 8, 4 * arc.read32(tags + 4))))
    banks, clusters = (
        arc.read32(values + 4 * places[tag]) if tag in places else ~0 for tag in (ENABLED_BANKS, ENABLED_CLUSTERS)
    )
    return [n for n, bank in enumerate(BANKS) if clusters >> n & 1 and banks >> bank & 1]


def boot(chip: int, number: int) -> None:
    """Leaves the cluster's harts at rest in the loader, whether they were in reset or ran an earlier image."""
    arc, tile, code = Tile(chip, ARC), Tile(chip, TILES[number]), loader_code()[:SCRATCH_BYTES]
    bit = 1 << FIRST_RESET_BIT + number
    if arc.read32(RESET) & bit:
        if tile.read(SCRATCH, SCRATCH_BYTES) != code:
            raise X280Error(f"other software has started X280 cluster {number}; only a reset of the chip frees it")
        send(tile, HARTS, REST)
        return
    tile.write_in_order(SCRATCH, code)
    tile.write_in_order(RESET_VECTORS, struct.pack("<Q", REST) * len(HARTS))
    tile.write_in_order(RNMI_HANDLERS, struct.pack("<2Q", SCRATCH, REST) * len(HARTS))
    tile.write32(WAY_ENABLE, 15)  # all of L3 as cache, since LIM would need priming
    tile.read32(WAY_ENABLE)
    _set_clock(arc, *SLOW)
    arc.write32(RESET, arc.read32(RESET) | bit)
    arc.read32(RESET)
    _set_clock(arc, *FAST)


def send(tile: Tile, harts: Iterable[int], address: int) -> None:
    """Takes harts from whatever they do, by RNMI, and has them go on at `address`."""
    triggers = 0
    for hart in harts:
        tile.write_in_order(RESET_VECTORS + 8 * hart, struct.pack("<Q", address))
        triggers |= 1 << hart
    tile.write32(RNMI_TRIGGERS, triggers)
    if not comes_true(lambda: tile.read32(RNMI_TRIGGERS) == 0, PATIENCE_SECONDS):
        deaf = [hart for hart in HARTS if tile.read32(RNMI_TRIGGERS) >> hart & 1]
        raise X280Error(f"X280 harts {deaf} do not answer their RNMI; only a reset of the chip frees them")


def _set_clock(arc: Tile, feedback: int, divider: int) -> None:
    """In steps of one, and in an order in which the clock never exceeds both its old and its new rate."""

    def step(address: int, shift: int, width: int, goal: Callable[[int], int]) -> None:
        word = arc.read32(address)
        now = word >> shift & (1 << width) - 1
        direction = 1 if goal(now) > now else -1
        for _ in range(abs(goal(now) - now)):
            word += direction << shift
            arc.write32(address, word)
            arc.read32(address)

    for shift in range(0, 32, 8):
        step(POST_DIVIDERS, shift, 8, lambda now: max(now, divider))
    step(FEEDBACK, 16, 16, lambda _: feedback)
    for shift in range(0, 32, 8):
        step(POST_DIVIDERS, shift, 8, lambda _: divider)
