"""Which rank of tt-run holds which chips."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from ttcpu._base.errors import UsageError
from ttcpu._cards.catalogue import Card
from ttcpu._cards.cluster import Cluster, Link

NOBODY = -1


class Share(NamedTuple):
    rank: int
    holders: tuple[int, ...]  # the rank of each chip of the card

    @staticmethod
    def whole(cluster: Cluster) -> "Share":
        return Share(0, (0,) * len(cluster.dies))

    @property
    def ranks(self) -> int:
        return 1 + max(self.holders)

    def chips(self) -> list[int]:
        return [chip for chip, holder in enumerate(self.holders) if holder == self.rank]

    def links(self, cluster: Cluster) -> list[Link]:
        """Those of this rank's chips. One to a chip that nobody holds is left unplugged."""
        holders = ((link, [self.holders[port.chip] for port in link]) for link in cluster.links)
        return [link for link, ends in holders if self.rank in ends and NOBODY not in ends]

    def as_text(self) -> str:
        return " ".join(map(str, (self.rank, *self.holders)))


def parse_share(text: str | None, card: Card) -> Share | None:
    if text is None:
        return None
    numbers = [int(word) for word in text.split()] if re.fullmatch(r"[0-9]+( -?[0-9]+)+", text) else []
    if len(numbers) != 1 + len(card.cluster.dies) or numbers[0] not in numbers[1:]:
        raise UsageError(f"a rank of tt-run keeps the card that it was started with, and cannot change to {card.name}")
    return Share(numbers[0], tuple(numbers[1:]))


def share_out(card: Card, visible: Sequence[str | None]) -> tuple[int, ...]:
    """The holders, from each rank's TT_VISIBLE_DEVICES. A rank with none has a whole host.

    Ranks fill the hosts in order: one goes on to the next host if a device that it names is taken.
    """
    cluster, host = card.cluster, 0
    holders = [NOBODY] * len(cluster.dies)
    for rank, devices in enumerate(visible):
        chips = _visible_chips(cluster, host, rank, devices)
        if any(holders[chip] != NOBODY for chip in chips):
            host += 1
            if host == cluster.hosts:
                raise UsageError(
                    f"{card.name} has {host} host{'s' * (host > 1)}, and no chips are left for rank {rank}. Choose a "
                    "card with more hosts, or share out a host's chips with TT_VISIBLE_DEVICES in the bindings"
                )
            chips = _visible_chips(cluster, host, rank, devices)
        for chip in chips:
            holders[chip] = rank
    return tuple(holders)


def _visible_chips(cluster: Cluster, host: int, rank: int, devices: str | None) -> list[int]:
    chips = cluster.chips_of(host)
    if devices is None or not devices.strip():
        return chips
    on_pcie = [chip for chip in chips if chip < cluster.on_pcie]
    chosen = set()
    for word in map(str.strip, devices.split(",")):
        if not re.fullmatch("[0-9]{1,9}", word) or int(word) >= len(on_pcie):
            raise UsageError(
                f"rank {rank}'s TT_VISIBLE_DEVICES names {word!r}, but its host's devices are 0 to {len(on_pcie) - 1}"
            )
        chosen.add(on_pcie[int(word)])
    boards = {cluster.dies[chip].board for chip in chosen}
    return [chip for chip in chips if chip in chosen or (chip not in on_pcie and cluster.dies[chip].board in boards)]
