"""Which Ethernet links are down."""

import re

from ttcpu._base.errors import UsageError
from ttcpu._cards.catalogue import Card
from ttcpu._cards.cluster import Cluster, Port


def parse_link_down(text: str, card: Card) -> tuple[Port, ...]:
    """One end of each link named. `0-1` is every link between two chips, and `0:8` the one at a chip's channel."""
    try:
        if not card.cluster.links:
            raise ValueError(f"{card.name} has no links")
        items = re.split(r"\s*,\s*|\s+", re.sub(r"\s*([-:])\s*", r"\1", text.strip()))
        return tuple(sorted({port for item in items for port in _ports(item, card.cluster)}))
    except ValueError as cause:
        raise UsageError(f"bad --link-down (TTCPU_LINK_DOWN) {text!r}: {cause}") from None


def _ports(item: str, cluster: Cluster) -> list[Port]:
    if not (match := re.fullmatch(r"([0-9]{1,9})([-:])([0-9]{1,9})", item)):
        raise ValueError(f"{item!r} is neither CHIP-CHIP, as in 0-1, nor CHIP:CHANNEL, as in 0:8")
    chip, second = int(match[1]), int(match[3])
    if chip >= len(cluster.dies):
        raise ValueError(f"there is no chip {chip}; the chips are 0 to {len(cluster.dies) - 1}")
    peers = {near: far for near, far in cluster.peers().items() if near.chip == chip}
    if match[2] == ":":
        found, missing = [port for port in peers if port.channel == second], f"at channel {second}"
    else:
        found, missing = [port for port, far in peers.items() if far.chip == second], f"to chip {second}"
    if not found:
        known = ", ".join(f"{chip}:{near.channel} to chip {far.chip}" for near, far in sorted(peers.items()))
        raise ValueError(f"chip {chip} has no link {missing}; it has {known or 'none'}")
    return found
