"""The seeded choices of one case: its format, memory layout, shape and values."""

import zlib
from dataclasses import dataclass

import numpy as np
import torch
import ttnn

BF16, FP32, BFP8, INT32, UINT32 = ttnn.bfloat16, ttnn.float32, ttnn.bfloat8_b, ttnn.int32, ttnn.uint32
TILE, ROW_MAJOR = ttnn.TILE_LAYOUT, ttnn.ROW_MAJOR_LAYOUT

# A choice that is listed twice is twice as likely.
INTERLEAVED = ("dram", "dram", "l1")
ANY_MEMORY = (*INTERLEAVED, *INTERLEAVED, "height", "width", "block")
SHARDED_SHAPE = (1, 1, 128, 128)  # one shape for all, because it is compiled into the kernels that read shards
SHARD_GRID = ttnn.CoreGrid(y=2, x=2)


@dataclass(frozen=True)
class Operand:
    """A tensor argument, which the card and the golden function each get in their own form."""

    host: ttnn.Tensor
    memory: ttnn.MemoryConfig | None  # None stays on the host

    def for_card(self, device):
        return self.host if self.memory is None else ttnn.to_device(self.host, device, memory_config=self.memory)

    def for_golden(self):
        """The values after rounding to the format, so that only the operation's own error is judged."""
        values = ttnn.to_torch(self.host)
        return values.float().clone() if values.is_floating_point() else values.to(torch.int32).clone()


class Draw:
    def __init__(self, seed, operation):
        # An operation and its in-place twin choose alike, and so share kernels.
        self.rng = np.random.default_rng([seed, zlib.crc32(operation.name.rstrip("_").encode())])
        self.dtype = self.pick(*operation.formats)
        self.memory = self.pick(*operation.memories)
        self.layout = TILE if self.dtype == BFP8 else self.pick(*operation.layouts)
        self.shape = self._shape(operation.whole_tiles)

    def __str__(self):
        return f"{self.dtype.name} {self.layout.name} {self.memory} {'x'.join(map(str, self.shape))}".lower()

    def _shape(self, whole_tiles):
        if self.memory not in INTERLEAVED:
            return SHARDED_SHAPE
        # In a block float, an infinity computed from a tile's padding takes the exponent of the values beside it.
        ragged = not whole_tiles and self.pick(False, True) and self.dtype != BFP8
        height, width = (self.between(9, 90) if ragged else 32 * self.between(1, 3) for _ in range(2))
        return (self.between(1, 2), self.between(1, 3), height, width)

    def pick(self, *choices):
        return choices[self.rng.integers(len(choices))]

    def between(self, least, most):
        return int(self.rng.integers(least, most + 1))

    def memory_config(self):
        if self.memory in INTERLEAVED:
            return ttnn.DRAM_MEMORY_CONFIG if self.memory == "dram" else ttnn.L1_MEMORY_CONFIG
        return sharded(self.memory)

    def tensor(self, values, dtype=None, layout=None, memory=None):
        host = ttnn.from_torch(values, dtype=dtype or self.dtype, layout=layout or self.layout)
        return Operand(host, memory or self.memory_config())

    def on_host(self, values):
        return Operand(ttnn.from_torch(values, dtype=self.dtype), None)

    def values(self, low=-2, high=2, shape=None):
        shape = shape or self.shape
        if self.dtype in (INT32, UINT32):
            return self.whole(low, high, shape)
        return torch.from_numpy(self.rng.uniform(low, high, shape).astype(np.float32))

    def whole(self, low, high, shape=None):
        return torch.from_numpy(self.rng.integers(low, high, shape or self.shape, dtype=np.int32))

    def uniform(self, low=-2, high=2, shape=None, **placement):
        return self.tensor(self.values(low, high, shape), **placement)

    def coarse(self, shape=None):
        """A few whole numbers, so that zeros and ties are common."""
        return self.tensor(self.whole(-2, 3, shape))

    def distinct(self, shape=None):
        """No tie in any row, even in bfloat16, so that an index has one right answer."""
        shape = shape or self.shape
        rows = np.broadcast_to(np.arange(shape[-1], dtype=np.float32) - shape[-1] // 2, shape)
        return self.tensor(torch.from_numpy(self.rng.permuted(rows, axis=-1) / 8))

    def indices(self, limit, shape, layout=None):
        return self.tensor(self.whole(0, limit, shape), UINT32, layout)


def sharded(strategy):
    return ttnn.create_sharded_memory_config(SHARDED_SHAPE, SHARD_GRID, getattr(ttnn.ShardStrategy, strategy.upper()))
