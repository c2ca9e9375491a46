"""The launches whose processors the trace shows. One launch can have tens of thousands of waits."""

import dataclasses
from typing import NamedTuple

from ttcpu._profile.records import Launch
from ttcpu._profile.tables import Tables

SLICES_IN_FULL = 150_000
SLICES_IN_ALL = 300_000


class Shown(NamedTuple):
    chip: int
    start: int
    kernels: list[tuple[str, str]]  # source and ELF file
    tables: Tables


class Timeline:
    """Launches are kept in full at first. Then only each operation's first is, with one core's waits and zones."""

    def __init__(self) -> None:
        self.launches: list[Shown] = []
        self.in_full = 0  # how many of them
        self._slices = 0

    def take_launches_of(self, other: "Timeline") -> None:
        self.launches[self.in_full : self.in_full] = other.launches[: other.in_full]
        self.launches += other.launches[other.in_full :]
        self.in_full += other.in_full

    def add(self, launch: Launch, tables: Tables, is_new: bool) -> None:
        if self._slices < SLICES_IN_FULL:
            self.in_full += 1
        elif is_new and self._slices < SLICES_IN_ALL:
            cores = tables.processors["core"]
            is_kept = cores == cores[tables.processors["end"].argmax()]
            spans, zones = (rows[is_kept[rows["processor"]]] for rows in (tables.spans, tables.zones))
            tables = dataclasses.replace(tables, spans=spans, zones=zones)
        else:
            return
        self._slices += len(tables.processors) + len(tables.spans) + len(tables.zones)
        kernels = [(kernel["source"], kernel["elf"]) for kernel in launch["kernels"]]
        # A copy, which lacks what the tables have cached.
        self.launches.append(Shown(launch["chip"], launch["start"], kernels, dataclasses.replace(tables)))
