"""A row of the sweep's tables."""

from collections.abc import Callable
from dataclasses import dataclass

from draw import BF16, BFP8, FP32, INTERLEAVED, TILE

FLOATS = (BF16, BF16, FP32, BFP8)
PLAIN_FLOATS = (BF16, BF16, FP32)
EXACT = 0
DEVICE = object()  # an argument that stands for the open device


class Call:
    def __init__(self, *arguments, **keywords):
        self.arguments, self.keywords = arguments, keywords


@dataclass(frozen=True)
class Operation:
    name: str  # under `ttnn.`
    call: Callable  # from a Draw to a Call
    roundings: float = 2  # the tolerance: see judge.py
    formats: tuple = (BF16,)
    memories: tuple = INTERLEAVED
    layouts: tuple = (TILE,)
    whole_tiles: bool = False
    result_in: int | None = None  # the argument that holds the result, where none is returned
    golden: Callable | None = None  # (the shipped function, *arguments), where it cannot be called as the operation is


def each(names, call, roundings=2, **options):
    return [Operation(name, call, roundings, **options) for name in names.split()]
