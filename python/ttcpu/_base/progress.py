"""Notices and progress, on standard error so that a program's own output stays its own."""

import contextlib
from collections.abc import Callable, Iterator

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

Report = Callable[[int, int | None], None]  # how much is done, and of how much if that is known


def notice(text: str) -> None:
    Console(stderr=True, soft_wrap=True).print(f"ttcpu: {text}", markup=False, highlight=False)


@contextlib.contextmanager
def step(description: str) -> Iterator[Report]:
    """A bar on a terminal, and one line in a log."""
    console = Console(stderr=True)
    if not console.is_interactive:
        notice(description)
        yield lambda done, total: None
        return
    columns = TextColumn("{task.description}", markup=False), BarColumn(), TaskProgressColumn(), TimeElapsedColumn()
    with Progress(*columns, console=console, transient=True) as progress:
        task = progress.add_task(description, total=None)
        yield lambda done, total: progress.update(task, completed=done, total=total)
