"""The three files of a profile."""

from pathlib import Path

from ttcpu._base.errors import TtcpuError
from ttcpu._base.paths import short_name
from ttcpu._profile import folder as folders
from ttcpu._profile.collection import Collection
from ttcpu._profile.ops_csv import ops_csv
from ttcpu._profile.page import page
from ttcpu._profile.trace import trace
from ttcpu._profile.words import printable


def save(collection: Collection, folder: Path, token: str) -> list[Path]:
    """The report comes first."""
    chip = collection.chip
    if chip is None or not collection.rows:
        raise TtcpuError("the profile is empty: no kernel was launched")
    contents = page(collection, chip), ops_csv(collection.in_order(), chip), trace(collection, chip)
    return folders.write(folder, token, dict(zip(folders.NAMES, contents, strict=True)))


def where(paths: list[Path]) -> str:
    report, table, timeline = paths
    return printable(f"  wrote {short_name(str(report))}, and {table.name} and {timeline.name} beside it")
