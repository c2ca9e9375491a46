"""The cards that the library can be."""

from typing import NamedTuple

from ttcpu._errors import UsageError


class Chip(NamedTuple):
    name: str
    descriptor: str  # a file in the ttnn wheel's tt_metal/soc_descriptors
    harvest_unit: str  # the factory disables whole lines of Tensix cores
    tensix_lines: tuple[range, ...]  # those lines, in NoC 0 coordinates


class Card(NamedTuple):
    name: str
    chip: Chip
    grid: tuple[int, int]  # Tensix columns and rows, as the card is sold
    description: str


BLACKHOLE = Chip("Blackhole", "blackhole_140_arch.yaml", "column", (range(1, 8), range(10, 17)))
WORMHOLE = Chip("Wormhole", "wormhole_b0_80_arch.yaml", "row", (range(1, 6), range(7, 12)))

CARDS = (
    Card("p150", BLACKHOLE, (12, 10), "one chip, 32 GiB of DRAM"),
    Card("p100", BLACKHOLE, (12, 10), "one chip, 28 GiB of DRAM, no Ethernet"),
    Card("n150", WORMHOLE, (8, 9), "one chip, 12 GiB of DRAM"),
)
DEFAULT_CARD = CARDS[0]


def find_card(name: str) -> Card:
    for card in CARDS:
        if card.name == name.strip().lower():
            return card
    raise UsageError(f"unknown card {name!r}; the cards are: {', '.join(card.name for card in CARDS)}")
