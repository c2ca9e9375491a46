"""Whether a candidate's output is right."""

import sys
from typing import Any

import numpy as np

from ttcpu._base.errors import UsageError
from ttcpu._reports.accuracy import measure
from ttcpu._tune.job import Job
from ttcpu._tune.messages import Run
from ttcpu._tune.outcome import Candidate

LEEWAY = 1.25  # over the first candidate's own error
UNRELATED = 0.5  # an error this large is no measure for others


class Judge:
    def __init__(self, job: Job) -> None:
        self.expected = None if job.expected is None else _flat_arrays(job.expected)
        self.bound = job.max_error
        if self.bound is None and self.expected is None:
            self.bound = job.space.max_error

    def verdict(self, code: dict[str, str], run: Run) -> Candidate:
        """The first that has an output sets whatever the user has not."""
        if run.outputs is None:
            return Candidate(code, dropped=run.dropped)
        self.expected = self.expected or run.outputs
        sizes, wanted = ([array.size for array in arrays] for arrays in (run.outputs, self.expected))
        if sizes != wanted:
            return Candidate(code, run.nanoseconds, dropped=f"wrong output: it has {sizes} values, not {wanted}")
        errors = list(map(measure, self.expected, run.outputs))
        error = min(max(each.relative for each in errors), sys.float_info.max)
        if stray := sum(each.non_finite for each in errors):
            return Candidate(code, run.nanoseconds, dropped=f"wrong output: {stray} values differ in being finite")
        if self.bound is None and error < UNRELATED:
            self.bound = error * LEEWAY
        if error > (self.bound or 0):
            bound = "" if self.bound is None else f", and the bound is {self.bound:.3g}"
            return Candidate(code, run.nanoseconds, error, f"wrong output: its relative error is {error:.3g}{bound}")
        return Candidate(code, run.nanoseconds, error)


def _flat_arrays(expected: Any) -> list[Any]:
    several = isinstance(expected, list | tuple) and all(hasattr(item, "shape") for item in expected)
    try:
        items = expected if several else [expected]
        arrays = [item.detach().double() if hasattr(item, "detach") else item for item in items]
        return [np.asarray(array, np.float64).ravel() for array in arrays]
    except (TypeError, ValueError) as error:
        raise UsageError(f"expected must be a numpy or torch array, or a list of them: {error}") from error
