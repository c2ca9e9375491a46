"""Chips and the Ethernet links between them, and the text in which the library is told of them."""

from collections.abc import Iterable
from typing import NamedTuple

WIRING_VERSION = 1
MAX_CHIPS = 32  # as many as UMD gives host memory to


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


class Port(NamedTuple):
    chip: int
    channel: int  # counts the chip's working Ethernet tiles, as TT-Metal does


class Link(NamedTuple):
    one: Port
    other: Port


class Cluster(NamedTuple):
    """Chips are in the order of TT-Metal's ids. The first `on_pcie` face the host; the rest are behind Ethernet."""

    dies: tuple[Die, ...]
    on_pcie: int
    links: tuple[Link, ...]

    def peers(self) -> dict[Port, Port]:
        """For each end of a link, the other."""
        return {near: far for one, other in self.links for near, far in ((one, other), (other, one))}


def cable(one: int, ones_channels: Iterable[int], other: int, others_channels: Iterable[int]) -> list[Link]:
    return [Link(Port(one, a), Port(other, b)) for a, b in zip(ones_channels, others_channels, strict=True)]


def wiring(chip: Chip, cluster: Cluster, down: tuple[Port, ...]) -> str:
    """As src/chips/wiring.h describes it."""
    records = [(WIRING_VERSION, chip.device_id, cluster.on_pcie, len(cluster.dies), len(cluster.links))]
    dies = [_die_record(die) for die in cluster.dies]
    links = [(*one, *other, int(one not in down and other not in down)) for one, other in cluster.links]
    return "".join(",".join(map(str, record)) + ";" for record in (*records, *dies, *links))


def _die_record(die: Die) -> tuple[int, ...]:
    x, y, rack, shelf = die.address
    lines = sum(1 << line for line in die.disabled_lines)
    address = int.from_bytes(bytes((rack, shelf, x, y)), "little")
    return die.board, lines, die.disabled_ethernet, die.disabled_dram, die.place_on_board, address, die.bus


def has_remote_chips(text: str) -> bool:
    """Of a wiring."""
    _, _, on_pcie, chips, _ = text.split(",", 4)
    return on_pcie != chips
