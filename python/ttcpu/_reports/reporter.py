"""The script that the library starts for each batch of findings, which it reads from standard input."""

import contextlib
import json
import os
import sys
import time
from pathlib import Path

if __name__ == "__main__":  # by its path, so that it is the ttcpu that started the program
    sys.path[0] = str(Path(__file__).parents[2])

from ttcpu._base import ledger, post
from ttcpu._base.cache import cache_folder
from ttcpu._base.processes import identity_of
from ttcpu._reports.findings import Batch, Finding, findings_in
from ttcpu._reports.layout import render, render_late
from ttcpu._reports.review import review, save_totals
from ttcpu._reports.summary import summary

SHOWED_AN_ERROR = 3
FORGET_AFTER_SECONDS = 7 * 24 * 3600


def report(batch: Batch, process: int) -> int:
    memory = _memory_of(process)  # first, as an interrupted process may end at any time
    kept, suppressed, is_saved = review(findings_in(batch), process, replacing=True)
    is_saved &= save_totals(batch.get("totals"), process)
    shown = [finding for finding in kept if not finding.is_stock_note]
    seen = memory.read_text().splitlines() if memory.exists() else []
    final = batch.get("final", False)
    new = [finding for finding in shown if finding.identity() not in seen]
    if not final:
        ledger.enter(process, [finding.kind for finding in new if finding.is_error])
    if not is_saved:
        ledger.enter(process, [ledger.UNWRITTEN])
    news = [(finding, text) for finding in shown if (text := _news(finding, seen))]
    if not post.send("shown", news):
        texts = [text + "\n" for _, text in news]
        if final and (line := summary(kept, suppressed, batch.get("totals"))):
            texts.append(line)
        sys.stderr.write("".join(f"{text}\n" for text in texts))  # at once, as other processes may be reporting
    with contextlib.suppress(OSError):  # without a cache to write in, repeats are shown again
        if final:
            memory.unlink()
        elif lasting := [x for x in shown if x.severity != "note"]:  # a note is of one moment
            _remember(memory, [x.identity() for cause in lasting for x in (cause, *cause.consequences)])
    return SHOWED_AN_ERROR if not is_saved or any(finding.is_error for finding in shown) else 0


def _news(finding: Finding, seen: list[str]) -> str:
    if finding.identity() not in seen:
        return render(finding)
    late = [each for each in finding.consequences if each.identity() not in seen]
    return render_late(finding, late) if late else ""


def _memory_of(process: int) -> Path:
    """The file of what this process has been shown."""
    return cache_folder() / "shown" / identity_of(process)


def _remember(memory: Path, identities: list[str]) -> None:
    memory.parent.mkdir(parents=True, exist_ok=True)
    with memory.open("a") as file:
        file.writelines(f"{identity}\n" for identity in identities)
    for other in memory.parent.iterdir():  # a killed process leaves its own behind
        if other.stat().st_mtime < time.time() - FORGET_AFTER_SECONDS:
            other.unlink()


if __name__ == "__main__":
    sys.exit(report(json.loads(sys.stdin.buffer.read().decode(errors="replace")), os.getppid()))
