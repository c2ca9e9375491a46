"""report.html: one file, which holds its figures as JSON and the script that draws them."""

import base64
import hashlib
import json
import string
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ttcpu._base.paths import short_name
from ttcpu._base.version import __version__
from ttcpu._bridge.attribution import Origin
from ttcpu._profile.analysis import Analysis
from ttcpu._profile.bounds import bound_of, dram_share, flops_share, loads, nanoseconds, per_nanosecond, share
from ttcpu._profile.collection import Operation, slowest_of
from ttcpu._profile.lines import Kernel, Line, is_users, kernels_of, places_in
from ttcpu._profile.memory_figures import memory_figures
from ttcpu._profile.records import Chip
from ttcpu._profile.totals import PHASES, Totals
from ttcpu._profile.words import WAITS
from ttcpu._reports.sources import line_of, source_at

ASSETS = Path(__file__).with_name("assets")
SCRIPTS = ("parts.js", "maps.js", "charts.js", "operation.js", "memory.js", "host_time.js", "report.js")
MOST_OPERATIONS = 100
MOST_LINES = 12
MOST_KERNELS = 15
CORE_STATES = ("active", "matrix", "vector", "unpack", "pack")

Json = dict[str, Any]


def page(analysis: Analysis) -> bytes:
    script = "".join((ASSETS / name).read_text("utf-8") for name in SCRIPTS)
    text = string.Template((ASSETS / "report.html").read_text("utf-8")).substitute(
        style=(ASSETS / "report.css").read_text("utf-8"),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        # Without `<`, no name can end the element that holds it.
        figures=json.dumps(figures(analysis), separators=(",", ":")).replace("<", "\\u003c"),
    )
    return text.encode()


def host_script(analysis: Analysis) -> bytes:
    """The host's times are measured. They stand in a file of their own, so that the page is the same in every run."""
    card: Counter[Origin] = Counter()
    for operation in analysis.operations:
        card[operation.origin] += operation.slowest().cycles + operation.slowest().dispatch
    lines = [
        {
            "call": str(each.origin),
            "calls": each.calls,
            "ttnnNs": round(each.ttnn_ns),
            "pythonNs": round(each.python_ns),
            "cardNs": round(analysis.ns(card[each.origin])),
            "isFirst": each.is_first,
        }
        for each in analysis.host
    ]
    return f"var hostTimes = {json.dumps(lines, indent=0)};\n".encode()


def figures(analysis: Analysis) -> Json:
    collection, chip, operations = analysis.collection, analysis.chip, analysis.operations
    shown = operations[:MOST_OPERATIONS]
    places = places_in(shown, collection.places)
    bounds: Counter[str] = Counter()
    calls: Counter[str] = Counter()
    for operation in operations:
        totals = operation.slowest()
        bounds[bound_of(totals).name] += totals.cycles + totals.dispatch
        calls[operation.origin.place] += totals.cycles + totals.dispatch
    return {
        "version": 2,
        "ttcpu": __version__,
        "program": collection.program,
        "chip": chip,
        "phases": PHASES,
        "waits": WAITS,
        "coreStates": CORE_STATES,
        "launches": len(collection.rows),
        "traced": collection.timeline.in_full,
        "operationCount": len(operations),
        "bounds": [(name, nanoseconds(cycles, chip)) for name, cycles in bounds.most_common()],
        "calls": [_call(place, nanoseconds(cycles, chip)) for place, cycles in calls.most_common(MOST_OPERATIONS)],
        "whole": _view(analysis.chips, kernels_of((each.addresses for each in shown), places), chip)
        | {"range": analysis.range_on(analysis.busiest_chip)},
        "operations": [
            _operation(analysis, each) | _view(each.chips, kernels_of([each.addresses], places), chip) for each in shown
        ],
        "memory": memory_figures(analysis),
    }


def _call(place: str, time: float) -> Json:
    file, _, number = place.rpartition(":")
    return {"place": place, "ns": time, "text": line_of(file, int(number)) if number.isdecimal() else ""}


def _operation(analysis: Analysis, operation: Operation) -> Json:
    description = operation.description
    return {
        "code": description.code,
        "call": operation.call,
        "module": operation.origin.label,
        "fidelity": operation.fidelity,
        "attributes": description.attributes,
        "shapes": ["x".join(map(str, tensor.shape)) for tensor in description.inputs],
        "inputs": list(map(str, description.inputs)),
        "outputs": list(map(str, description.outputs)),
        "range": analysis.range_of(operation.slowest()),
        "advice": [
            {
                "rule": piece.rule,
                "place": piece.place,
                "source": line_of(piece.file, piece.line)[:200],
                "text": piece.text,
                "ns": analysis.ns(piece.largest),
                "share": analysis.gain_share(operation, piece),
            }
            for piece in analysis.advice(operation)
        ],
    }


def _view(chips: Mapping[int, Totals], kernels: list[Kernel], chip: Chip) -> Json:
    numbers, slowest = sorted(chips), slowest_of(chips)
    return {
        "chips": [{"id": number, **_chip(chips[number], chip)} for number in numbers],
        "slowest": next(index for index, number in enumerate(numbers) if chips[number] is slowest),
        "kernels": [_kernel(kernel, chip) for kernel in kernels[:MOST_KERNELS] if kernel.cycles()],
    }


def _chip(totals: Totals, chip: Chip) -> Json:
    def of_time(cycles: int) -> float:
        return round(share(cycles, totals.cycles), 4)

    processors = totals.processor_cycles()
    longest = max(processors.values(), default=0)
    return {
        "launches": totals.launches,
        "kernelNs": nanoseconds(totals.cycles, chip),
        "dispatchNs": nanoseconds(totals.dispatch, chip),
        **bound_of(totals)._asdict(),
        "loads": loads(totals),
        "teraflops": per_nanosecond(totals.flops, totals, chip) / 1000,
        "flopsShare": flops_share(totals, chip),
        "dramRate": per_nanosecond(totals.dram_bytes, totals, chip),
        "dramShare": dram_share(totals, chip),
        "ethernetRate": per_nanosecond(totals.ethernet_bytes, totals, chip),
        "workers": len(totals.logical),
        "cores": [
            (x, y, logical, [of_time(cycles[state]) for state in CORE_STATES])
            for x, y, logical, cycles in totals.each_core()
        ],
        "links": [(*link, of_time(busy)) for *link, busy in totals.each_link() if busy],
        "processors": {
            name: {state: round(share(totals.processors[name, state], longest), 4) for state in ("running", *WAITS)}
            for name in sorted(processors)
        },
        "buffers": [
            (index, pages, *(share(totals.buffers[index, pages, state], longest) for state in ("empty", "full")))
            for index, pages in sorted({key[:2] for key in totals.buffers})
        ],
    }


def _kernel(kernel: Kernel, chip: Chip) -> Json:
    whole, shown = kernel.cycles(), kernel.lines[:MOST_LINES]
    return {
        "source": short_name(source_at(kernel.source).name) if kernel.source.startswith("/") else kernel.source,
        "processor": kernel.processor,
        "isUsers": is_users(kernel.source),
        "ns": nanoseconds(whole, chip),
        "lines": [_line(line, whole) for line in shown if line.running + line.waiting],
    }


def _line(line: Line, whole: int) -> Json:
    frame = line.frame
    return {
        "file": short_name(frame.source.name) if frame else "",
        "line": frame.line if frame else 0,
        "function": frame.function if frame else "",
        "text": line_of(frame.source.path, frame.line)[:200] if frame else "",
        "running": round(line.running / whole, 4),
        "waiting": round(line.waiting / whole, 4),
    }
