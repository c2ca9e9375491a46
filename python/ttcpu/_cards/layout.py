"""Finds how linked chips lie in a grid, with each host's as an equal block, as a mesh graph must say."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import product
from typing import NamedTuple

from ttcpu._cards.cluster import Cluster

Shape = tuple[int, int]  # rows and columns
MOST_STEPS = 50_000  # of the search for one shape; two Galaxies need a few thousand


class Layout(NamedTuple):
    shape: Shape
    hosts: Shape
    host_order: tuple[int, ...]  # row by row
    rings: tuple[bool, bool]  # whether each dimension's ends are linked
    links_a_side: int  # the fewest


def find_layout(cluster: Cluster, chips: Sequence[int]) -> Layout | None:
    """The squarest grid of these chips. None if they form none."""
    links: dict[int, Counter[int]] = {chip: Counter() for chip in chips}
    for near, far in cluster.peers().items():
        if near.chip in links and far.chip in links:
            links[near.chip][far.chip] += 1
    host_of = {chip: cluster.dies[chip].host for chip in chips}
    for shape, hosts in product(_shapes(len(chips)), _shapes(len(set(host_of.values())), upright=False)):
        if shape[0] % hosts[0] == 0 and shape[1] % hosts[1] == 0:
            found = list(_Search(links, host_of, shape, hosts).layouts())
            if found:
                return max(found, key=lambda layout: (sum(layout.rings), layout.links_a_side))
    return None


def _shapes(count: int, *, upright: bool = True) -> list[Shape]:
    """The squarest first. An upright one has no more columns than rows."""
    shapes = [(rows, count // rows) for rows in range(1, count + 1) if count % rows == 0]
    return sorted((shape for shape in shapes if not upright or shape[0] >= shape[1]), key=max)


class _Search:
    """Fills the grid row by row, each cell with a neighbour of the cells before it."""

    def __init__(self, links: dict[int, Counter[int]], host_of: dict[int, int], shape: Shape, hosts: Shape) -> None:
        self.links, self.host_of, self.shape, self.hosts = links, host_of, shape, hosts
        self.block = (shape[0] // hosts[0], shape[1] // hosts[1])
        self.placed: list[int] = []
        self.steps = 0

    def layouts(self) -> Iterator[Layout]:
        if len(self.placed) == len(self.links):
            yield self._layout()
            return
        for chip in self._candidates():
            self.steps += 1
            if self.steps > MOST_STEPS:
                return
            self.placed.append(chip)
            yield from self.layouts()
            self.placed.pop()

    def _at(self, row: int, column: int) -> int:
        return self.placed[row * self.shape[1] + column]

    def _candidates(self) -> list[int]:
        row, column = divmod(len(self.placed), self.shape[1])
        before = [self._at(*cell) for cell in ((row - 1, column), (row, column - 1)) if min(cell) >= 0]
        near = self.links[before[0]] if before else self.links
        chips = sorted(chip for chip in near if chip not in self.placed and all(self.links[b][chip] for b in before))
        corner = (row - row % self.block[0], column - column % self.block[1])
        if corner != (row, column):
            return [chip for chip in chips if self.host_of[chip] == self.host_of[self._at(*corner)]]
        seen = {self.host_of[chip] for chip in self.placed}
        return [chip for chip in chips if self.host_of[chip] not in seen]

    def _layout(self) -> Layout:
        rows, columns = self.shape
        cells = list(product(range(rows), range(columns)))
        down = {(r, c): self.links[self._at(r, c)][self._at((r + 1) % rows, c)] for r, c in cells}
        right = {(r, c): self.links[self._at(r, c)][self._at(r, (c + 1) % columns)] for r, c in cells}
        rings = (rows > 2 and all(down.values()), columns > 2 and all(right.values()))
        sides = [count for (r, _), count in down.items() if rings[0] or r + 1 < rows]
        sides += [count for (_, c), count in right.items() if rings[1] or c + 1 < columns]
        corners = product(range(0, rows, self.block[0]), range(0, columns, self.block[1]))
        order = tuple(self.host_of[self._at(*corner)] for corner in corners)
        return Layout(self.shape, self.hosts, order, rings, min(sides, default=1))
