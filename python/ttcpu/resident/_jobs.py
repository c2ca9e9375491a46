"""The host's two rings to the dispatcher, and what is under way through them."""

import time
from collections.abc import Callable
from typing import Any

import numpy as np

from ttcpu._base.errors import UsageError
from ttcpu.resident._dispatchers import OnTensix, OnX280
from ttcpu.resident._explain import ResidentError
from ttcpu.resident._grid import Grid
from ttcpu.resident._protocol import RT, blank
from ttcpu.resident._registers import WORD_MASK

ABANDONED = "the runtime was closed before this job had ended"
POLLS_BETWEEN_CHECKS = 64  # that the dispatcher and the kernels still run


def require_progress(can_come: bool) -> None:
    if not can_come:
        raise UsageError("this would wait for ever, since the runtime is paused")


class Job:
    """A command, a stream, a graph or a thread that is under way, or has ended.

    Attributes:
        posts: what a stream has posted so far, or the words that a thread returned.
        registers: a stream's or a graph's, at its end.
        cores: where a command ran.
        seconds: how long it took by the dispatcher's clock, which wraps at 2**32 ticks.
    """

    def __init__(self, poll: Callable[[], bool]) -> None:
        """`poll` looks for news, and tells whether more can come."""
        self.posts: list[int] = []
        self.registers: list[int] = []
        self.cores = range(0)
        self.seconds = 0.0
        self._poll = poll
        self._outcome: int | ResidentError | None = None
        self._is_seen = False

    def done(self) -> bool:
        if self._outcome is None:
            self._poll()
        return self._outcome is not None

    def wait(self, timeout: float | None = None) -> int:
        """Gives a command's result, a stream's or a graph's register 0, or a thread's code.

        Raises:
            ResidentError: it failed.
            TimeoutError: `timeout` seconds of the host's have passed.
        """
        start = time.monotonic()
        while self._outcome is None:
            require_progress(self._poll())
            if self._outcome is None and timeout is not None and time.monotonic() - start > timeout:
                raise TimeoutError(f"the job has not ended after {timeout} s")
        self._is_seen = True
        if isinstance(self._outcome, ResidentError):
            raise self._outcome
        return self._outcome


class Port:
    """A job's tag is its place in a table: the commands', then the runs'."""

    def __init__(
        self, dispatcher: OnTensix | OnX280, grid: Grid, depth: int, explain: Callable[[Any, bool | None], str]
    ) -> None:
        self.dispatcher, self.grid, self.depth, self.explain = dispatcher, grid, depth, explain
        self.desk, self.port = dispatcher.desk, dispatcher.desk["ports"][0]
        self.jobs: dict[int, Job] = {}
        self.failures: list[Job] = []
        self.programs: list[Any] = [None] * RT.RUNS  # as they were uploaded
        self.submitted = self.read = self.polls = 0
        self.is_served = False

    def ring_bell(self) -> None:
        self.desk["bell"].write(1)

    def free_tag(self, tags: range) -> int:
        """Waits for room. The ring has a line for each job, so it cannot overflow."""
        while len(self.jobs) >= self.depth or all(tag in self.jobs for tag in tags):
            require_progress(self.poll())
        return next(tag for tag in tags if tag not in self.jobs)

    def submit(self, command: Any, tag: int) -> Job:
        command["tag"] = tag
        self.port["commands"][self.submitted % RT.RING].write(command)
        self.jobs[tag] = job = Job(self.poll)
        self.submitted += 1
        self.port["submitted"].write(self.submitted & WORD_MASK)
        self.ring_bell()
        return job

    def run(self, program: Any) -> Job:
        """A program that is still in an idle slot only has its registers written."""
        registers, body = program["registers"].copy(), program.copy()
        body["registers"] = 0
        tags = range(RT.RING, RT.RING + RT.RUNS)
        self.free_tag(tags)
        idle = [slot for slot, tag in enumerate(tags) if tag not in self.jobs]
        kept = [slot for slot in idle if self.programs[slot] is not None and np.array_equal(self.programs[slot], body)]
        slot = (kept or [slot for slot in idle if self.programs[slot] is None] or idle)[0]
        self.desk["programs"][slot].write(registers if kept else program)
        self.programs[slot] = body
        command = blank("command")
        command["handler"], command["first"] = RT.RUN, slot
        return self.submit(command, tags[slot])

    def is_alive(self) -> bool:
        return self.dispatcher.is_alive() and not self.grid.has_ended()

    def poll(self) -> bool:
        self.polls += 1
        if self.polls % POLLS_BETWEEN_CHECKS == 0 and self.is_served and not self.is_alive():
            raise ResidentError("the dispatcher or the kernels have stopped; close the runtime and start another")
        return self.take_events() or self.is_served

    def take_events(self) -> bool:
        news = (self.port["posted"].word() - self.read) & WORD_MASK
        for _ in range(news):
            self.hear(self.port["events"][self.read % RT.RING].read())
            self.read += 1
        if news:
            self.port["read"].write(self.read & WORD_MASK)
            self.ring_bell()
        return news != 0

    def hear(self, event: Any) -> None:
        tag, status, value, first = (int(event[name]) for name in ("tag", "status", "value", "first"))
        if status == RT.POSTED:
            self.jobs[tag].posts.append(value)
            return
        job, is_graph = self.jobs.pop(tag), None
        job.seconds = int(event["ticks"]) / self.dispatcher.hertz
        if tag < RT.RING:
            job.cores = range(first, first + int(event["count"]))
        else:
            job.registers = self.desk["programs"][tag - RT.RING]["registers"].read().tolist()
            value, is_graph = job.registers[0], bool(self.programs[tag - RT.RING]["is_graph"])
        job._outcome = value if status == RT.DONE else ResidentError(self.explain(event, is_graph))
        if status != RT.DONE:
            self.failures.append(job)

    def abandon(self) -> None:
        while self.jobs:
            self.jobs.popitem()[1]._outcome = ResidentError(ABANDONED)
