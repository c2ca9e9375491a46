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
    is_saved: bool  # in the JSON file, if one was asked for


def review(findings: list[Finding], process: int, *, replacing: bool, test: str | None = None) -> Review:
    try:
        suppressions = in_force()
    except UsageError as error:  # it has changed since the program started
        print(f"ttcpu: warning: {error}", file=sys.stderr)
        suppressions = read_suppressions(DEFAULTS)
    judged = [(finding, suppressor(finding, suppressions)) for finding in findings]
    records = [report_file.record_of(*each) | {"test": test} for each in judged]
    return Review(
        is_saved=save("findings", process, records, replacing=replacing),
        to_show=[finding for finding, suppression in judged if not suppression],
        suppressed_by_user=sum(1 for _, x in judged if x and not x.origin.startswith(str(DEFAULTS))),
    )


def save(section: str, process: int, records: list[report_file.Record], *, replacing: bool = False) -> bool:
    """Adds them to the JSON file, or says why not and gives False."""
    try:
        report_file.add(section, process, records, replacing=replacing)
    except UsageError as error:
        print(f"ttcpu: error: {error}", file=sys.stderr)
        return False
    return True
