"""The sections for several hosts: two ranks against one process, and two Galaxies. They need mpirun."""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from results import Results
from rich.console import Console
from summary import Goal, show
from targets import HERE, Record

KIBIBYTE, MEBIBYTE, GIBIBYTE = 1 << 10, 1 << 20, 1 << 30
CASES = {"256 KiB": "all_reduce of 256 KiB", "4 MiB": "all_reduce of 4 MiB", "matmul": "matmul, then all_reduce"}


def measure(start: tuple[str, ...], repeat: int, *names: str) -> tuple[float, list[Record]]:
    """The seconds of the whole command, and each rank's record."""
    with tempfile.TemporaryDirectory() as folder, Console(stderr=True).status(" ".join(start)):
        command = [sys.executable, "-m", "ttcpu", "run", *start, str(HERE / "measure_ranks.py"), folder, str(repeat)]
        began = time.perf_counter()
        ended = subprocess.run([*command, *names], stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
        whole = time.perf_counter() - began
        if ended.returncode:
            sys.exit(f"{ended.stdout}\nbench: {' '.join(start)} ended with status {ended.returncode}")
        return whole, [json.loads(path.read_text()) for path in sorted(Path(folder).iterdir())]


def two_ranks(results: Results) -> None:
    starts = (("--card=quietbox",), ("--card=split-quietbox", "tt-run"))
    for start in starts:
        measure(start, 1, *CASES)  # fills the kernel cache
    (whole_alone, (alone,)), (whole, ranks) = (measure(start, results.repeat, *CASES) for start in starts)
    times = {"the whole command": (whole_alone, whole, "")}
    for name, label in CASES.items():
        records = {f"rank {n}": rank["cases"][name] for n, rank in enumerate(ranks)}
        results.judge(label, {"one process": alone["cases"][name], **records})
        sent = sum(record["sent"] for record in records.values())
        times[label] = (alone["cases"][name]["wall"], records["rank 0"]["wall"], f"{sent / KIBIBYTE:,.0f}")
    rows = [
        {"": label, "one process s": f"{one:.3f}", "two ranks s": f"{two:.3f}", "KiB between them": sent}
        for label, (one, two, sent) in times.items()
    ]
    show("A quietbox's four chips, on all cores", rows)
    peaks = ", ".join(f"{rank['peak'] / MEBIBYTE:,.0f}" for rank in ranks)
    print(f"Peak MiB: {alone['peak'] / MEBIBYTE:,.0f} in one process, and {peaks} in the ranks")
    for label, (one, two, _) in times.items():
        results.goals.append(Goal(f"two ranks against one process: {label}", two / one, "at most", 1.5))


def two_galaxies(results: Results) -> None:
    whole, ranks = measure(("--card=dual-galaxy", "tt-run"), min(results.repeat, 3), "256 KiB")
    records = {f"rank {n}": rank["cases"]["256 KiB"] | {"peak": rank["peak"]} for n, rank in enumerate(ranks)}
    results.judge("all_reduce over two Galaxies", records)
    rows = [
        {"": label, "chips": str(record["chips"]), "wall s": f"{record['wall']:.3f}"}
        | {"KiB sent": f"{record['sent'] / KIBIBYTE:,.0f}", "peak MiB": f"{record['peak'] / MEBIBYTE:,.0f}"}
        for label, record in records.items()
    ]
    show("all_reduce over two Galaxies, of 256 KiB from each chip", rows)
    launchers = ranks[0]["launchers"]
    print(f"tt-run and mpirun hold {launchers / MEBIBYTE:,.0f} MiB. With any compiling, it all took {whole:.0f} s.")
    memory = (launchers + sum(rank["peak"] for rank in ranks)) / GIBIBYTE
    results.goals.append(Goal("two Galaxies' all_reduce: all processes' peaks", memory, "at most", 12, " GiB"))
