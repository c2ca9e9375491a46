"""Chips and the Ethernet links between them."""

from collections.abc import Iterable
from typing import NamedTuple

MAX_CHIPS = 32  # of a host: as many as UMD gives host memory to
MAX_CHIPS_IN_ALL = 256


class Chip(NamedTuple):
    name: str
    descriptor: str  # a file in the ttnn wheel's tt_metal/soc_descriptors
    harvest_unit: str  # the factory disables whole lines of Tensix cores
    tensix_lines: tuple[range, ...]  # those lines, in NoC 0 coordinates
    full_grid: tuple[int, int]  # Tensix columns and rows
    device_id: int
    ethernet_tiles: int
    dram_banks: int


BLACKHOLE = Chip(
    "Blackhole", "blackhole_140_arch.yaml", "column", (range(1, 8), range(10, 17)), (14, 10), 0xB140, 14, 8
)
WORMHOLE = Chip("Wormhole", "wormhole_b0_80_arch.yaml", "row", (range(1, 6), range(7, 12)), (8, 10), 0x401E, 16, 6)

BOARD_TYPE_SHIFT = 36  # in a board's id


class Die(NamedTuple):
    """One chip of a machine."""

    board: int
    disabled_lines: tuple[int, ...]
    disabled_ethernet: int = 0  # a bit for each tile
    disabled_dram: int = 0  # a bit for each bank
    place_on_board: int = 0
    address: tuple[int, int, int, int] = (0, 0, 0, 0)  # by which Wormhole's firmware routes: X, Y, rack, shelf
    bus: int = 0  # a Galaxy's chips each have a PCI bus, which tells their tray; all others share bus 0
    host: int = 0


class Port(NamedTuple):
    chip: int
    channel: int  # counts the chip's working Ethernet tiles, as TT-Metal does


class Link(NamedTuple):
    one: Port
    other: Port


class Cluster(NamedTuple):
    """A host's chips are in the order of TT-Metal's ids.

    The first `on_pcie` face their host, and the rest are behind Ethernet.
    """

    dies: tuple[Die, ...]
    on_pcie: int
    links: tuple[Link, ...]

    @property
    def hosts(self) -> int:
        return 1 + max(die.host for die in self.dies)

    def chips_of(self, host: int) -> list[int]:
        return [chip for chip, die in enumerate(self.dies) if die.host == host]

    def peers(self) -> dict[Port, Port]:
        """For each end of a link, the other."""
        return {near: far for one, other in self.links for near, far in ((one, other), (other, one))}


def cable(one: int, ones_channels: Iterable[int], other: int, others_channels: Iterable[int]) -> list[Link]:
    return [Link(Port(one, a), Port(other, b)) for a, b in zip(ones_channels, others_channels, strict=True)]
