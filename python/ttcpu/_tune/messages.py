"""What passes between the search, the workers and their runners."""

import io
import marshal
import pickle
import sys
from types import CodeType
from typing import Any, NamedTuple

import cloudpickle

from ttcpu._base.errors import UsageError
from ttcpu._tune.space import Grid, name_in_ttnn


class Setup(NamedTuple):
    """All that a runner is started with."""

    search: str  # unlike any other's
    functions: bytes  # the user's function and `open_device`, pickled
    path: list[str]
    folder: str
    variables: dict[str, str]
    timeout: float
    checks: bool = False  # it runs one candidate under --check, and times nothing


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


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, CodeType):  # cloudpickle would drop the file's name, which a reason quotes
            return marshal.loads, (marshal.dumps(value),)
        name = name_in_ttnn(value)  # few of TT-NN's objects can be pickled, but those that it names can be found again
        return (getattr, (sys.modules["ttnn"], name)) if name else super().reducer_override(value)


def pickled(value: object, what: str) -> bytes:
    """Only a runner unpickles it, since that may import ttnn."""
    file = io.BytesIO()
    try:
        _Pickler(file).dump(value)
    except (TypeError, pickle.PicklingError) as error:
        raise UsageError(
            f"{what} cannot be sent to another process: {error}. Make TT-NN's objects inside the function."
        ) from error
    return file.getvalue()
