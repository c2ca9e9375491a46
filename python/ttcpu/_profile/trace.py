"""trace.pftrace, for Perfetto: a track of launches for each chip, and a track for each processor."""

import bisect
import functools
import os
from collections.abc import Mapping
from typing import Any

from perfetto.protos.perfetto.trace.perfetto_trace_pb2 import TrackDescriptor, TrackEvent
from perfetto.trace_builder.proto_builder import TraceProtoBuilder

from ttcpu._profile.bounds import nanoseconds
from ttcpu._profile.collection import Collection, Row
from ttcpu._profile.records import Chip
from ttcpu._profile.tables import CAUSES, Processor
from ttcpu._profile.words import WAITS
from ttcpu._profile.zones import zone_names

SEQUENCE = 1

Slice = tuple[int, int, str, str]  # start, end, name, category


def trace(collection: Collection, chip: Chip) -> bytes:
    writer = _Writer(chip)
    timeline = collection.timeline
    shown = {
        (launch.chip, launch.start): "all" if n < timeline.in_full else "waits and zones of the last to end"
        for n, launch in enumerate(timeline.launches)
    }
    lanes: dict[int, list[int]] = {}
    for row in collection.in_order():
        lane = _free_lane(lanes.setdefault(row.chip, []), row)
        track = writer.track(f"Launches {lane + 1}" if lane else "Launches", writer.chip_track(row.chip), lane - 1000)
        notes: dict[str, str | int] = {"call": str(row.operation.origin), "estimated bound": row.bound}
        notes["cores"] = row.cores
        notes["cores shown"] = shown.get((row.chip, row.start), "none, to keep the trace small")
        writer.begin(track, row.start, row.operation.description.code, "launch", notes)
        writer.end(track, row.end)
    names_of = functools.cache(lambda elf: collection.zones.get(elf) or zone_names(elf))
    for launch in timeline.launches:
        for processor in launch.tables.each_processor():
            (x, y), (source, elf) = processor.core, launch.kernels[processor.kernel]
            core = writer.track(f"Core ({x},{y})", writer.chip_track(launch.chip), y * 100 + x)
            slices = slices_of(
                processor, os.path.basename(source) or "kernel", names_of(elf) if processor.zones else {}
            )
            writer.nest(writer.track(processor.name, core), slices)
    return writer.serialize()


def _free_lane(ends: list[int], row: Row) -> int:
    """Launches on different sub-devices overlap, and slices of one track may not."""
    lane = next((lane for lane, end in enumerate(ends) if end <= row.start), len(ends))
    ends[lane : lane + 1] = [row.end]
    return lane


def slices_of(processor: Processor, kernel: str, zones: Mapping[int, str]) -> list[Slice]:
    """Each after those that hold it. A wait is cut where a zone starts or ends, so that all nest."""
    slices = [(processor.start, processor.end, kernel, "kernel")]
    slices += [(start, end, zones.get(mark, f"zone {mark:#x}"), "zone") for start, end, mark in processor.zones]
    cuts = sorted({time for start, end, _ in processor.zones for time in (start, end)})
    for start, end, cause in processor.spans:
        times = [start, *cuts[bisect.bisect_right(cuts, start) : bisect.bisect_left(cuts, end)], end]
        slices += [(times[n], times[n + 1], WAITS[CAUSES[cause]], "wait") for n in range(len(times) - 1)]
    return sorted(slices, key=lambda each: (each[0], -each[1]))


class _Writer:
    def __init__(self, chip: Chip) -> None:
        self._chip = chip
        self._builder = TraceProtoBuilder()
        self._tracks: dict[tuple[int, str], int] = {}

    def serialize(self) -> bytes:
        return bytes(self._builder.serialize())

    def chip_track(self, chip: int) -> int:
        return self.track(f"Chip {chip:02} (estimated)", 0)

    def track(self, name: str, parent: int, rank: int | None = None) -> int:
        """Tracks with no rank go by their names."""
        if (parent, name) not in self._tracks:
            track = self._builder.add_packet().track_descriptor
            track.uuid = self._tracks[parent, name] = len(self._tracks) + 1
            track.name = name
            track.child_ordering = TrackDescriptor.LEXICOGRAPHIC if parent else TrackDescriptor.EXPLICIT
            if parent:
                track.parent_uuid = parent
            if rank is not None:
                track.sibling_order_rank = rank
        return self._tracks[parent, name]

    def nest(self, track: int, slices: list[Slice]) -> None:
        ends: list[int] = []
        for start, end, name, category in slices:
            while ends and ends[-1] <= start:
                self.end(track, ends.pop())
            self.begin(track, start, name, category, {})
            ends.append(min(end, ends[-1]) if ends else end)
        while ends:
            self.end(track, ends.pop())

    def begin(self, track: int, cycle: int, name: str, category: str, notes: Mapping[str, str | int]) -> None:
        event = self._event(track, cycle, TrackEvent.TYPE_SLICE_BEGIN)
        event.name = name
        event.categories.append(category)
        for key, value in notes.items():
            event.debug_annotations.add(name=key, **{"int_value" if isinstance(value, int) else "string_value": value})

    def end(self, track: int, cycle: int) -> None:
        self._event(track, cycle, TrackEvent.TYPE_SLICE_END)

    def _event(self, track: int, cycle: int, kind: int) -> Any:
        packet = self._builder.add_packet()
        packet.timestamp = round(nanoseconds(cycle, self._chip))
        packet.trusted_packet_sequence_id = SEQUENCE
        event = packet.track_event
        event.type, event.track_uuid = kind, track
        return event
