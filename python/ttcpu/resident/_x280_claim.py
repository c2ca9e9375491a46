"""The sole use of a cluster, and of a range of its DRAM bank."""

import weakref
from typing import Any

from ttcpu.resident._x280_boot import TILES, Tile, usable_clusters
from ttcpu.resident._x280_image import X280Error

LOCAL_BANK = 0x3000_0000

_held: "weakref.WeakValueDictionary[tuple[int, int], Claim]" = weakref.WeakValueDictionary()


class UnopenedCard:
    """Stands for the device in a process that opens none, and in which all of DRAM is therefore free."""

    def arch(self) -> Any:
        import ttnn

        return getattr(ttnn.device.Arch, ttnn.get_arch_name().upper())

    def get_device_ids(self) -> list[int]:
        import ttnn

        return list(range(ttnn.get_num_devices()))

    def has_x280(self, chip: int) -> bool:
        return self.arch().name == "BLACKHOLE" and chip in self.get_device_ids()


class Claim:
    def __init__(self, device: Any, number: int, chip: int | None) -> None:
        """Checks that the cluster can be had. `take` takes it."""
        import ttnn

        if device.arch() != ttnn.device.Arch.BLACKHOLE:
            raise X280Error("only Blackhole has X280 cores")
        self.chip: int = device.get_device_ids()[0] if chip is None else chip
        if self.chip not in device.get_device_ids():
            raise X280Error(f"the device has no chip {self.chip}")
        if number not in (usable := usable_clusters(self.chip)):
            raise X280Error(f"chip {self.chip} has no usable X280 cluster {number!r}; it has {usable}")
        if (self.chip, number) in _held:
            raise X280Error(f"X280 cluster {number} of chip {self.chip} is open already")
        self.number, self.tile = number, Tile(self.chip, TILES[number])
        self._device, self._tensor = device, None

    @property
    def is_held(self) -> bool:
        return _held.get((self.chip, self.number)) is self

    def take(self, size: int, alignment: int) -> int:
        """The uncached address of `size` bytes."""
        import ttnn

        start = 0
        if not isinstance(self._device, UnopenedCard):
            # One page in every bank, so that the allocator gives this range of the cluster's bank to nothing else.
            shape = ttnn.Shape([len(ttnn.cluster.get_dram_bank_table(self.chip)), (size + alignment) // 4])
            self._tensor = tensor = ttnn.allocate_tensor_on_device(
                shape, ttnn.uint32, ttnn.ROW_MAJOR_LAYOUT, self._device, ttnn.DRAM_MEMORY_CONFIG
            )
            start = -(-tensor.buffer_address() // alignment) * alignment
        _held[self.chip, self.number] = self
        return LOCAL_BANK + start

    def release(self) -> None:
        del _held[self.chip, self.number]
        if self._tensor is not None:
            self._tensor.deallocate()
            self._tensor = None
