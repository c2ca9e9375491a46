"""Tenstorrent's cards, and how its machines are wired. The channels are those in UMD's descriptors of real ones."""

from collections.abc import Sequence
from itertools import product
from typing import NamedTuple

from ttcpu._cards.cluster import BOARD_TYPE_SHIFT, Cluster, Die, Link, cable

TWO_COLUMNS, TWO_ROWS = (7, 10), (10, 11)
TWO_ETHERNET_TILES = 1 << 5 | 1 << 8  # a Blackhole uses twelve of its fourteen

Pairs = Sequence[tuple[int, int]]


class Sides(NamedTuple):
    """The channels on each side of a chip in a Galaxy's tray."""

    north: range
    south: range
    west: range
    east: range


GALAXY_SIDES = Sides(range(0, 2), range(6, 8), range(2, 4), range(4, 6))
WORMHOLE_GALAXY_SIDES = Sides(range(0, 4), range(12, 16), range(4, 8), range(8, 12))


def board_id(board_type: int, serial: int = 1) -> int:
    return board_type << BOARD_TYPE_SHIFT | serial


def galaxy_bus(chip: int) -> int:
    """Its upper digit tells the tray, and its lower the place there."""
    return 0x40 * (chip // 8) + 1 + chip % 8


def p150() -> Cluster:
    return Cluster((Die(board_id(0x40), TWO_COLUMNS, disabled_ethernet=0x3000),), 1, ())


def p100() -> Cluster:
    return Cluster((Die(board_id(0x43), (6, 11), disabled_ethernet=0x3FFF, disabled_dram=1 << 3),), 1, ())


def n150() -> Cluster:
    return Cluster((Die(board_id(0x18), (11,)),), 1, ())


def p300() -> Cluster:
    dies = (Die(board_id(0x44), TWO_COLUMNS, TWO_ETHERNET_TILES, place_on_board=place) for place in (0, 1))
    return Cluster(tuple(dies), 2, tuple(cable(0, (2, 3), 1, (9, 8))))


def quietbox() -> Cluster:
    """Four p150 in a square. Each side is two cables, of two links each."""
    dies = (Die(board_id(0x41, 1 + n), TWO_COLUMNS, TWO_ETHERNET_TILES) for n in range(4))
    sides = ((0, 2, range(4, 8)), (1, 3, range(4, 8)), (0, 3, range(8, 12)), (1, 2, range(8, 12)))
    return Cluster(tuple(dies), 4, tuple(link for a, b, ports in sides for link in cable(a, ports, b, ports)))


def n300() -> Cluster:
    return _n300_boards([((0, 0), (1, 0))], [])


def loudbox() -> Cluster:
    """Four n300 in a 2x4 mesh, with the chips that face the host in the middle."""
    places = [((1, 0), (0, 0)), ((1, 1), (0, 1)), ((2, 0), (3, 0)), ((2, 1), (3, 1))]
    cables = [(0, 2, (6, 7)), (1, 3, (0, 1)), (0, 1, (14, 15)), (2, 3, (14, 15)), (4, 5, (6, 7)), (6, 7, (6, 7))]
    return _n300_boards(places, [link for a, b, ports in cables for link in cable(a, ports, b, ports)])


def _n300_boards(places: Sequence[Pairs], between: list[Link]) -> Cluster:
    """`places` has, for each board, the X and Y of the chip that faces the host and of the other."""
    count = len(places)
    dies = (
        Die(board_id(0x14, 1 + n), TWO_ROWS, place_on_board=side, address=(*places[n][side], 0, 0))
        for side, n in product((0, 1), range(count))
    )
    on_boards = [link for n in range(count) for link in cable(n, (8, 9), count + n, (0, 1))]
    return Cluster(tuple(dies), count, (*on_boards, *between))


def galaxy() -> Cluster:
    return _trays(Die(board_id(0x47), (10,), TWO_ETHERNET_TILES), GALAXY_SIDES, ((0, 1), (2, 3)), ((0, 3), (1, 2)))


def galaxy_wormhole() -> Cluster:
    return _trays(Die(board_id(0x35), ()), WORMHOLE_GALAXY_SIDES, ((0, 3), (1, 2)), ((0, 2), (1, 3)))


def split_quietbox() -> Cluster:
    """Two hosts, with two of a quietbox's cards each."""
    whole = quietbox()
    dies = [die._replace(host=chip // 2) for chip, die in enumerate(whole.dies)]
    order = (0, 2, 1, 3)  # which are neighbours two by two
    links = (Link(*(port._replace(chip=order[port.chip]) for port in link)) for link in whole.links)
    return Cluster(tuple(dies), whole.on_pcie, tuple(links))


def dual_loudbox_blackhole() -> Cluster:
    """Four squares of p150 in a stack, with each card joined to the one above it. Each host has two squares."""
    dies = (Die(board_id(0x41, 1 + n), TWO_COLUMNS, TWO_ETHERNET_TILES, host=n // 8) for n in range(16))
    links: list[Link] = []
    for first, (a, b) in product(range(0, 16, 4), ((0, 1), (1, 3), (3, 2), (2, 0))):
        links += cable(first + a, (4, 6), first + b, (7, 5))
    for chip in range(12):
        links += cable(chip, (8, 10), chip + 4, (11, 9))
    return Cluster(tuple(dies), 16, tuple(links))


def two_galaxies(one: Cluster, edge: range) -> Cluster:
    """The cables at these channels that close one Galaxy's rings lead to the other's trays instead."""
    chips = len(one.dies)
    dies = (die._replace(board=die.board + host, host=host) for host in (0, 1) for die in one.dies)
    links = []
    for host, (near, far) in product((0, 1), one.links):
        far_host = 1 - host if near.channel in edge and far.channel in edge else host
        links += cable(chips * host + near.chip, [near.channel], chips * far_host + far.chip, [far.channel])
    return Cluster(tuple(dies), 2 * chips, tuple(links))


def _trays(die: Die, ports: Sides, stacked: Pairs, abreast: Pairs) -> Cluster:
    """A 4x8 torus of four trays, each a 2x4 mesh. Neighbouring trays mirror each other, so like edges are joined."""
    north, south, west, east = ports

    def at(tray: int, row: int, column: int) -> int:
        return 8 * tray + 4 * row + column

    links: list[Link] = []
    for tray, row, column in product(range(4), range(2), range(3)):
        links += cable(at(tray, row, column), east, at(tray, row, column + 1), west)
    for tray, column in product(range(4), range(4)):
        links += cable(at(tray, 0, column), south, at(tray, 1, column), north)
    for (a, b), column, (row, edge) in product(stacked, range(4), ((0, north), (1, south))):
        links += cable(at(a, row, column), edge, at(b, row, column), edge)
    for (a, b), row, (column, edge) in product(abreast, range(2), ((0, west), (3, east))):
        links += cable(at(a, row, column), edge, at(b, row, column), edge)
    dies = (die._replace(place_on_board=1 + n % 8, bus=galaxy_bus(n)) for n in range(32))
    return Cluster(tuple(dies), 32, tuple(links))
