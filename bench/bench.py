"""Time the card, beside the simulator library that TTCPU_PEER names, and the ttcpu of the Python TTCPU_BASELINE.

Times are the median of up to --repeat warm runs, and include reading the result back. Exits with 1 if a result is
inaccurate, or if two runs that must give the same bits do not.
"""

import argparse
import json
import os
import platform
import statistics
import sys
import tempfile
import time
from collections.abc import Iterable
from pathlib import Path

from summary import Goal, chart, show
from targets import MOCK, REAL_GRID, SELF_RUNNING, Record, as_sold, baseline, ours, peer_modes

RECORDED = Path(__file__).resolve().parents[1] / "tests" / "workloads" / "expected" / "large-p150.json"
CASES = list(json.loads(RECORDED.read_text())["cases"])
SECTIONS = (
    "host",
    "cases",
    "token",
    "baseline",
    "threads",
    "simd",
    "scaling",
    "idle",
    "check",
    "profile",
    "compile",
    "open",
    "chips",
    "routers",
)
MACHINES = ("p300", "quietbox", "galaxy", "n300", "loudbox", "galaxy-wormhole")
MEBIBYTE = 1 << 20
TURNS = 3  # with the baseline, so that a change in the host's load falls on both


class Bench:
    def __init__(self, repeat: int, peer: str | None) -> None:
        self.repeat, self.peer = repeat, peer
        self.problems: list[str] = []
        self.ratios: dict[str, float] = {}
        self.goals: list[Goal] = []

    def beside_peer(self, title: str, *request: str) -> None:
        request = (*request, f"--repeat={self.repeat}")
        own = ours().measure(*request)
        modes = {mode.label: mode.measure(*request) for mode in peer_modes(self.peer)} if self.peer else {}
        rows = []
        for name, record in own.items():
            peers = {label: records[name] for label, records in modes.items()}
            row = own_cells(name, record)
            bits = self.judge(name, {"tt-cpu": record, **peers})
            if peers:
                label, peer = min(peers.items(), key=lambda item: item[1]["wall"])
                self.ratios[name] = peer["wall"] / record["wall"]
                row |= {"peer wall s": f"{peer['wall']:.3f}", "peer CPU s": f"{peer['cpu']:.3f}"}
                row |= {"dispatch": label.removeprefix("peer "), "ratio": f"{self.ratios[name]:.1f}", "bits": bits}
            rows.append(row)
        first = next(iter(own.values()))
        show(f"{title}, on {first['grid'][0]}x{first['grid'][1]} cores (SIMD: {first['simd']})", rows)

    def compare_with_peer(self) -> None:
        if cases := {name: ratio for name, ratio in self.ratios.items() if name in CASES}:
            mean, slowest = statistics.geometric_mean(cases.values()), min(cases, key=cases.__getitem__)
            self.goals += [
                Goal(f"geometric mean of {len(cases)} of the {len(CASES)} cases", mean, "at least", 40),
                Goal(f"the slowest case, {slowest}", cases[slowest], "at least", 10),
            ]
        for name, measure in (("matmul", "1024³ matmul"), ("distilgpt2", "a distilgpt2 token")):
            if name in self.ratios:
                self.goals.append(Goal(measure, self.ratios[name], "at least", 50))

    def beside_baseline(self, python: str) -> None:
        request = ("cases", *CASES, f"--repeat={self.repeat}")
        turns = [(baseline(python).measure(*request), ours().measure(*request)) for _ in range(TURNS)]
        rows, speeds = [], []
        for name in CASES:
            before, now = (min((turn[side][name] for turn in turns), key=lambda x: x["wall"]) for side in (0, 1))
            speeds.append(before["wall"] / now["wall"])
            rows.append(
                {"": name, "baseline s": f"{before['wall']:.3f}", "tt-cpu s": f"{now['wall']:.3f}"}
                | {"speed": f"{speeds[-1]:.2f}", "bits": self.judge(name, {"baseline": before, "tt-cpu": now})}
            )
        show("Against the baseline", rows)
        self.goals.append(
            Goal("against the baseline, geometric mean", statistics.geometric_mean(speeds), "at least", 1)
        )

    def two_settings(self, variable: str, usual: str, other: str) -> float:
        request = ("cases", "matmul", f"--repeat={self.repeat}")
        records = {value: ours(**{variable: value}).measure(*request)["matmul"] for value in (usual, other)}
        show(f"matmul, by {variable}", [own_cells(label, record) for label, record in records.items()])
        print(f"bits: {self.judge('matmul', records)}")
        return float(records[usual]["wall"] / records[other]["wall"])

    def scaling(self, name: str) -> None:
        records = ours().measure("scaling", name, f"--repeat={self.repeat}")
        rows = []
        for label, record in records.items():
            self.judge(label, {"tt-cpu": record})
            memory = {"tensors MiB": record["tensors"], "card grew MiB": record["grown"]}
            rows.append(own_cells(label, record) | {head: f"{size / MEBIBYTE:.0f}" for head, size in memory.items()})
        show(f"{name}, with ten times the work", rows)
        small, large = (record["wall"] for record in records.values())
        self.goals.append(Goal(f"ten times the {name}: the time", large / small, "at most", 11))

    def idling(self) -> None:
        idle = SELF_RUNNING.measure("idle")
        if not idle["ran_by_itself"]:
            self.problems.append("the card that should run by itself did nothing while the host slept")
        share = 100 * idle["cpu"] / idle["wall"]
        self.goals.append(Goal("a card that runs by itself, idle", share, "at most", 1, "% of a core"))

    def cost_of(self, option: str, limit: float, **variables: str) -> None:
        request = ("cases", *CASES, f"--repeat={self.repeat}")
        plain, slowed = ours().measure(*request), ours(**variables).measure(*request)
        costs = {name: slowed[name]["wall"] / plain[name]["wall"] for name in CASES}
        rows = [
            {"": name, "plain s": f"{plain[name]['wall']:.3f}", f"{option} s": f"{slowed[name]['wall']:.3f}"}
            | {"ratio": f"{cost:.1f}", "bits": self.judge(name, {"plain": plain[name], option: slowed[name]})}
            for name, cost in costs.items()
        ]
        show(f"The cost of {option}", rows)
        dearest = max(costs, key=costs.__getitem__)
        self.goals += [
            Goal(f"{option}: the time, geometric mean", statistics.geometric_mean(costs.values()), "at most", limit),
            Goal(f"{option}: the dearest case, {dearest}", costs[dearest], "at most", limit),
        ]

    def opening(self) -> None:
        card, mock = (
            min((target.measure("open") for _ in range(3)), key=lambda record: record["wall"])
            for target in (REAL_GRID, MOCK)
        )
        added = {key: card[key] - mock[key] for key in ("wall", "resident")}
        rows = [
            {"": label, "wall s": f"{record['wall']:.3f}", "new resident MiB": f"{record['resident'] / MEBIBYTE:.0f}"}
            for label, record in (("tt-cpu", card), ("mock cluster", mock), ("difference", added))
        ]
        show("Opening a p150", rows)
        print("The difference is an upper bound: on its mock cluster TT-Metal also skips work of its own.")
        if "card_nanoseconds" in card:
            print(f"Inside the card, by its own counter: {card['card_nanoseconds'] / 1e9:.3f} s")

    def many_chips(self) -> None:
        rows = []
        for card in MACHINES:
            as_sold(card).measure("sum")  # fills the kernel cache
            start = time.perf_counter()
            record = as_sold(card).measure("sum", f"--repeat={self.repeat}")
            whole = time.perf_counter() - start
            self.judge("all_reduce", {card: record})
            rows.append(
                own_cells(card, record)
                | {"chips": str(record["chips"]), "open s": f"{record['open']:.1f}", "process s": f"{whole:.1f}"}
                | {"peak MiB": f"{record['peak'] / MEBIBYTE:,.0f}"}
            )
            if card == "galaxy":
                self.goals += [
                    Goal("a Galaxy's all_reduce: the whole process", whole, "at most", 60, " s"),
                    Goal("a Galaxy's all_reduce: peak memory", record["peak"] / MEBIBYTE / 1024, "at most", 8, " GiB"),
                ]
        show("all_reduce over every chip, of 256 KiB from each", rows)

    def idle_routers(self) -> None:
        records = {card: as_sold(card).measure("one", f"--repeat={self.repeat}") for card in ("n150", "loudbox")}
        for card, record in records.items():
            self.judge("matmul", {card: record})  # their grids differ, and so may their bits
        show("matmul on one chip, with the fabric up", [own_cells(card, record) for card, record in records.items()])
        alone, among_many = (record["wall"] for record in records.values())
        self.goals.append(Goal("one chip of a loudbox against an n150: the time", among_many / alone, "at most", 1.3))

    def judge(self, name: str, records: dict[str, Record]) -> str:
        self.problems += [
            f"{name} on {label}: {record['fault']}" for label, record in records.items() if record["fault"]
        ]
        if len({record["digest"] for record in records.values()}) == 1:
            return "same"
        digests = ", ".join(f"{label} {record['digest'][:12]}" for label, record in records.items())
        self.problems.append(f"{name}: the digests differ: {digests}")
        return "DIFFER"


