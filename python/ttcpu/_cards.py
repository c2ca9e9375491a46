"""The cards that the library can be."""

from typing import NamedTuple

from ttcpu._errors import UsageError


class Card(NamedTuple):
    name: str
    chip: str
    descriptor: str  # a file in the ttnn wheel's tt_metal/soc_descriptors
    grid: tuple[int, int]  # Tensix columns and rows, as the card is sold
    description: str


CARDS = (Card("p150", "Blackhole", "blackhole_140_arch.yaml", (12, 10), "one chip, 32 GiB of DRAM"),)
DEFAULT_CARD = CARDS[0]


def find_card(name: str) -> Card:
    for card in CARDS:
        if card.name == str(name).lower():
            return card
    raise UsageError(f"unknown card {name!r}; the cards are: {', '.join(card.name for card in CARDS)}")
