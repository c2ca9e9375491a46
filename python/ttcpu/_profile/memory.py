"""The card's memory over a profile, from the events of TT-Metal's allocators and the launches' circular buffers.

A **moment** is the place of an event among all of them. Where several devices are open, each has an allocator, and the
fullest one is shown.
"""

import functools
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ttcpu._profile.calls import CallRecord, Cores, Placement
from ttcpu._profile.collection import Collection, Row
from ttcpu._profile.records import Event, Numbers

# As in src/tools/metal/host_memory.h.
ALLOCATE, FREE, QUEUE = range(3)
L1_KINDS = (1, 3)


@dataclass(eq=False)
class Buffer:
    owner: str  # the call that made it
    allocator: int
    is_in_l1: bool
    bytes: int  # of each core's L1, or of the chip's DRAM
    born: int
    died: int
    cores: Cores = ()  # that hold its shards; none if it is interleaved, or was seen only inside an operation


class Use(NamedTuple):
    """The buffers that a call was given and those that it gave."""

    call: CallRecord
    inputs: list[Buffer]
    outputs: list[Buffer]


class Queued(NamedTuple):
    moment: int
    row: Row
    circular_buffers: Cores  # each core's key, and the bytes of those that lie in no tensor


class Owner(NamedTuple):
    name: str
    bytes: int
    buffers: int  # 0 for a launch's circular buffers


class Peak(NamedTuple):
    moment: int
    bytes: int
    capacity: int
    owners: list[Owner]  # the largest first


