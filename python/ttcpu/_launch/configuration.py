"""The one configuration that the library is handed, as JSON. src/host/configuration.cpp reads it.

It notes the variables that it was made from. If one has changed by the time a device opens, as in
`eval "$(ttcpu env)"; TTCPU_CHECK=1 ./program`, the library runs _startup/configure.py for a new one.
"""

import json
import math
import shlex
import sys
from collections.abc import Mapping
from pathlib import Path

from ttcpu._base import variables as v
from ttcpu._base.cache import store_folder
from ttcpu._base.paths import as_utf8
from ttcpu._cards.cluster import Die, Port
from ttcpu._cards.share import Share
from ttcpu._config.settings import Settings
from ttcpu._debug import gdb_command

VERSION = 1
PACKAGE = Path(__file__).parents[1]
SCRIPTS = {"configure": "_startup/configure.py", "report": "_reports/reporter.py", "call_lines": "_debug/call_lines.py"}
MADE_FROM = (
    *(v.CARD, v.HARVEST, v.LINK_DOWN, v.THREADS, v.SIMD, v.CLOCK, v.RISCV, v.CHECK_ALL, v.COVERAGE, v.SHARE),
    *(v.CHECK, v.CHECK_NUMERICS, v.PROFILE, v.SHUFFLE, v.PATIENCE, v.DEADLINE, v.GDB, v.GDB_X280, v.GDB_STARTED),
    v.RUNTIME_ROOT,  # JAX's plug-in brings its own, with another layout
)


def configuration(settings: Settings, metal_layout: dict[str, int] | None, environment: Mapping[str, str]) -> str:
    """`environment` is the one that the program will have."""
    checks, deadline = settings.checks, environment.get(v.DEADLINE)
    tools = {
        "metal_layout": metal_layout,
        "check": checks.kernels,
        "check_numerics": checks.numerics,
        "coverage": checks.coverage is not None,
        "profile": settings.profile is not None,
        "shuffle": checks.shuffle,
        "patience": "off" if checks.patience == math.inf else checks.patience,
        "deadline": float(deadline) if deadline else None,
        "gdb_port": checks.gdb,
        "gdb_x280": checks.gdb_x280,
        "gdb_command": "" if environment.get(v.GDB_STARTED) else shlex.join(gdb_command()),
        "compiled": as_utf8(str(store_folder())),
    }
    whole = {
        "version": VERSION,
        "variables": {name: as_utf8(environment.get(name, "")) for name in MADE_FROM},
        "scripts": {name: [sys.executable, str(PACKAGE / script)] for name, script in SCRIPTS.items()},
        "card": _card(settings),
        "threads": settings.threads if checks.gdb is None else 1,  # the debugger keeps one history of all tiles
        "simd": settings.simd,
        "compile_riscv": settings.riscv != "interpret",
        "free_clock": settings.clock == "free",
        "ranks": settings.share.ranks if settings.share else 1,
        "tools": tools,
    }
    return json.dumps(whole, separators=(",", ":"))


def _card(settings: Settings) -> dict[str, object]:
    """A rank's has its own chips, and after them the far ones that their links lead to."""
    cluster, down = settings.card.cluster, settings.links_down
    share = settings.share or Share.whole(cluster)
    own, links = share.chips(), share.links(cluster)
    far = sorted({port.chip for link in links for port in link} - set(own))
    places = {chip: place for place, chip in enumerate(own + far)}

    def die(chip: int) -> dict[str, object]:
        among_ranks = {"number": chip, "rank": share.holders[chip]} if settings.share else {}
        return _die(cluster.dies[chip], settings.harvest) | among_ranks

    def end(port: Port) -> Port:
        return port._replace(chip=places[port.chip])

    return {
        "name": as_utf8(settings.card.name),
        "chip": settings.card.chip.name,
        "on_pcie": sum(chip < cluster.on_pcie for chip in own),
        "dies": list(map(die, own)),
        "far_dies": list(map(die, far)),
        "links": [
            {"one": end(one), "other": end(other), "up": one not in down and other not in down} for one, other in links
        ],
    }


def _die(die: Die, harvest: tuple[int, ...] | None) -> dict[str, object]:
    x, y, rack, shelf = die.address
    banks = [bank for bank in range(die.disabled_dram.bit_length()) if die.disabled_dram >> bank & 1]
    return {
        "board": die.board,
        "disabled_lines": sum(1 << line for line in (die.disabled_lines if harvest is None else harvest)),
        "disabled_ethernet": die.disabled_ethernet,
        "disabled_dram_bank": banks[0] if banks else None,
        "place_on_board": die.place_on_board,
        "address": int.from_bytes(bytes((rack, shelf, x, y)), "little"),
        "bus": die.bus,
    }
