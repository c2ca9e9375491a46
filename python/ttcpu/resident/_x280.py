"""C on a cluster of four X280 harts, through nothing but the reads and writes that a real card offers."""

import os
import struct
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from ttcpu.resident._x280_boot import (
    HARTS,
    PATIENCE_SECONDS,
    RESET_VECTORS,
    REST,
    SCRATCH_BYTES,
    TILES,
    Tile,
    boot,
    comes_true,
    send,
    usable_clusters,
)
from ttcpu.resident._x280_claim import LOCAL_BANK, Claim
from ttcpu.resident._x280_image import Image, Linked, X280Error, compile_image, loader_code

__all__ = ["Cluster", "Image", "X280Error", "cached", "compile_image", "dram_offset", "uncached", "usable_clusters"]

LINE, PAGE = 64, 4096
CACHED = 1 << 46

# The control page, which is never cached. x280/start.S knows the first two, loader.S the next three, and
# src/tools/findings the label.
STATUS, ARGUMENTS, SWEEP, SWEEP_RANGE, TELL, NONCE, LABEL = 0, 0x100, 0x300, 0x340, 0x350, 0x380, 0x400
MOST_ARGUMENTS = 64
LABEL_MARK = b"X280ELF1"
RUNNING, RETURNED, TRAPPED, STOPPED = 1, 2, 3, 4
TRAPS = {
    1: "jumps to {:#x}, where there is no code",
    2: "meets the illegal instruction {:#x}",
    3: "stops at an ebreak, as __builtin_trap makes it",
    4: "loads from the misaligned address {:#x}",
    5: "cannot load from {:#x}",
    6: "stores to the misaligned address {:#x}",
    7: "cannot store to {:#x} (atomics need a cached address)",
    11: "makes an ecall, which nothing serves",
}


def cached(address: int) -> int:
    return address | CACHED


def uncached(address: int) -> int:
    return address & ~CACHED


def dram_offset(address: int) -> int:
    """Where an address of the cluster's memory lies in its bank, as a Tensix kernel would name it."""
    return uncached(address) - LOCAL_BANK


class Status(NamedTuple):
    state: int
    result: int  # after a trap or a stop, the return address
    cause: int
    pc: int
    value: int

    def trap(self) -> str:
        return TRAPS.get(self.cause, f"traps with mcause {self.cause:#x}").format(self.value)


def read_statuses(tile: Tile, control: int) -> list[Status]:
    lines = tile.read(control + STATUS, LINE * len(HARTS))
    return [Status(*struct.unpack_from("<Qq3Q", lines, LINE * hart)) for hart in HARTS]