class Memory:
    def __init__(self, collection: Collection) -> None:
        history = collection.memory_history
        self._regions = {(allocator, kind): sizes for allocator, kind, *sizes in history["regions"]}
        self._rows = {row.number: row for row in reversed(collection.own_rows())}
        self.buffers: list[Buffer] = []
        self.uses: list[Use] = []
        self.queued: dict[int, Queued] = {}  # by the operation's number
        self._live: dict[tuple[bool, int], dict[int, Buffer]] = {}  # by address, and then by allocator
        self._l1_addresses: Counter[int] = Counter()

        # What a trace that was captured before the profile launches has no event, and gets a moment at the end.
        events = history["events"]
        unseen = sorted(self._rows.keys() - {event[3] for event in events if event[0] == QUEUE})
        self.moments = len(events) + len(unseen)
        self._replay([*events, *((QUEUE, 0, 0, number, 0, "") for number in unseen)], collection.calls)

        places = {key for each in self.queued.values() for key, _ in each.circular_buffers}
        places |= {x << 8 | y for each in {buffer.cores for buffer in self.buffers} for x, y in each}
        grids = [operation.description.grid for operation in collection.operations()]
        self.width = max([1, *(x for x, _ in grids), *((key >> 8) + 1 for key in places)])
        self.height = max([1, *(y for _, y in grids), *((key & 255) + 1 for key in places)])

    def _replay(self, events: list[Event], calls: Iterable[CallRecord]) -> None:
        uses = {number: Use(call, [], []) for call in calls for number in call.numbers[:1]}
        self.uses = list(uses.values())
        ends = {use.call.numbers[-1]: use for use in self.uses}
        for moment, (event, allocator, kind, address, bank_bytes, owner) in enumerate(events):
            is_in_l1 = kind in L1_KINDS
            if event == ALLOCATE:
                size = bank_bytes if is_in_l1 else bank_bytes * self._regions[allocator, kind][0]
                self.buffers.append(Buffer(owner, allocator, is_in_l1, size, moment, self.moments))
                self._live.setdefault((is_in_l1, address), {})[allocator] = self.buffers[-1]
                if is_in_l1:
                    self._l1_addresses[address] += 1
            elif event == FREE:
                self._free(moment, allocator, is_in_l1, address)
            else:
                if use := uses.pop(address, None):
                    use.inputs.extend(self._find(use.call.inputs))
                if use := ends.pop(address, None):
                    use.outputs.extend(self._find(use.call.outputs))
                if (row := self._rows.get(address)) and address not in self.queued:
                    lowest = min(self._l1_addresses, default=1 << 32)
                    self.queued[address] = Queued(moment, row, _circular_buffers(row.layouts, lowest))

    def _free(self, moment: int, allocator: int, is_in_l1: bool, address: int) -> None:
        if buffer := self._live.get((is_in_l1, address), {}).pop(allocator, None):
            buffer.died = moment
            if is_in_l1:
                self._l1_addresses -= Counter([address])

    def _find(self, placements: Iterable[Placement]) -> list[Buffer]:
        found: dict[Buffer, None] = {}
        for is_in_l1, address, cores in placements:
            if there := self._live.get((is_in_l1, address)):
                buffer = next(reversed(there.values()))
                buffer.cores, found[buffer] = cores, None
        return list(found)

    def _held(self, buffers: Iterable[Buffer]) -> Numbers:
        """Their bytes at each moment."""
        changes = np.zeros(self.moments + 1, np.int64)
        for buffer in buffers:
            changes[buffer.born] += buffer.bytes
            changes[buffer.died] -= buffer.bytes
        return changes[:-1].cumsum()

    @functools.cached_property
    def _shown(self) -> dict[bool, tuple[int, list[Buffer]]]:
        """For L1 and for DRAM, the fullest allocator and its buffers."""
        allocators = sorted({buffer.allocator for buffer in self.buffers}) or [0]
        shown = {}
        for is_in_l1 in (False, True):
            ours = [buffer for buffer in self.buffers if buffer.is_in_l1 == is_in_l1]
            each = [(number, [buffer for buffer in ours if buffer.allocator == number]) for number in allocators]
            shown[is_in_l1] = max(each, key=lambda pair: int(self._held(pair[1]).max(initial=0)))
        return shown

    def capacity(self, is_in_l1: bool) -> int:
        """What tensors and circular buffers may have, of each core's L1 or of the chip's DRAM."""
        return sum(
            bank_bytes if is_in_l1 else bank_bytes * banks
            for (allocator, kind), (banks, bank_bytes) in self._regions.items()
            if allocator == self._shown[is_in_l1][0] and (kind in L1_KINDS) == is_in_l1
        )

    @functools.cached_property
    def dram(self) -> Numbers:
        return self._held(self._shown[False][1])

    @functools.cached_property
    def reserved_l1(self) -> Numbers:
        """What the allocator sees: a tensor takes its addresses on every core, whether or not it has a shard there."""
        reserved = self._held(self._shown[True][1])
        largest = functools.cache(lambda cores: max((size for _, size in cores), default=0))
        for moment, _, cores in self.queued.values():
            reserved[moment] += largest(cores)
        return reserved

    @functools.cached_property
    def l1(self) -> tuple[Numbers, Numbers, Numbers]:
        """Each moment's state; and for each state and core, row by row, the bytes of tensors and circular buffers."""
        by_cores: defaultdict[Cores, list[Buffer]] = defaultdict(list, {(): []})
        for buffer in self._shown[True][1]:
            by_cores[buffer.cores].append(buffer)
        layouts: dict[Cores, int] = {(): 0}
        layout_at = np.zeros(self.moments, np.int64)
        for moment, _, cores in self.queued.values():
            layout_at[moment] = layouts.setdefault(cores, len(layouts))
        columns = np.column_stack([layout_at, *map(self._held, by_cores.values())])
        states, state_at = np.unique(columns, axis=0, return_inverse=True)
        masks = np.zeros((len(by_cores), self.height, self.width), np.int64)
        for mask, cores in zip(masks, by_cores, strict=True):
            mask[tuple(zip(*cores, strict=True))[::-1]] = 1
        circular = np.zeros((len(layouts), self.height, self.width), np.int64)
        for sizes, cores in zip(circular, layouts, strict=True):
            for key, size in cores:
                sizes[key & 255, key >> 8] = size
        tensors = states[:, 1:] @ masks.reshape(len(masks), -1)
        return state_at.ravel(), tensors, circular.reshape(len(circular), -1)[states[:, 0]]

    def dram_peak(self) -> Peak:
        moment = int(self.dram.argmax())
        return Peak(moment, int(self.dram[moment]), self.capacity(False), _owners(self._shown[False][1], moment))

    def l1_peak(self) -> tuple[Peak, tuple[int, int]]:
        """Of the fullest core, and which that is."""
        state_at, tensors, circular = self.l1
        both = tensors + circular
        moment = int(both.max(axis=1)[state_at].argmax())
        state = state_at[moment]
        y, x = divmod(place := int(both[state].argmax()), self.width)
        owners = _owners((each for each in self._shown[True][1] if not each.cores or (x, y) in each.cores), moment)
        if size := int(circular[state, place]):
            row = next(each.row for each in self.queued.values() if each.moment == moment)
            owners = sorted([*owners, Owner(str(row.operation.origin), size, 0)], key=lambda owner: -owner.bytes)
        return Peak(moment, int(both[state, place]), self.capacity(True), owners), (x, y)


def _owners(buffers: Iterable[Buffer], moment: int) -> list[Owner]:
    sizes: Counter[str] = Counter()
    counts: Counter[str] = Counter()
    for buffer in buffers:
        if buffer.born <= moment < buffer.died:
            sizes[buffer.owner] += buffer.bytes
            counts[buffer.owner] += 1
    return [Owner(name, size, counts[name]) for name, size in sizes.most_common()]


@functools.lru_cache(maxsize=4096)
def _circular_buffers(layouts: bytes, lowest_tensor: int) -> Cores:
    """Those above the lowest tensor lie in a tensor. Two that share their memory have one address."""
    numbers, found = np.frombuffer(layouts, np.int64).tolist(), []
    while numbers:
        cores_start = 2 + numbers[0]
        end = cores_start + numbers[1]
        sizes = dict(sorted(zip(numbers[2:cores_start:2], numbers[3:cores_start:2], strict=True)))
        size = sum(size for address, size in sizes.items() if address < lowest_tensor)
        found += [(key, size) for key in numbers[cores_start:end]]
        numbers = numbers[end:]
    return tuple(found)
