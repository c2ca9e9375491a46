"""Time the card, beside the simulator library that TTCPU_PEER names, and the ttcpu of the Python TTCPU_BASELINE.

Times are the median of up to --repeat warm runs, and include reading the result back. Exits with 1 if a result is
inaccurate, or if two runs that must give the same bits do not.
"""

import argparse
import os
import platform
import shutil
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

import hosts
import machines
from compiling import first_runs
from editing import edit_loop
from linux import linux
from results import Results
from serving import serving
from speed import CASES, Speed
from summary import show

SECTIONS = (
    "host",
    "cases",
    "avx2",
    "llama",
    "serve",
    "check",
    "profile",
    "edit",
    "compile",
    "threads",
    "sse",
    "scaling",
    "idle",
    "open",
    "chips",
    "routers",
    "linux",
    "ranks",
    "galaxies",
)


def processor() -> dict[str, str]:
    first = Path("/proc/cpuinfo").read_text().partition("\n\n")[0]
    return {key.strip(): value.strip() for key, _, value in (line.partition(":") for line in first.splitlines())}


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    known = f"a section ({', '.join(SECTIONS)}) or a case ({', '.join(CASES)})"
    parser.add_argument("names", nargs="*", default=SECTIONS, metavar="NAME", help=f"{known}; default: all")
    parser.add_argument("--repeat", type=int, default=9, metavar="N", help="most timed runs of a case (default: 9)")
    options = parser.parse_intermixed_args()
    if unknown := [name for name in options.names if name not in (*SECTIONS, *CASES)]:
        parser.error(f"{unknown[0]!r} is not {known}")
    if options.repeat < 1:
        parser.error("--repeat must be at least 1")
    for variable in ("TTCPU_PEER", "TTCPU_BASELINE"):
        if (path := os.environ.get(variable)) and not Path(path).is_file():
            parser.error(f"{variable} names {path}, which is not a file")
    options.peer = os.environ.get("TTCPU_PEER") or None
    options.baseline = os.path.abspath(python) if (python := os.environ.get("TTCPU_BASELINE")) else None
    return options


def run_sections(results: Results, speed: Speed, chosen: set[str]) -> None:
    sections: dict[str, Callable[[], None]] = {
        "host": partial(machines.host, results),
        "cases": speed.cases,
        "avx2": speed.on_avx2,
        "llama": speed.llama,
        "serve": partial(serving, results),
        "check": speed.under_check,
        "profile": speed.under_profile,
        "edit": partial(edit_loop, results),
        "compile": partial(first_runs, results),
        "threads": partial(machines.threads, results),
        "sse": partial(machines.sse, results),
        "scaling": partial(machines.scaling, results),
        "idle": partial(machines.idling, results),
        "open": partial(machines.opening, results),
        "chips": partial(machines.many_chips, results),
        "routers": partial(machines.idle_routers, results),
        "linux": partial(linux, results),
        "ranks": partial(hosts.two_ranks, results),
        "galaxies": partial(hosts.two_galaxies, results),
    }
    lacks = {
        "AVX2": ("avx2", "sse") * ("avx2" not in processor()["flags"].split()),
        "TTCPU_BASELINE": ("avx2",) * (not results.baseline),
        "mpirun": ("ranks", "galaxies") * (not (shutil.which("mpirun") or Path(sys.prefix, "bin/mpirun").exists())),
        "a user that mpirun accepts": ("ranks", "galaxies")
        * (os.geteuid() == 0 and "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM" not in os.environ),
        "a case of large.py": ("avx2", "check", "profile") * (not speed.large),
    }
    for name in (name for name in SECTIONS if name in chosen):
        if needs := [need for need, names in lacks.items() if name in names]:
            print(f"\nThe section {name} is left out: it needs {needs[0]}.")
        else:
            sections[name]()


def main() -> int:
    options = parse_options()
    print(f"{processor()['model name']}, {len(os.sched_getaffinity(0))} cores, Python {platform.python_version()}")
    if not options.peer:
        print("TTCPU_PEER is not set, so no peer is timed. It names ttsim's Blackhole library.")
    if not options.baseline:
        print("TTCPU_BASELINE is not set, so no other version is timed. It names that version's .venv/bin/python.")
    results = Results(options.repeat, options.peer, options.baseline)
    named = tuple(name for name in CASES if name in options.names)
    speed = Speed(results, named or CASES)
    run_sections(results, speed, {*options.names, *["cases"] * bool(named)})
    if results.goals:
        show("Targets", [goal.cells() for goal in results.goals])
    print(speed.chart)
    for problem in results.problems:
        print(f"bench: {problem}", file=sys.stderr)
    return 1 if results.problems else 0


if __name__ == "__main__":
    sys.exit(main())
