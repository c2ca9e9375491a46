"""The memory that the host polls: HTIF's two words, one that tells of a reset, and two rings for agent.c."""

import collections
import enum
import struct
from typing import NamedTuple

from ttcpu.resident._x280_boot import Tile

# As in agent.c. Newer OpenSBIs need `fromhost` at the start of a page.
RING_BYTES, CHUNK_BYTES, MOST_JOBS = 512 << 10, 64 << 10, 64
FROMHOST, TOHOST, FINISHER, DOWN_WRITTEN, UP_READ, DOWN, UP = 0, 8, 24, 64, 68, 4096, 4096 + RING_BYTES
HEADER, STATE = struct.Struct("<3I"), struct.Struct("<2Q3I")
DOORBELL = 0x2001_0410  # its lowest bit is PLIC source 101

RESET, GET_CHARACTER, PUT_CHARACTER = 0x000, 0x100, 0x101  # HTIF's device and command


class Kind(enum.IntEnum):
    SET_TIME = 0
    START = enum.auto()
    INPUT = enum.auto()
    END_INPUT = enum.auto()
    SIGNAL = enum.auto()
    RESIZE = enum.auto()
    RUN_INIT = enum.auto()
    KICK = enum.auto()
    # From the agent.
    READY = enum.auto()
    STDOUT = enum.auto()
    STDERR = enum.auto()
    TAKEN = enum.auto()
    EXIT = enum.auto()


class Message(NamedTuple):
    kind: int
    job: int = 0
    data: bytes = b""


class Link:
    def __init__(self, tile: Tile, address: int) -> None:
        self.console = bytearray()
        self.keys = bytearray()  # for the console, and not yet taken
        self.heard: collections.deque[Message] = collections.deque()
        self.has_reset = False
        self._wants_key = False  # the firmware keeps only one, so it gets one for each request
        self._tile, self._address = tile, address
        self._unsent: collections.deque[bytes] = collections.deque()
        self._down_written = self._up_read = 0
        tile.write(address, bytes(128))
        tile.write32(DOORBELL, 0)

    def send(self, kind: Kind, job: int = 0, data: bytes = b"") -> None:
        self._unsent.append(HEADER.pack(kind, job, len(data)) + data + bytes(-len(data) % 4))

    def poll(self) -> bool:
        """Whether anything has moved."""
        fromhost, tohost, up_written, down_read, finisher = STATE.unpack(self._tile.read(self._address, STATE.size))
        self.has_reset |= finisher != 0
        return any([self._serve_console(tohost, fromhost), self._receive(up_written), self._transmit(down_read)])

    def _serve_console(self, tohost: int, fromhost: int) -> bool:
        if tohost:
            if tohost >> 48 == PUT_CHARACTER:
                self.console.append(tohost & 0xFF)
            self._wants_key |= tohost >> 48 == GET_CHARACTER
            self.has_reset |= tohost >> 48 == RESET
            self._tile.write_in_order(self._address + TOHOST, bytes(8))
        types = bool(self.keys) and self._wants_key and not fromhost
        if types:
            # In one piece: the firmware traps if it sees half of this.
            self._tile.write(self._address + FROMHOST, struct.pack("<Q", GET_CHARACTER << 48 | self.keys[0]))
            del self.keys[0]
            self._wants_key = False
            self.send(Kind.KICK)
        return bool(tohost) or types

    def _receive(self, written: int) -> bool:
        size = (written - self._up_read) % (1 << 32)
        if not 0 < size <= RING_BYTES:
            return False
        data = b"".join(self._tile.read(self._address + UP + at, part) for at, part in _parts(self._up_read, size))
        self._up_read, done = written, 0
        self._tile.write32(self._address + UP_READ, written)
        while done < size:
            kind, job, length = HEADER.unpack_from(data, done)
            done += HEADER.size
            self.heard.append(Message(kind, job, data[done : done + length]))
            done += length + -length % 4
        return True

    def _transmit(self, read: int) -> bool:
        room, data = RING_BYTES - (self._down_written - read) % (1 << 32), b""
        while self._unsent and len(data) + len(self._unsent[0]) <= room:
            data += self._unsent.popleft()
        if not data:
            return False
        (at, first), (_, rest) = _parts(self._down_written, len(data))
        self._tile.write(self._address + DOWN + at, data[:first])
        self._tile.write(self._address + DOWN, data[first : first + rest])
        self._down_written = (self._down_written + len(data)) % (1 << 32)
        self._tile.read32(self._address + DOWN + (self._down_written - 4) % RING_BYTES)  # the data has landed
        self._tile.write32(self._address + DOWN_WRITTEN, self._down_written)
        self._tile.write32(DOORBELL, 1)
        return True


def _parts(position: int, size: int) -> tuple[tuple[int, int], tuple[int, int]]:
    """The offsets and sizes before and after the ring wraps."""
    first = min(size, RING_BYTES - position % RING_BYTES)
    return (position % RING_BYTES, first), (0, size - first)
