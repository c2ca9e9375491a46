"""What every batch goes through, in the reporter or in the program itself: whose it is, its cause, and the files."""

import sys
from collections.abc import Callable
from typing import NamedTuple

from ttcpu._base import post
from ttcpu._base.errors import UsageError
from ttcpu._reports import coverage, report_file
from ttcpu._reports.causes import fold_consequences
from ttcpu._reports.findings import Finding
from ttcpu._reports.routers import explain_router
from ttcpu._reports.stock import spare_stock_kernels
from ttcpu._reports.summary import Totals, is_checking
from ttcpu._reports.suppressions import Suppression, in_force, suppressor


class Review(NamedTuple):
    kept: list[Finding]  # the causes, with what follows from each
    suppressed: int
    is_saved: bool  # in the JSON file, if one was asked for


def judge(findings: list[Finding]) -> tuple[list[Finding], list[tuple[Finding, Suppression]]]:
    """The causes, and what is suppressed."""
    suppressions = in_force()
    explained = map(explain_router, spare_stock_kernels(findings))
    judged = [(finding, suppressor(finding, suppressions)) for finding in explained]
    kept = fold_consequences([finding for finding, suppression in judged if not suppression])
    return kept, [(finding, suppression) for finding, suppression in judged if suppression]


def review(findings: list[Finding], process: int, *, replacing: bool, test: str | None = None) -> Review:
    kept, suppressed = judge(findings)
    if findings:
        post.send("reviewed", kept, [finding for finding, _ in suppressed])
    records = [report_file.record_of(*each) | {"test": test} for each in [*((x, None) for x in kept), *suppressed]]
    return Review(kept, len(suppressed), save("findings", process, records, replacing=replacing))


def save(section: str, process: int, records: list[report_file.Record], *, replacing: bool = False) -> bool:
    """Adds them to the JSON file, or says why not and gives False."""
    return _is_written(lambda: report_file.add(section, process, records, replacing=replacing))


def save_totals(totals: Totals | None, process: int) -> bool:
    """Likewise, and to the coverage."""
    if not totals:
        return True
    record = {key: totals[key] for key in ("launches", "kernels", "unchecked")}
    if is_checking():
        post.send("totals", process, record | {"sources": totals.get("sources", [])})
    is_saved = not is_checking() or save("checked", process, [record], replacing=True)
    return _is_written(lambda: coverage.add(totals["ran"])) and is_saved


def _is_written(write: Callable[[], None]) -> bool:
    try:
        write()
    except UsageError as error:
        print(f"ttcpu: error: {error}", file=sys.stderr)
        return False
    return True
