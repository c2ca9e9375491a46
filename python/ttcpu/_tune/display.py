"""A search's progress on standard error, and its result, whose code alone goes to standard output."""

import contextlib
import sys
from collections.abc import Callable, Iterator

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

from ttcpu._base.progress import notice
from ttcpu._tune.outcome import Candidate, Result

REASON_WIDTH, REASON_LINES = 300, 7


@contextlib.contextmanager
def progress(total: int) -> Iterator[Callable[[list[Candidate], str], None]]:
    """Gives what to call with the candidates so far, and the last one's choices. A terminal has a bar too."""
    console = Console(stderr=True, soft_wrap=True)
    columns = TextColumn("{task.description}"), BarColumn(), MofNCompleteColumn(), TimeElapsedColumn()
    with Progress(*columns, console=console, transient=True, disable=not console.is_interactive) as bar:
        task = bar.add_task("tuning", total=total)

        def show(candidates: list[Candidate], choices: str) -> None:
            last = candidates[-1]
            best = min((x for x in candidates if not x.dropped), key=lambda x: x.nanoseconds or 0, default=None)
            time = "dropped" if last.dropped or not last.nanoseconds else _duration(last.nanoseconds)
            mark = "*" if last is best else " "
            _print(console, f"{len(candidates):>4}/{total} {time:>10} {mark} {choices}", last.dropped or "")
            status = f"best {_duration(best.nanoseconds or 0)}" if best else "tuning"
            bar.update(task, completed=len(candidates), description=status)

        yield show


def show_dropped(reason: str) -> None:
    """Of a winner."""
    _print(Console(stderr=True, soft_wrap=True), " " * 10 + "dropped", reason)


def show_result(result: Result) -> None:
    first, best = result.candidates[0], result.best
    dropped = sum(bool(candidate.dropped) for candidate in result.candidates)
    kind = "measured" if result.measured else "an estimate"
    text = f"the best of {len(result.candidates)} ({dropped} dropped) takes {_duration(best.nanoseconds or 0)} ({kind})"
    if best == first:
        text += ": it is the usual configuration"
    elif first.nanoseconds and best.nanoseconds and not first.dropped:
        text += f": {first.nanoseconds / best.nanoseconds:.2f} times the speed of the usual configuration"
    if best.error:
        text += f"; its relative error is {best.error:.3g}"
    notice(text)
    sys.stdout.write(result.code)
    sys.stdout.flush()


def _print(console: Console, heading: str, reason: str) -> None:
    lines = [heading]
    for line in reason.splitlines()[:REASON_LINES]:
        lines.append(" " * 10 + line[:REASON_WIDTH] + "..." * (len(line) > REASON_WIDTH))
    console.print("\n".join(map(_printable, lines)), markup=False, highlight=False, emoji=False)


def _duration(nanoseconds: float) -> str:
    return f"{nanoseconds / 1e6:.3f} ms" if nanoseconds >= 1e6 else f"{nanoseconds / 1e3:.2f} us"


def _printable(line: str) -> str:
    """A reason quotes the user's text, which must not steer the terminal."""
    return "".join(letter if letter.isprintable() else " " for letter in line)
