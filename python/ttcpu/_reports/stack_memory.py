"""The memory that holds a processor's stack."""

from typing import NamedTuple


class Stack(NamedTuple):
    data: bytes
    start: int
    word_bytes: int
    shortest_call: int  # in bytes

    def word_at(self, address: int) -> int | None:
        offset = address - self.start
        is_inside = 0 <= offset <= len(self.data) - self.word_bytes
        return int.from_bytes(self.data[offset : offset + self.word_bytes], "little") if is_inside else None
