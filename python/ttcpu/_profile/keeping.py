"""Which tensors in DRAM could stay in L1: those that are handed on or read many times, as far as there is room."""

from collections import Counter
from typing import NamedTuple

from ttcpu._profile.collection import Collection
from ttcpu._profile.memory import Buffer, Memory, Use

ROOM = 0.9  # of L1; the rest is left for the gaps between tensors
LARGEST_PAGE = 4096
MANY_TIMES = 3


class Kept(NamedTuple):
    """What one call would no longer move through DRAM."""

    buffers: list[Buffer]  # the largest first
    are_read_again: bool  # within the call
    likely_share: float  # of its traffic with DRAM
    largest_share: float


def what_could_stay(collection: Collection, memory: Memory) -> dict[int, Kept]:
    """By the numbers of the calls' device operations."""
    traffic: Counter[int] = Counter()
    for row in collection.own_rows():
        traffic[row.number] = max(traffic[row.number], row.dram_bytes)
    uses = [(use, moved) for use in memory.uses if (moved := sum(traffic[number] for number in use.call.numbers))]
    written: set[Buffer] = set()
    wanted: Counter[Buffer] = Counter()  # and how often it is read
    for use, moved in uses:
        times = _times_read(use, moved)
        for buffer in _in_dram(use.inputs):
            if times or buffer in written:
                wanted[buffer] += max(times, 1)
        written.update(use.outputs)
    staying = _with_room([buffer for buffer, _ in wanted.most_common()], memory)
    found: dict[int, Kept] = {}
    for use, moved in uses:
        if buffers := sorted(staying.intersection(use.inputs + use.outputs), key=lambda each: (-each.bytes, each.born)):
            others = _size([buffer for buffer in use.inputs + use.outputs if buffer not in staying])
            once, again = min(_size(buffers) / moved, 1), bool(_times_read(use, moved))
            largest = max(once, 1 - others / moved)
            found |= dict.fromkeys(use.call.numbers, Kept(buffers, again, largest if again else once, largest))
    return found


def _in_dram(buffers: list[Buffer]) -> list[Buffer]:
    return [buffer for buffer in buffers if not buffer.is_in_l1]


def _size(buffers: list[Buffer]) -> int:
    return sum(buffer.bytes for buffer in _in_dram(buffers))


def _times_read(use: Use, moved: int) -> int:
    """0 unless it is many. A call of several launches has tensors of its own between them."""
    if len(use.call.numbers) > 1 or not _size(use.inputs):
        return 0
    times = (moved - _size(use.outputs)) // _size(use.inputs)
    return times if times >= MANY_TIMES else 0


def _with_room(buffers: list[Buffer], memory: Memory) -> set[Buffer]:
    """Each takes its part of every core for as long as it lives, beside the earlier ones and what is there now."""
    reserved, room, staying = memory.reserved_l1.copy(), ROOM * memory.capacity(is_in_l1=True), set()
    for buffer in buffers:
        part = buffer.bytes // (memory.width * memory.height) + LARGEST_PAGE
        if reserved[buffer.born : buffer.died].max() + part <= room:
            reserved[buffer.born : buffer.died] += part
            staying.add(buffer)
    return staying
