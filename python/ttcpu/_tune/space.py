"""What a search ranges over: choices, and the function's arguments that each combination of them stands for."""

import abc
import enum
import sys
from collections.abc import Iterable, Mapping
from itertools import islice
from typing import Any, NamedTuple

from ttcpu._base.errors import UsageError

MAX_VALUES = 10_000

Point = dict[str, Any]  # a value for each choice
Grid = tuple[int, int]  # the card's columns and rows of cores


class Code(NamedTuple):
    """An argument as an expression over `ttnn`, whose objects cannot be pickled. So what is pasted is what ran."""

    text: str


class Space(abc.ABC):
    names: tuple[str, ...]  # of the function's arguments
    max_error = 0.0  # against the first candidate's output
    is_listed = False  # the choices are the arguments themselves

    @abc.abstractmethod
    def choices(self, grid: Grid) -> dict[str, list[Any]]:
        """The first of each make up the usual configuration."""

    @abc.abstractmethod
    def arguments(self, point: Point) -> dict[str, Any] | None:
        """None where the choices do not go together."""

    def promising(self, grid: Grid) -> list[Point]:
        """Tried straight after the usual configuration."""
        return []

    def label(self, point: Point) -> str:
        """For a line of progress."""
        return " ".join(f"{name}={text}" for name, text in as_code(point).items())


class ListedSpace(Space):
    is_listed = True

    def __init__(self, values: Mapping[str, Iterable[Any]]) -> None:
        if not isinstance(values, Mapping) or not values:
            raise UsageError(f"a space is like {{'depth': [2, 1, 4]}}, or one of ttcpu.spaces; not {values!r}")
        self._values = {name: _listed(name, its_values) for name, its_values in values.items()}
        self.names = tuple(values)

    def choices(self, grid: Grid) -> dict[str, list[Any]]:
        return self._values

    def arguments(self, point: Point) -> dict[str, Any]:
        return point


def space_of(given: Mapping[str, Iterable[Any]] | Space) -> Space:
    return given if isinstance(given, Space) else ListedSpace(given)


def name_in_ttnn(value: object) -> str | None:
    """Of one of its constants or operations, such as DRAM_MEMORY_CONFIG."""
    if not str(type(value).__module__).startswith("ttnn"):
        return None
    return next((name for name, member in vars(sys.modules["ttnn"]).items() if member is value), None)


def as_code(arguments: dict[str, Any]) -> dict[str, str]:
    return {name: _source(value) for name, value in arguments.items()}


def evaluated(arguments: dict[str, Any]) -> dict[str, Any]:
    return {name: _evaluate(value) if isinstance(value, Code) else value for name, value in arguments.items()}


def core_ranges(left: int, top: int, columns: int, rows: int) -> str:
    corners = f"ttnn.CoreCoord({left}, {top}), ttnn.CoreCoord({left + columns - 1}, {top + rows - 1})"
    return f"ttnn.CoreRangeSet([ttnn.CoreRange({corners})])"


def _evaluate(code: Code) -> Any:
    import ttnn

    return eval(code.text, {"ttnn": ttnn})


def _source(value: Any) -> str:
    if isinstance(value, Code):
        return value.text
    if name := name_in_ttnn(value):
        return f"ttnn.{name}"
    if isinstance(value, enum.Enum):
        module = "ttnn." if type(value).__module__.startswith("ttnn") else ""
        return f"{module}{type(value).__name__}.{value.name}"
    if callable(value) and (name := getattr(value, "__name__", "")).isidentifier():
        return str(name)
    return repr(value)


def _listed(name: object, values: Any) -> list[Any]:
    if not isinstance(name, str) or not name.isidentifier():
        raise UsageError(f"a space's keys name the function's arguments, which {name!r} cannot")
    if isinstance(values, str | bytes | set | frozenset | Mapping) or not isinstance(values, Iterable):
        raise UsageError(f"{name} needs a list of values, the usual one first, not {values!r}")
    listed = list(islice(values.tolist() if hasattr(values, "tolist") else values, MAX_VALUES + 1))
    if not 1 <= len(listed) <= MAX_VALUES:
        raise UsageError(f"{name} must have from 1 to {MAX_VALUES} values")
    return listed
