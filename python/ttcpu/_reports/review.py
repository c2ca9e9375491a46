"""What every batch goes through, in the reporter or in the program itself: lines, suppressions and the JSON file."""

import sys
from typing import NamedTuple

from ttcpu._base.errors import UsageError
from ttcpu._reports import report_file
from ttcpu._reports.findings import Finding
from ttcpu._reports.suppressions import DEFAULTS, in_force, read_suppressions, suppressor


class Review(NamedTuple):
    to_show: list[Finding]
    suppressed_by_user: int  # the defaults go unmentioned, so that a clean program prints nothing


def review(findings: list[Finding], process: int, *, replacing: bool, test: str | None = None) -> Review:
    try:
        suppressions = in_force()
    except UsageError as error:  # it has changed since the program started
        _warn(error)
        suppressions = read_suppressions(DEFAULTS)
    judged = [(finding, suppressor(finding, suppressions)) for finding in findings]
    try:
        records = [report_file.record_of(*each) | {"test": test} for each in judged]
        report_file.add("findings", process, records, replacing=replacing)
    except UsageError as error:
        _warn(error)
    return Review(
        to_show=[finding for finding, suppression in judged if not suppression],
        suppressed_by_user=sum(1 for _, x in judged if x and not x.origin.startswith(str(DEFAULTS))),
    )


def _warn(error: UsageError) -> None:
    print(f"ttcpu: warning: {error}", file=sys.stderr)
