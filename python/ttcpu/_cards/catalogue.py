"""The cards that the library can be."""

import os
from pathlib import Path
from typing import NamedTuple

from ttcpu._base.errors import UsageError
from ttcpu._base.paths import absolute
from ttcpu._cards import products
from ttcpu._cards.cluster import BLACKHOLE, WORMHOLE, Chip, Cluster


class Card(NamedTuple):
    name: str  # for cluster descriptors, their paths
    chip: Chip
    cluster: Cluster
    description: str

    @property
    def grid(self) -> tuple[int, int]:
        """Tensix columns and rows."""
        columns, rows = self.chip.full_grid
        disabled = max(len(die.disabled_lines) for die in self.cluster.dies)
        return (columns - disabled, rows) if self.chip.harvest_unit == "column" else (columns, rows - disabled)


CARDS = (
    Card("p150", BLACKHOLE, products.p150(), "one chip, 32 GiB of DRAM"),
    Card("p100", BLACKHOLE, products.p100(), "one chip, 28 GiB of DRAM, no Ethernet"),
    Card("n150", WORMHOLE, products.n150(), "one chip, 12 GiB of DRAM"),
    Card("p300", BLACKHOLE, products.p300(), "2 chips in a line, 2 links"),
    Card("quietbox", BLACKHOLE, products.quietbox(), "4 chips in a 2x2 mesh, 4 links a side"),
    Card("galaxy", BLACKHOLE, products.galaxy(), "32 chips in a 4x8 torus, 2 links a side"),
    Card("n300", WORMHOLE, products.n300(), "2 chips in a line, 2 links; 1 on PCIe"),
    Card("loudbox", WORMHOLE, products.loudbox(), "8 chips in a 2x4 mesh, 2 links a side; 4 on PCIe"),
    Card("galaxy-wormhole", WORMHOLE, products.galaxy_wormhole(), "32 chips in a 4x8 torus, 4 links a side"),
)
DEFAULT_CARD = CARDS[0]
PAIRS = (
    Card("split-quietbox", BLACKHOLE, products.split_quietbox(), "2 hosts of 2 chips in a 2x2 mesh, 4 links a side"),
    Card(
        "dual-loudbox-blackhole",
        BLACKHOLE,
        products.dual_loudbox_blackhole(),
        "2 hosts of 8 chips in a 4x4 mesh, 2 links a side",
    ),
    Card(
        "dual-galaxy",
        BLACKHOLE,
        products.two_galaxies(products.galaxy(), products.GALAXY_SIDES.north),
        "2 hosts of 32 chips in an 8x8 torus, 2 links a side",
    ),
    Card(
        "dual-galaxy-16x4",
        BLACKHOLE,
        products.two_galaxies(products.galaxy(), products.GALAXY_SIDES.west),
        "2 hosts of 32 chips in a 16x4 torus, 2 links a side",
    ),
    Card(
        "dual-galaxy-wormhole",
        WORMHOLE,
        products.two_galaxies(products.galaxy_wormhole(), products.WORMHOLE_GALAXY_SIDES.north),
        "2 hosts of 32 chips in an 8x8 torus, 4 links a side",
    ),
)


def find_card(name: str) -> Card:
    """By its name, or else from a cluster descriptor, or from one for each host with commas between."""
    for card in CARDS + PAIRS:
        if card.name == name.strip().lower().replace("_", "-"):
            return card
    path = absolute(name)
    if "," in name and not os.path.isfile(path):
        return _several_hosts([part.strip() for part in name.split(",")])
    if not os.path.isfile(path):
        if os.sep in name or Path(name).suffix.lower() in (".yaml", ".yml"):
            raise UsageError(f"no such cluster descriptor: {name} is not a file")
        names = ", ".join(card.name for card in CARDS + PAIRS)
        raise UsageError(f"unknown card {name!r}; the cards are: {names}; or give a cluster descriptor's path")
    from ttcpu._cards.descriptor import read_descriptor  # YAML is slow to import

    chip, cluster, *_ = read_descriptor(path)
    chips = len(cluster.dies)
    description = "one chip" if chips == 1 else f"{chips} chips, {len(cluster.links)} links; {cluster.on_pcie} on PCIe"
    return Card(str(path), chip, cluster, description)


def _several_hosts(names: list[str]) -> Card:
    from ttcpu._cards.joining import join_descriptors

    paths = [absolute(name) for name in names]
    for name, path in zip(names, paths, strict=True):
        if not os.path.isfile(path):
            raise UsageError(f"no such cluster descriptor: {name!r} is not a file; give one for each host")
    chip, cluster = join_descriptors(paths)
    description = f"{cluster.hosts} hosts with {len(cluster.dies)} chips, {len(cluster.links)} links"
    return Card(",".join(map(str, paths)), chip, cluster, description)
