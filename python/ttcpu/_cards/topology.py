"""`ttcpu cards`: each card's chips, and how they are joined."""

import textwrap
from collections import Counter

from ttcpu._cards.catalogue import DEFAULT_CARD, Card
from ttcpu._cards.cluster import Cluster


def summary(card: Card) -> str:
    columns, rows = card.grid
    default = " (default)" if card is DEFAULT_CARD else ""
    return f"{card.name:22} {card.chip.name:10} {columns}x{rows} Tensix cores, {card.description}{default}"


def topology(card: Card) -> str:
    """A line for each chip: its neighbours, each with the channels that lead there."""
    if len(card.cluster.dies) == 1:
        return ""
    cluster, text = card.cluster, ""
    for host in range(cluster.hosts):
        text += _host(cluster, host) if cluster.hosts > 1 else ""
        text += textwrap.indent("".join(_chip(cluster, chip) for chip in cluster.chips_of(host)), "    ")
    return text


def _host(cluster: Cluster, host: int) -> str:
    ends = ((cluster.dies[near.chip].host, cluster.dies[far.chip].host) for near, far in cluster.peers().items())
    counts = Counter(far for near, far in ends if near == host != far)
    links = (f"{count} link{'s' * (count > 1)} to host {far}" for far, count in sorted(counts.items()))
    return f"  host {host}: {', '.join(links) or 'no link to another'}\n"


def _chip(cluster: Cluster, chip: int) -> str:
    def name(peer: int) -> str:
        host = cluster.dies[peer].host
        return str(peer) if host == cluster.dies[chip].host else f"{peer} of host {host}"

    channels: dict[int, list[int]] = {}
    for near, far in sorted(cluster.peers().items()):
        if near.chip == chip:
            channels.setdefault(far.chip, []).append(near.channel)
    links = (f"{name(peer)} by {','.join(map(str, ports))}" for peer, ports in sorted(channels.items()))
    way = "PCIe" if chip < cluster.on_pcie else "remote"
    return f"chip {chip:<2} {way:6} to {'; '.join(links) or 'no other'}\n"
