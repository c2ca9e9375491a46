"""Which lines of Tensix cores are disabled."""

import re

from ttcpu._base.errors import UsageError
from ttcpu._cards.catalogue import Card

MOST_DISABLED_LINES = 2  # TT-Metal describes no smaller grid


def parse_harvest(text: str, card: Card) -> tuple[int, ...]:
    """From `none`, or numbers such as `3,12`."""
    if text.strip().lower() == "none":
        return ()
    chip = card.chip
    lines: set[int] = set()
    for item in re.split(r"\s*,\s*|\s+", text.strip()):
        if not re.fullmatch(r"[0-9]{1,9}", item) or not any(int(item) in span for span in chip.tensix_lines):
            raise _bad_harvest(text, card, f"{item!r} is not a Tensix {chip.harvest_unit} of {chip.name}")
        if int(item) in lines:
            raise _bad_harvest(text, card, f"{chip.harvest_unit} {item} is named twice")
        lines.add(int(item))
    if len(lines) > MOST_DISABLED_LINES:
        raise _bad_harvest(text, card, f"{len(lines)} {chip.harvest_unit}s are too many")
    return tuple(sorted(lines))


def _bad_harvest(text: str, card: Card, cause: str) -> UsageError:
    spans = " and ".join(f"{span[0]}-{span[-1]}" for span in card.chip.tensix_lines)
    return UsageError(
        f"bad harvest (TTCPU_HARVEST) {text!r}: {cause}. For {card.name}, give 'none', "
        f"or up to {MOST_DISABLED_LINES} of the {card.chip.harvest_unit}s {spans}, with a comma between them"
    )
