"""What a search gives back."""

import dataclasses
from typing import Any, NamedTuple

from ttcpu._tune.space import evaluated


class Candidate(NamedTuple):
    code: dict[str, str]  # each argument, as Python
    nanoseconds: float | None = None
    error: float | None = None  # the root mean square of its output's error, over the right output's
    dropped: str | None = None  # the reason


@dataclasses.dataclass(frozen=True)
class Result:
    best: Candidate
    candidates: list[Candidate]  # the usual configuration first, then as they ended
    measured: bool  # on a real card; else the times are estimates
    _arguments: dict[str, Any] = dataclasses.field(repr=False)

    @property
    def arguments(self) -> dict[str, Any]:
        """The best candidate's, to call the function with."""
        return evaluated(self._arguments)

    @property
    def code(self) -> str:
        """The same, to paste."""
        return "".join(f"{name} = {text}\n" for name, text in self.best.code.items())
