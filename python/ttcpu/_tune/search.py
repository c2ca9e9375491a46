"""One search, from the usual configuration to the result."""

import contextlib
import errno
import hashlib
import inspect
import os
from collections.abc import Callable, Iterator

import optuna

from ttcpu._base.errors import TtcpuError
from ttcpu._base.progress import notice, step
from ttcpu._tune.display import progress, show_dropped, show_result
from ttcpu._tune.job import Job
from ttcpu._tune.journal import Journal, open_journal
from ttcpu._tune.judge import Judge
from ttcpu._tune.messages import Run
from ttcpu._tune.outcome import Candidate, Result
from ttcpu._tune.pool import Pool, card_variables, open_pool
from ttcpu._tune.proposals import Proposal, Proposals
from ttcpu._tune.space import as_code

FAILED_CHECK = "failed --check: "
FIRST_RELEASE = "0.1.0"  # which its digests hold, so that later ones must too
ANY_GRID = (8, 8)  # to tell spaces apart before the card is known

Show = Callable[[list[Candidate], str], None]


def search(job: Job) -> Result:
    judge = Judge(job)
    name = _name_of(job, judge)
    with contextlib.ExitStack() as stack:
        stack.enter_context(_quiet_optuna())
        journal = stack.enter_context(open_journal(job.journal, name))
        with step("opening the device"):
            pool = stack.enter_context(open_pool(job))
        notice(f"tuning on {pool.card}; times are {'measured' if pool.card.is_real else 'estimates'}")
        proposals = Proposals(job.space, pool.card.grid, job.trials)
        searching = _Search(job, judge, pool, proposals, journal, name)
        with progress(proposals.total) as show:
            searching.run(show)
        winner = searching.winner()
    candidates = [candidate for _, candidate in searching.ended]
    if winner is None:
        raise TtcpuError(f"all {len(candidates)} candidates were dropped. The first: {candidates[0].dropped}")
    proposal, best = winner
    result = Result(best, candidates, pool.card.is_real, proposal.arguments)
    show_result(result)
    return result


class _Search:
    def __init__(self, job: Job, judge: Judge, pool: Pool, proposals: Proposals, journal: Journal, name: str) -> None:
        self._job, self._judge, self._pool, self._proposals = job, judge, pool, proposals
        self._journal, self._name = journal, name
        self.ended: list[tuple[Proposal, Candidate]] = []
        self._started = 0

    def run(self, show: Show) -> None:
        while self._start_next():  # one at a time until one works, as the others are compared with it
            run = self._end_next(show, keep=False)
            if not run.dropped:
                self._resume(run)
                break
        while True:
            while self._pool.has_room() and self._start_next():
                pass
            if not self._pool.is_busy():
                return
            self._end_next(show, keep=True)

    def winner(self) -> tuple[Proposal, Candidate] | None:
        """The fastest that passes --check: a race can give the right output here, and a wrong one on a card."""
        kept = [pair for pair in self.ended if not pair[1].dropped]
        for proposal, candidate in sorted(kept, key=lambda pair: (pair[1].nanoseconds, pair[1].error, pair[0].indices)):
            if self._pool.card.is_real:
                notice("a real card cannot look for races; run the result once under `ttcpu run --check`")
                return proposal, candidate
            with step(f"checking {self._job.space.label(proposal.point)}"):
                run = self._pool.check(proposal)
            _stop_if_disk_is_full(run)
            is_the_measure = candidate is kept[0][1]
            reason = run.dropped if is_the_measure else self._judge.verdict(candidate.code, run).dropped
            checked = candidate._replace(dropped=reason and FAILED_CHECK + reason)
            self._journal.add(proposal.indices, checked)
            if not checked.dropped:
                return proposal, candidate
            self.ended = [(each, checked if each is proposal else outcome) for each, outcome in self.ended]
            show_dropped(checked.dropped)
        return None

    def _resume(self, first: Run) -> None:
        """The first candidate has run again, so that any edit is noticed."""
        card, journal = self._pool.card, self._journal
        outputs = [output.tobytes() for output in first.outputs or []]
        earlier = journal.entries.get(self.ended[-1][0].indices)

        def is_of_first_release(identity: str) -> bool:
            """Whose timing model gave other estimates."""
            time = card.is_real or (earlier and earlier.nanoseconds)
            return identity == _digest(self._name, card, time, *outputs)

        journal.resume(_digest(self._name, card, *outputs, card.is_real or first.nanoseconds), is_of_first_release)
        if journal.entries and earlier and not card.is_real and earlier.nanoseconds != first.nanoseconds:
            notice("the journal's times are an earlier ttcpu's estimates")
        run_again = {proposal.indices for proposal, _ in self.ended}
        for proposal, candidate in self.ended:
            journal.add(proposal.indices, candidate)
        for indices, candidate in journal.entries.items():
            if indices not in run_again and (known := self._proposals.at(indices)):
                if (candidate.dropped or "").startswith(FAILED_CHECK):  # it may be mended or suppressed by now
                    candidate = candidate._replace(dropped=None)
                self._proposals.learn(known, candidate)
                self.ended.append((known, candidate))
        if len(self.ended) > self._started:
            notice(f"resuming after {len(self.ended)} candidates")
        self._started = len(self.ended)

    def _start_next(self) -> bool:
        proposal = self._proposals.next() if self._started < self._proposals.total else None
        if proposal:
            self._pool.start(proposal)
            self._started += 1
        return proposal is not None

    def _end_next(self, show: Show, *, keep: bool) -> Run:
        proposal, run = self._pool.next_run()
        _stop_if_disk_is_full(run)
        candidate = self._judge.verdict(as_code(proposal.arguments), run)
        if keep:
            self._journal.add(proposal.indices, candidate)
        self._proposals.learn(proposal, candidate)
        self.ended.append((proposal, candidate))
        show([each for _, each in self.ended], self._job.space.label(proposal.point))
        return run


def _stop_if_disk_is_full(run: Run) -> None:
    """That is no fault of the candidate's, which the journal would hold against it for good."""
    if any(os.strerror(number) in (run.dropped or "") for number in (errno.ENOSPC, errno.EDQUOT)):
        raise TtcpuError(f"a disk is full; the same search goes on once there is room. A candidate {run.dropped}")


def _name_of(job: Job, judge: Judge) -> str:
    """The same for a search that is started again, in any process."""
    try:
        source = inspect.getsource(job.function)
    except (OSError, TypeError):
        source = ""
    name = getattr(job.function, "__qualname__", "")
    sizes = None if job.space.is_listed else vars(job.space)
    space = [as_code({choice: x}) for choice, values in job.space.choices(ANY_GRID).items() for x in values]
    expected = [array.tobytes() for array in judge.expected or []]
    return _digest(FIRST_RELEASE, card_variables(), name, source, sizes, space, job.max_error, *expected)


def _digest(*parts: object) -> str:
    digest = hashlib.sha256()
    for part in parts:
        digest.update(part if isinstance(part, bytes) else ascii(part).encode())
    return digest.hexdigest()[:32]


@contextlib.contextmanager
def _quiet_optuna() -> Iterator[None]:
    before = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    try:
        yield
    finally:
        optuna.logging.set_verbosity(before)
