"""The last line of a run."""

from collections import Counter
from pathlib import Path
from typing import Any

from ttcpu._base import variables
from ttcpu._reports.findings import Finding

Totals = dict[str, Any]  # as the library sends them, or the sum of those of all ranks

MOST_NAMED_NOTES = 3


def summary(findings: list[Finding], suppressed: int, totals: Totals | None) -> str:
    """Empty if there is nothing to say."""
    counts = []
    for noun, severities in (("error", ("fatal", "error")), ("warning", ("warning",))):
        if kinds := Counter(finding.kind for finding in findings if finding.severity in severities):
            listed = ", ".join(f"{count} {kind}" for kind, count in kinds.items())
            counts.append(f"{_counted(kinds.total(), noun)} ({listed})")
    is_clean = not any(finding.is_error for finding in findings)
    others = [f"{suppressed} suppressed"] * bool(suppressed) + _notes([x for x in findings if x.is_stock_note])
    extent = _extent(totals) if totals and is_clean and (is_checking() or "ranks" in totals) else []
    if not (counts or others or extent):
        return ""
    return "tt-cpu: summary: " + "; ".join([", ".join((counts or ["no errors"]) + others), *extent])


def is_checking() -> bool:
    """`--coverage` alone has totals too."""
    return variables.CHECK.is_on() or variables.CHECK_ALL.is_on()


def _notes(notes: list[Finding]) -> list[str]:
    names = list(dict.fromkeys(f"{note.kind} in {Path(note.sites[0].kernel).name}" for note in notes))
    listed = ", ".join(names[:MOST_NAMED_NOTES] + ["..."] * (len(names) > MOST_NAMED_NOTES))
    return [f"{_counted(len(notes), 'note')} on TT-NN's own kernels ({listed}; see --check-all)"] * bool(notes)


def _extent(totals: Totals) -> list[str]:
    checked = f"checked {_counted(totals['launches'], 'launch', 'es')} of {_counted(totals['kernels'], 'kernel')}"
    if "ranks" in totals:
        checked += f" on {totals['ranks']} rank{'s' * (totals['ranks'] != '1')}"
    return [checked, f"not checked: {', '.join(totals['unchecked'])}" if totals["unchecked"] else "nothing escaped"]


def _counted(count: int, noun: str, ending: str = "s") -> str:
    return f"{count} {noun}{ending * (count != 1)}"
