"""What passes between the search, Dask's workers and their runners."""

from typing import Any, NamedTuple

from ttcpu._tune.space import Grid


class Setup(NamedTuple):
    """All that a runner is started with."""

    search: str  # unlike any other's
    functions: bytes  # the user's function and `open_device`, pickled
    path: list[str]
    folder: str
    variables: dict[str, str]
    timeout: float


class Card(NamedTuple):
    is_real: bool
    architecture: str
    chips: int
    grid: Grid

    def __str__(self) -> str:
        kind = "real" if self.is_real else "virtual"
        return f"{self.chips} {kind} {self.architecture} with {self.grid[0]}x{self.grid[1]} cores"


class Run(NamedTuple):
    nanoseconds: float | None = None
    outputs: list[Any] | None = None  # flat arrays
    dropped: str | None = None
