"""Memory in an X280 cluster's own DRAM bank. The host sees it as handlers do: past the cluster's caches."""

import math
import struct
from collections.abc import Sequence

import numpy as np
import numpy.typing as npt

from ttcpu._base.errors import UsageError
from ttcpu.resident._protocol import RT, round_up
from ttcpu.resident._tensors import Array
from ttcpu.resident._x280 import LINE, Cluster, X280Error, dram_offset, uncached


class Region:
    """What `Runtime.region` gives. It is an argument for threads and commands, as a tensor is."""

    def __init__(self, cluster: Cluster, shape: int | Sequence[int], dtype: npt.DTypeLike) -> None:
        self.cluster, self.dtype = cluster.number, np.dtype(dtype)
        self.shape: tuple[int, ...] = np.broadcast_shapes(shape)
        self._bytes = math.prod(self.shape) * self.dtype.itemsize
        if self._bytes == 0 or self.dtype.hasobject:
            raise UsageError(f"a region cannot have the shape {self.shape} and the type {self.dtype}")
        try:
            header = uncached(cluster.allocate(LINE + self._bytes))
        except X280Error:
            raise UsageError(
                f"cluster {self.cluster} has no room for {self._bytes} bytes; raise thread_memory"
            ) from None
        self._cluster, self._address = cluster, header + LINE
        self._word: int = dram_offset(self._address) + RT.MOST_BANKS * cluster.number + cluster.bank
        self._store(header, struct.pack("<I", round_up(self._bytes, LINE)))

    def _read(self) -> Array:
        return np.frombuffer(self._cluster.read(self._address, self._bytes), self.dtype).reshape(self.shape).copy()

    def _write(self, values: npt.ArrayLike) -> None:
        array = np.asarray(values)
        if array.shape != self.shape:
            raise UsageError(f"the region's shape is {self.shape}, but the array's is {array.shape}")
        self._store(self._address, array.astype(self.dtype).tobytes())

    def _store(self, address: int, data: bytes) -> None:
        self._cluster.write(address, data)
        self._cluster.read32(address)  # so that it has landed
