"""The next candidate to run: the usual one, the promising ones, and then Optuna's. None comes twice."""

import math
import random
from collections.abc import Iterator
from typing import Any, NamedTuple

import optuna

from ttcpu._tune.outcome import Candidate
from ttcpu._tune.space import Grid, Point, Space, as_code

Indices = tuple[int, ...]  # of a value of each choice

LISTABLE = 4096  # a larger space is sampled, not listed
ASKS_BEFORE_DRAWING = 8  # Optuna may keep to what has been tried, or does not go together
RANDOM_TRIALS = 8


class Proposal(NamedTuple):
    indices: Indices
    point: Point
    arguments: dict[str, Any]
    trial: optuna.Trial | None = None


class Proposals:
    def __init__(self, space: Space, grid: Grid, trials: int) -> None:
        self._space, self._choices = space, space.choices(grid)
        self._orders = {name: _order(values) for name, values in self._choices.items()}
        self._distributions = {name: _distribution(values) for name, values in self._choices.items()}
        self._seen: dict[object, float | None] = {}  # the time, if it has one yet
        self._study = optuna.create_study(sampler=optuna.samplers.TPESampler(seed=0, n_startup_trials=RANDOM_TRIALS))
        size = math.prod(map(len, self._choices.values()))
        self._first = [(0,) * len(self._choices), *map(self._indices_of, space.promising(grid))]
        self.total = trials
        if size <= LISTABLE:
            every = [self._nth(n) for n in range(size)]
            distinct = len({self._identity(found) for found in map(self.at, every) if found})
            self.total = min(trials, distinct)
            if distinct <= trials:
                self._first += every
        self._drawn = self._draw(size)

    def at(self, indices: Indices) -> Proposal | None:
        point = {name: values[n] for (name, values), n in zip(self._choices.items(), indices, strict=True)}
        arguments = self._space.arguments(point)
        return None if arguments is None else Proposal(indices, point, arguments)

    def next(self) -> Proposal | None:
        """None when no more can be found."""
        while self._first:
            if proposal := self._take(self._first.pop(0)):
                return proposal
        for _ in range(ASKS_BEFORE_DRAWING):
            trial = self._study.ask(self._distributions)
            indices = tuple(order[trial.params[name]] for name, order in self._orders.items())
            if proposal := self._take(indices):
                return proposal._replace(trial=trial)
            known = self.at(indices)
            self._tell(trial, known and self._seen[self._identity(known)])
        return next(filter(None, map(self._take, self._drawn)), None)

    def learn(self, proposal: Proposal, candidate: Candidate) -> None:
        time = self._seen[self._identity(proposal)] = None if candidate.dropped else candidate.nanoseconds
        trial = proposal.trial
        if trial is None:
            places = (order.index(n) for order, n in zip(self._orders.values(), proposal.indices, strict=True))
            self._study.enqueue_trial(dict(zip(self._orders, places, strict=True)))
            trial = self._study.ask(self._distributions)
        self._tell(trial, time)

    def _tell(self, trial: optuna.Trial, time: float | None) -> None:
        self._study.tell(trial, time, optuna.trial.TrialState.PRUNED if time is None else None)

    def _take(self, indices: Indices) -> Proposal | None:
        proposal = self.at(indices)
        if proposal is None or self._identity(proposal) in self._seen:
            return None
        self._seen[self._identity(proposal)] = None
        return proposal

    def _identity(self, proposal: Proposal) -> object:
        """Several points of a ready-made space may stand for the same arguments."""
        return proposal.indices if self._space.is_listed else tuple(as_code(proposal.arguments).items())

    def _indices_of(self, point: Point) -> Indices:
        return tuple(values.index(point[name]) for name, values in self._choices.items())

    def _nth(self, number: int) -> Indices:
        indices = []
        for values in reversed(self._choices.values()):
            number, index = divmod(number, len(values))
            indices.append(index)
        return tuple(reversed(indices))

    def _draw(self, size: int) -> Iterator[Indices]:
        source = random.Random(0)
        if size <= LISTABLE:
            return map(self._nth, source.sample(range(size), size))
        return (self._nth(source.randrange(size)) for _ in range(16 * LISTABLE))


def _is_numeric(values: list[Any]) -> bool:
    return all(type(value) in (int, float) for value in values)


def _order(values: list[Any]) -> list[int]:
    """Optuna sees numbers in rising order, so that it can take neighbours to be alike."""
    return sorted(range(len(values)), key=values.__getitem__) if _is_numeric(values) else list(range(len(values)))


def _distribution(values: list[Any]) -> optuna.distributions.BaseDistribution:
    if _is_numeric(values):
        return optuna.distributions.IntDistribution(0, len(values) - 1)
    return optuna.distributions.CategoricalDistribution(range(len(values)))
