"""`ttcpu cards`: each card's chips, and how they are joined."""

import textwrap

from ttcpu._cards.catalogue import DEFAULT_CARD, Card


def summary(card: Card) -> str:
    columns, rows = card.grid
    default = " (default)" if card is DEFAULT_CARD else ""
    return f"{card.name:16} {card.chip.name:10} {columns}x{rows} Tensix cores, {card.description}{default}"


def topology(card: Card) -> str:
    """A line for each chip: its neighbours, each with the channels that lead there."""
    if len(card.cluster.dies) == 1:
        return ""
    lines = []
    for chip in range(len(card.cluster.dies)):
        channels: dict[int, list[int]] = {}
        for near, far in sorted(card.cluster.peers().items()):
            if near.chip == chip:
                channels.setdefault(far.chip, []).append(near.channel)
        links = (f"{peer} by {','.join(map(str, ports))}" for peer, ports in sorted(channels.items()))
        host = "PCIe" if chip < card.cluster.on_pcie else "remote"
        lines.append(f"chip {chip:<2} {host:6} to {'; '.join(links) or 'no other'}\n")
    return textwrap.indent("".join(lines), "    ")
