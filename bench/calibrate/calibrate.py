"""Run published benchmarks on the virtual card, and compare its estimates with the times measured on real ones.

Exits with 1 if the errors of the rows with a fixed program are above the bounds, or if a row's program failed.
"""

import argparse
import multiprocessing
import sys
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from pathlib import Path

import card_process
import comparison
from comparison import Result
from timings import CARDS, PUBLISHED, CannotRun, Machine, Row, read_table


def results_of(rows: list[Row], quick: bool) -> Iterator[Result]:
    by_machine: dict[Machine, list[Row]] = {}
    for row in rows:
        try:
            by_machine.setdefault(row.machine, []).append(row)
        except CannotRun as reason:
            yield Result(row, reason=str(reason))
    for machine, waiting in by_machine.items():
        while waiting:
            yield from results_of_one_process(machine, waiting, quick)


def results_of_one_process(machine: Machine, waiting: list[Row], quick: bool) -> Iterator[Result]:
    """Takes rows from `waiting` until none is left, or until one fails and may have spoilt the card."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        while waiting:
            row = waiting.pop(0)
            try:
                yield Result(row, process.submit(card_process.predict, machine, row, quick).result())
            except CannotRun as reason:
                yield Result(row, reason=str(reason))
            except BrokenProcessPool:
                yield Result(row, reason="the card's process ended; its message is above", failed=True)
                return
            except Exception as error:
                cause = " ".join(str(error).partition("backtrace:")[0].split())
                yield Result(row, reason=f"{type(error).__name__}: {cause}", failed=True)
                break
        process.submit(card_process.close).result()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*", help="only rows whose description holds each of these")
    parser.add_argument("--table", type=Path, default=PUBLISHED, metavar="FILE", help="another table of the same form")
    parser.add_argument("--kind", action="append", type=str.lower, help="only kinds that start so; may be repeated")
    parser.add_argument("--arch", type=str.lower, choices=CARDS)
    parser.add_argument("--largest", type=float, metavar="N", help="skip rows above N million measured core-cycles")
    parser.add_argument("--quick", action="store_true", help="time one launch of a matmul, without dispatch")
    parser.add_argument("--out", type=Path, default=Path("build/calibrate"), metavar="DIR", help="for the CSV and plot")
    options = parser.parse_args()
    try:
        table = read_table(options.table)
        options.out.mkdir(parents=True, exist_ok=True)
    except (OSError, ValueError) as error:
        parser.error(str(error))
    rows = [
        row
        for row in table
        if row.kind.startswith(tuple(options.kind or [""]))
        and options.arch in (None, row.arch)
        and all(word.lower() in str(row).lower() for word in options.words)
        and (options.largest is None or row.core_cycles <= options.largest * 1e6)
    ]
    if not rows:
        parser.error(f"none of the {len(table)} rows of {options.table} is chosen")

    print(f"{len(rows)} of {len(table)} rows\n{comparison.HEADING}", flush=True)
    results = []
    for result in results_of(rows, options.quick):
        print(result, flush=True)
        results.append(result)
        comparison.save(results, options.out / "calibration.csv")  # each time, so that Ctrl-C loses nothing
    comparison.plot(results, options.out / "calibration.png")
    within_bounds = comparison.summarise(results)
    print(f"\nSaved calibration.csv and calibration.png in {options.out}")
    return 0 if within_bounds and not any(result.failed for result in results) else 1


if __name__ == "__main__":
    sys.exit(main())