class Cluster:
    """Cluster `number` of a Blackhole, with `memory` bytes of its own DRAM bank. Close it before the device."""

    def __init__(self, device: Any, number: int = 0, *, memory: int = 4 << 20, chip: int | None = None) -> None:
        import ttnn

        self._claim = Claim(device, number, chip)
        if not 2 * PAGE <= memory < 1 << 32:
            raise X280Error(f"a cluster's memory must be from {2 * PAGE} bytes to less than 4 GiB, not {memory}")
        self.chip, self.number, self.tile = self._claim.chip, number, TILES[number]
        self._tile = self._claim.tile
        self._linked: Linked | None = None
        self._started: set[int] = set()

        memory = -(-memory // PAGE) * PAGE
        self._control = self._claim.take(memory, PAGE)
        self._entry = cached(self._control + PAGE)
        self._image_end = self._entry
        self._end = self._free_end = cached(self._control + memory)
        try:
            boot(self.chip, number)
            self.write(self._control + SWEEP, loader_code()[SCRATCH_BYTES:])
            self._sweep()
            self.bank, self.dram_tile = self._find_bank(ttnn.cluster.get_dram_bank_table(self.chip))
        except BaseException:
            self._claim.release()
            raise

    def __enter__(self) -> "Cluster":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Stops the harts, empties the caches of this memory, and frees it."""
        if self._claim.is_held:
            self.flush()
            self._claim.release()

    def allocate(self, size: int) -> int:
        """The cached address of whole lines of zeros. They last until the cluster is closed, whatever is loaded."""
        size = -(-size // LINE) * LINE
        if not 0 <= size <= self._free_end - self._image_end:
            raise X280Error(f"cannot allocate {size} bytes: {self._free_end - self._image_end} are free; raise memory=")
        self._free_end -= size
        self.write(uncached(self._free_end), bytes(size))
        return self._free_end

    def read(self, address: int, size: int) -> bytes:
        """As a hart would: a cached address goes through the cluster's caches, and is coherent with the harts."""
        return self._open_tile().read(address, size)

    def write(self, address: int, data: bytes) -> None:
        self._open_tile().write(address, data)

    def read32(self, address: int) -> int:
        return self._open_tile().read32(address)

    def write_in_order(self, address: int, data: bytes) -> None:
        """Whole words, which land in order."""
        self._open_tile().write_in_order(address, data)

    def load(self, image: Image) -> None:
        """Stops the harts and replaces their image."""
        linked = image.link(self._entry)
        end = linked.symbols["__stacks_end"]
        if end > self._free_end:
            raise X280Error(f"the image and its stacks need {end - self._free_end} more bytes; raise memory=")
        self.flush()
        label = LABEL_MARK + os.fsencode(linked.elf)[: PAGE - LABEL - len(LABEL_MARK) - 1]
        self.write(self._control + LABEL, label.ljust(PAGE - LABEL, b"\0") + linked.data)
        self._linked, self._image_end = linked, end

    def symbol(self, name: str) -> int:
        """The cached address of a function or a variable of the image."""
        if name not in self._image().symbols:
            raise X280Error(f"the image has no symbol {name!r}")
        return self._image().symbols[name]

    def start(self, *args: int, harts: Iterable[int] = HARTS) -> None:
        """Has each of `harts` call `x280_main(hart, args)`. Variables keep their values until the next load."""
        self._image()
        harts = _checked(harts)
        if len(args) > MOST_ARGUMENTS or not all(-(1 << 63) <= arg < 1 << 64 for arg in args):
            raise X280Error(f"x280_main takes at most {MOST_ARGUMENTS} arguments, of 64 bits each")
        if busy := [hart for hart in harts if hart in self.running()]:
            raise X280Error(f"harts {busy} of X280 cluster {self.number} still run; wait for them or stop them")
        self.write(self._control + ARGUMENTS, struct.pack(f"<{len(args)}Q", *(int(arg) % (1 << 64) for arg in args)))
        for hart in harts:
            self.write_in_order(self._control + STATUS + LINE * hart, struct.pack("<Q", RUNNING))
        self._started.update(harts)
        send(self._tile, harts, self._entry)

    def running(self) -> list[int]:
        """The harts that have not returned yet. Raises if one has trapped."""
        statuses = self._statuses()
        for hart, status in statuses.items():
            if status.state == TRAPPED:
                self.stop()
                raise X280Error(self._describe_trap(hart, status))
        return [hart for hart, status in statuses.items() if status.state == RUNNING]

    def wait(self, timeout: float | None = None) -> list[int]:
        """What the started harts return, in their order. After `timeout` seconds they are stopped, and it raises."""
        while timeout is None and (running := self.running()):
            self._await_one_of(running)
        if not comes_true(lambda: not self.running(), timeout) and (late := self.running()):
            raise X280Error(f"X280 cluster {self.number} is not done after {timeout} s: {self._stop_and_place(late)}")
        results = [status.result for status in self._statuses().values()]
        self._started.clear()
        return results

    def run(self, image: Image, *args: int, harts: Iterable[int] = HARTS, timeout: float | None = None) -> list[int]:
        self.load(image)
        self.start(*args, harts=harts)
        return self.wait(timeout)

    def stop(self) -> None:
        """Takes all the harts back, even those that poll nothing."""
        self._started.clear()
        send(self._open_tile(), HARTS, REST)

    def flush(self) -> None:
        """Stops the harts, and writes back and drops every cached line of the cluster's memory."""
        self.stop()
        self._sweep()

    def line_at(self, pc: int) -> str:
        """As `main.c:12, in f`, or the address if the image has no line for it."""
        return self._image().line_at(pc)

    def _await_one_of(self, harts: list[int]) -> None:
        """It reads only registers, so a virtual card knows that the host just waits, and can report a deadlock."""
        while all(self.read32(RESET_VECTORS + 8 * hart) != REST for hart in harts):
            pass

    def _stop_and_place(self, harts: list[int]) -> str:
        send(self._tile, harts, self._control + TELL)
        comes_true(lambda: all(self._statuses()[hart].state == STOPPED for hart in harts), PATIENCE_SECONDS)
        statuses = self._statuses()
        self.stop()
        lines = {hart: self._image().line_at(statuses[hart].pc, statuses[hart].result - 2) for hart in harts}
        return "; ".join(f"hart {hart} is at {line}" for hart, line in lines.items())

    def _open_tile(self) -> Tile:
        if not self._claim.is_held:
            raise X280Error(f"X280 cluster {self.number} is closed")
        return self._tile

    def _image(self) -> Linked:
        if self._linked is None:
            raise X280Error(f"X280 cluster {self.number} has no image; load one first")
        return self._linked

    def _statuses(self) -> dict[int, Status]:
        statuses = read_statuses(self._open_tile(), self._control)
        return {hart: statuses[hart] for hart in sorted(self._started)}

    def _describe_trap(self, hart: int, status: Status) -> str:
        line = self._image().line_at(status.pc, status.result - 2)
        return f"hart {hart} of X280 cluster {self.number} {status.trap()}, at {line}"

    def _sweep(self) -> None:
        """A line that stayed dirty would later be written over whatever has this memory by then."""
        self.write(self._control + SWEEP_RANGE, struct.pack("<2Q", self._entry, self._end))
        send(self._tile, [0], self._control + SWEEP)
        if not comes_true(lambda: self.read(self._control + SWEEP_RANGE, 8) == bytes(8), PATIENCE_SECONDS):
            raise X280Error(f"X280 cluster {self.number} does not run code from its DRAM bank")

    def _find_bank(self, banks: Sequence[dict[str, int]]) -> tuple[int, tuple[int, int]]:
        """TT-Metal numbers only the banks that work, so a mark shows which of them is the cluster's."""
        address, places = self._control + NONCE, [(bank["noc_x"], bank["noc_y"]) for bank in banks]
        seen = [Tile(self.chip, place).read32(dram_offset(address)) for place in places]
        mark = min(set(range(len(seen) + 1)) - set(seen))
        self._tile.write32(address, mark)
        self.read32(address)
        for bank, place in enumerate(places):
            if Tile(self.chip, place).read32(dram_offset(address)) == mark:
                return bank, place
        raise X280Error(f"the memory of X280 cluster {self.number} is in none of the device's DRAM banks")


def _checked(harts: Iterable[int]) -> list[int]:
    chosen = sorted(set(harts))
    if not set(chosen) <= set(HARTS):
        raise X280Error(f"a cluster has harts 0 to 3, not {chosen}")
    return chosen
