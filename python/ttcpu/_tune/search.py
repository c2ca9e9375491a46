"""One search, from the usual configuration to the result."""

import contextlib
import hashlib
import inspect
from collections.abc import Callable, Iterator

import optuna

from ttcpu._base.errors import TtcpuError
from ttcpu._base.progress import notice, step
from ttcpu._base.version import __version__
from ttcpu._tune.display import progress, show_result
from ttcpu._tune.job import Job
from ttcpu._tune.journal import Journal, open_journal
from ttcpu._tune.judge import Judge
from ttcpu._tune.messages import Run
from ttcpu._tune.outcome import Candidate, Result
from ttcpu._tune.pool import Pool, card_variables, open_pool
from ttcpu._tune.proposals import Proposal, Proposals
from ttcpu._tune.space import as_code

ANY_GRID = (8, 8)  # to tell spaces apart before the card is known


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
        ended = _Search(job, judge, pool, proposals, stack.enter_context(progress(proposals.total))).run(journal)
    candidates = [candidate for _, candidate in ended]
    kept = [(proposal, candidate) for proposal, candidate in ended if not candidate.dropped]
    if not kept:
        raise TtcpuError(f"all {len(ended)} candidates were dropped. The first: {candidates[0].dropped}")
    proposal, best = min(kept, key=lambda pair: (pair[1].nanoseconds, pair[1].error, pair[0].indices))
    result = Result(best, candidates, pool.card.is_real, proposal.arguments)
    show_result(result)
    return result


class _Search:
    def __init__(
        self, job: Job, judge: Judge, pool: Pool, proposals: Proposals, show: Callable[[list[Candidate], str], None]
    ) -> None:
        self._job, self._judge, self._pool, self._proposals, self._show = job, judge, pool, proposals, show
        self._ended: list[tuple[Proposal, Candidate]] = []
        self._started = 0

    def run(self, journal: Journal) -> list[tuple[Proposal, Candidate]]:
        self._resume(journal, self._run_until_one_works())
        while True:
            while self._pool.has_room() and self._start_next():
                pass
            if not self._pool.is_busy():
                return self._ended
            proposal, run = self._pool.next_run()
            self._end(proposal, run, journal)

    def _run_until_one_works(self) -> Run:
        """One at a time, as the others are compared with it. A resumed search runs it again, to notice any edit."""
        while self._start_next():
            proposal, run = self._pool.next_run()
            self._end(proposal, run, None)
            if not run.dropped:
                return run
        return Run()

    def _resume(self, journal: Journal, first: Run) -> None:
        if first.outputs is None:
            return
        card = self._pool.card
        outputs = [output.tobytes() for output in first.outputs]
        entries = journal.resume(_digest(journal.search_name, card, card.is_real or first.nanoseconds, *outputs))
        run_again = {proposal.indices for proposal, _ in self._ended}
        for indices, candidate in entries:
            if indices not in run_again and (proposal := self._proposals.at(indices)):
                self._proposals.learn(proposal, candidate)
                self._ended.append((proposal, candidate))
        if not entries:
            for proposal, candidate in self._ended:
                journal.add(proposal.indices, candidate)
        elif len(self._ended) > self._started:
            notice(f"resuming after {len(self._ended)} candidates")
        self._started = len(self._ended)

    def _start_next(self) -> bool:
        proposal = self._proposals.next() if self._started < self._proposals.total else None
        if proposal:
            self._pool.start(proposal)
            self._started += 1
        return proposal is not None

    def _end(self, proposal: Proposal, run: Run, journal: Journal | None) -> None:
        candidate = self._judge.verdict(as_code(proposal.arguments), run)
        if journal:
            journal.add(proposal.indices, candidate)
        self._proposals.learn(proposal, candidate)
        self._ended.append((proposal, candidate))
        self._show([each for _, each in self._ended], self._job.space.label(proposal.point))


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
    return _digest(__version__, card_variables(), name, source, sizes, space, job.max_error, *expected)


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
