"""Sets of cores as ranges: `(1-7,2-11)` is every core with x from 1 to 7 and y from 2 to 11."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from ttcpu._reports.findings import Core


def describe_cores(cores: Sequence[Core], name_chips: bool) -> str:
    alike: dict[str, list[int]] = defaultdict(list)
    for chip in sorted({core.chip for core in cores}):
        alike[_on_one_chip([core for core in cores if core.chip == chip])].append(chip)
    if not name_chips:
        return "; ".join(alike)
    return "; ".join(
        f"{text} of chip{'s' * (len(chips) > 1)} {','.join(_runs(chips))}" for text, chips in alike.items()
    )


def _on_one_chip(cores: list[Core]) -> str:
    places = {(core.x, core.y) for core in cores}
    text = f"core {_rectangles(places)}" if len(places) == 1 else f"{len(places)} cores {_rectangles(places)}"
    logical = {core.logical for core in cores if core.logical}
    return f"{text} [logical {_rectangles(logical)}]" if len(logical) == len(places) else text


def _rectangles(places: set[tuple[int, int]]) -> str:
    rows_with: dict[str, list[int]] = defaultdict(list)
    for row in sorted({y for _, y in places}):
        for columns in _runs(x for x, y in places if y == row):
            rows_with[columns].append(row)
    return " ".join(f"({columns},{rows})" for columns, all_rows in rows_with.items() for rows in _runs(all_rows))


def _runs(numbers: Iterable[int]) -> list[str]:
    present = set(numbers)
    firsts = sorted(number for number in present if number - 1 not in present)
    lasts = sorted(number for number in present if number + 1 not in present)
    return [str(first) if first == last else f"{first}-{last}" for first, last in zip(firsts, lasts, strict=True)]
