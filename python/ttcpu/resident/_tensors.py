"""Interleaved tensors in DRAM, reached page by page: TT-NN's own transfers would wait for the resident kernels."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import numpy.typing as npt

from ttcpu._base.errors import UsageError

Array = npt.NDArray[Any]

STORED_AS = {"BFLOAT16": "<u2", "FLOAT32": "<f4", "UINT32": "<u4", "INT32": "<i4", "UINT16": "<u2", "UINT8": "u1"}
FACE = 16


def rows_in_dram(device: Any, rows: int, row_bytes: int) -> Any:
    """Room of the runtime's own. A row is a page."""
    import ttnn

    shape = ttnn.Shape([rows, row_bytes // 4])
    return ttnn.allocate_tensor_on_device(shape, ttnn.uint32, ttnn.ROW_MAJOR_LAYOUT, device, ttnn.DRAM_MEMORY_CONFIG)


def to_bfloat16(values: Array) -> Array:
    floats = values.astype("<f4")
    bits = floats.view("<u4")
    return np.where(np.isnan(floats), 0x7FC0, (bits + 0x7FFF + (bits >> 16 & 1)) >> 16)  # to nearest, ties to even


class Pages:
    def __init__(self, tensor: Any) -> None:
        import ttnn

        if not isinstance(tensor, ttnn.Tensor) or not tensor.is_allocated() or tensor.device() is None:
            raise UsageError("this needs a TT-NN tensor that is on the device")
        if tensor.is_sharded() or tensor.memory_config().buffer_type != ttnn.BufferType.DRAM:
            raise UsageError("only a tensor that is interleaved in DRAM can be read or written while kernels reside")
        if tensor.dtype.name not in STORED_AS:
            raise UsageError(f"a {tensor.dtype.name} tensor cannot be read or written; {', '.join(STORED_AS)} can")
        self.is_tiled, self.is_bfloat16 = tensor.layout == ttnn.TILE_LAYOUT, tensor.dtype == ttnn.bfloat16
        if self.is_tiled and list(tensor.tile.tile_shape) != [2 * FACE, 2 * FACE]:
            raise UsageError("only tiles of 32 by 32 can be read or written")
        self.stored = np.dtype(STORED_AS[tensor.dtype.name])
        self.shape, self.padded = tuple(tensor.shape), tuple(tensor.padded_shape)
        self.address, self.count = tensor.buffer_address(), tensor.buffer_num_pages()
        self.size, self.stride = tensor.buffer_page_size(), tensor.buffer_aligned_page_size()
        (self.chip,) = tensor.device().get_device_ids()
        self.banks = ttnn.cluster.get_dram_bank_table(self.chip)

    def place_of(self, page: int) -> tuple[int, int, int, int]:
        row, bank = page // len(self.banks), self.banks[page % len(self.banks)]
        return self.chip, bank["noc_x"], bank["noc_y"], bank["base_addr"] + self.address + row * self.stride

    def by_bank(self, pages: Array) -> Iterator[tuple[tuple[int, int, int, int], Array]]:
        for first in range(min(self.count, len(self.banks))):
            yield self.place_of(first), pages[first :: len(self.banks)]

    def logical_part(self, padded: Array) -> Array:
        shape = (1,) * (len(self.padded) - len(self.shape)) + self.shape
        return padded[(*(slice(length) for length in shape), ...)]

    def read(self) -> Array:
        import ttnn

        pages = np.empty((self.count, self.stride), np.uint8)
        for place, part in self.by_bank(pages):
            part[...] = np.frombuffer(ttnn.cluster.read_from_core(*place, part.size), np.uint8).reshape(part.shape)
        data = pages[:, : self.size].copy().view(self.stored)
        if self.is_tiled:
            data = data.reshape(-1, self.padded[-1] // (2 * FACE), 2, 2, FACE, FACE).transpose(0, 2, 4, 1, 3, 5)
        data = self.logical_part(data.reshape(self.padded)).reshape(self.shape)
        return (data.astype("<u4") << 16).view("<f4") if self.is_bfloat16 else data

    def write(self, values: npt.ArrayLike) -> None:
        import ttnn

        array = np.asarray(values)
        if array.shape != self.shape:
            raise UsageError(f"the tensor's shape is {self.shape}, but the array's is {array.shape}")
        data: Array = np.zeros(self.padded, self.stored)
        part = self.logical_part(data)
        part[...] = (to_bfloat16(array) if self.is_bfloat16 else array).reshape(part.shape)
        if self.is_tiled:
            data = data.reshape(-1, 2, FACE, self.padded[-1] // (2 * FACE), 2, FACE).transpose(0, 3, 1, 4, 2, 5)
        pages = np.zeros((self.count, self.stride), np.uint8)
        pages[:, : self.size] = np.ascontiguousarray(data).reshape(self.count, -1).view(np.uint8)
        for place, part in self.by_bank(pages):
            ttnn.cluster.write_to_core(*place, part.tobytes())
            ttnn.cluster.read_reg(*place)  # so that it has landed before a command follows