def first_runs() -> None:
    with tempfile.TemporaryDirectory() as folder:
        card = ours(TT_METAL_CACHE=folder)
        records = {label: card.measure("first") for label in ("empty cache", "kept cache")}
    rows = [
        {"": label} | {f"{step} s": f"{seconds:.2f}" for step, seconds in record.items()}
        for label, record in records.items()
    ]
    show("The first run in a process", rows)


def own_cells(name: str, record: Record) -> dict[str, str]:
    cells = {"": name, "wall s": f"{record['wall']:.3f}", "CPU s": f"{record['cpu']:.3f}"}
    if "rounds" in record:
        cells["rounds"] = f"{record['rounds']:,}"
        cells["RISC-V M/s"] = f"{record['riscv_instructions'] / record['wall'] / 1e6:,.0f}"
        cells["outside card"] = f"{1 - record['card_nanoseconds'] / 1e9 / record['wall']:.0%}"
    return cells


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
    return options


def run_sections(bench: Bench, names: Iterable[str]) -> None:
    chosen = set(names)
    if "host" in chosen:
        host = REAL_GRID.measure("host")
        print(f"Here a second thread makes torch's own matmul {host['second thread']:.2f} times as fast,", end=" ")
        print(f"and touching fresh memory takes {1000 * host['fresh']:.2f} ms a MiB.")
    if cases := [name for name in CASES if chosen & {name, "cases"}]:
        bench.beside_peer("Large cases", "cases", *cases)
    if "token" in chosen:
        bench.beside_peer("One token", "token")
    bench.compare_with_peer()
    if "baseline" in chosen and (python := os.environ.get("TTCPU_BASELINE")):
        bench.beside_baseline(python)
    elif "baseline" in chosen:
        print("\nTTCPU_BASELINE is not set, so no other version is timed. It names that version's .venv/bin/python.")
    if "threads" in chosen:
        speed = bench.two_settings("TTCPU_THREADS", "1", "2")
        bench.goals.append(Goal("2 threads against 1, on the matmul", speed, "at least", 1.7))
    if "simd" in chosen and "avx2" in processor()["flags"].split():
        speed = bench.two_settings("TTCPU_SIMD", "avx2", "sse")
        bench.goals.append(Goal("SSE against AVX2, on the matmul", speed, "at least", 0.4))
    elif "simd" in chosen:
        print("\nThis processor lacks AVX2, so the SIMD paths are not compared.")
    if "scaling" in chosen:
        bench.scaling("matmul")
        bench.scaling("add")
    if "idle" in chosen:
        bench.idling()
    if "check" in chosen:
        bench.cost_of("--check", 5, TTCPU_CHECK="1")
    if "profile" in chosen:
        with tempfile.TemporaryDirectory() as folder:
            bench.cost_of("--profile", 3, TTCPU_PROFILE=folder)
    if "compile" in chosen:
        first_runs()
    if "open" in chosen:
        bench.opening()
    if "chips" in chosen:
        bench.many_chips()
    if "routers" in chosen:
        bench.idle_routers()


def main() -> int:
    options = parse_options()
    print(f"{processor()['model name']}, {len(os.sched_getaffinity(0))} cores, Python {platform.python_version()}")
    if not options.peer:
        print("TTCPU_PEER is not set, so there is no comparison. It names ttsim's Blackhole library.")
    bench = Bench(options.repeat, options.peer)
    run_sections(bench, options.names)
    if bench.goals:
        show("Targets", [goal.cells() for goal in bench.goals])
    if len(bench.ratios) > 1:
        print(chart(bench.ratios))
    for problem in bench.problems:
        print(f"bench: {problem}", file=sys.stderr)
    return 1 if bench.problems else 0


if __name__ == "__main__":
    sys.exit(main())
