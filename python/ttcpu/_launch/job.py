"""`ttcpu run` while tt-run runs: it hears the ranks, ends them all when one fails, and gives the one status."""

import contextlib
import os
import select
import signal
import subprocess
import sys
import time
from collections.abc import Iterator
from typing import NoReturn

import psutil

from ttcpu._base.post import DamagedLetterError, Letter, Sorter
from ttcpu._launch import keeper
from ttcpu._launch.gathering import Gathering
from ttcpu._launch.tt_run import Plan

FAULT_STATUS = 70
GRACE_SECONDS = 2  # ranks that fail together end by themselves
SECONDS_TO_STOP = keeper.SECONDS_TO_REPORT + 10
SECONDS_TO_ABORT = 10
TICK_SECONDS = 0.1
ENDING_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
MPIRUN = ("prterun", "mpirun")


def run_job(executable: str, plan: Plan) -> NoReturn:
    status = Job(executable, plan).run()
    if status < 0:  # so that a calling shell sees the signal
        signal.signal(-status, signal.SIG_DFL)
        os.kill(os.getpid(), -status)
    sys.exit(keeper.as_status(status))


class Job:
    def __init__(self, executable: str, plan: Plan) -> None:
        self.plan = plan
        self.gathering = Gathering(plan.settings, plan.ranks, self._write)
        self.hosts: dict[int, str] = {}
        self.codes: dict[int, int] = {}  # of the ranks that have ended, in that order
        self.stopped: set[int] = set()
        self.closing: dict[int, tuple[float, Letter]] = {}  # the ranks that close a device amid an exception
        self.signal = 0
        self.stop_at: float | None = None
        self.mpirun: psutil.Process | None = None
        self._stopped_at: float | None = None
        self._aborted_at: float | None = None
        for number in ENDING_SIGNALS:
            if signal.getsignal(number) != signal.SIG_IGN:
                signal.signal(number, lambda number, _frame: self._interrupt(number))
        # At Ctrl-C, tt-run would kill mpirun, and that would not have ended the ranks yet.
        earlier = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
        self.tt_run = subprocess.Popen(
            plan.arguments, executable=executable, env=plan.environment, stderr=subprocess.PIPE, close_fds=False
        )
        self.tree = psutil.Process(self.tt_run.pid)
        signal.pthread_sigmask(signal.SIG_SETMASK, earlier)

    def run(self) -> int:
        """Gives the status, or the signal to die of as a negative number."""
        sorter = Sorter(self.plan.token)
        with _in_case_of_death(self.tree):
            for line in self._lines():
                try:
                    own, letter = sorter.sort(line)
                except DamagedLetterError as error:
                    self.gathering.fail(error)
                    continue
                self._write(own)
                if letter:
                    self._hear(letter)
            self.tt_run.wait()
        self._show_exceptions(before=time.monotonic())
        self.gathering.finish(cut_short=self._unheard() | self.stopped)
        for text in self._last_words():
            self._write(f"ttcpu: error: {text}\n".encode())
        return self._status()

    def _lines(self) -> Iterator[bytes]:
        assert self.tt_run.stderr
        stream, rest = self.tt_run.stderr.fileno(), b""
        while True:
            self._steer()
            self._show_exceptions(before=time.monotonic() - GRACE_SECONDS)
            has_ended = self.tt_run.poll() is not None and not _is_alive(self.mpirun)
            if select.select([stream], [], [], TICK_SECONDS)[0]:
                if not (data := os.read(stream, 1 << 16)):
                    break
                *lines, rest = (rest + data).split(b"\n")
                yield from (line + b"\n" for line in lines)
            elif has_ended:  # an ssh that stays connected holds the stream open
                break
        yield rest

    def _hear(self, letter: Letter) -> None:
        if letter.topic == "began":
            self.hosts[letter.rank] = letter.fields[0]
            self.mpirun = self.mpirun or _mpirun_in(self.tree)
        elif letter.topic == "closing":
            self.closing.pop(letter.rank, None)
            if letter.fields[0]:
                self.closing[letter.rank] = time.monotonic(), letter
        elif letter.topic == "ended":
            self.codes[letter.rank], was_stopped = letter.fields
            if was_stopped:
                self.stopped.add(letter.rank)
            elif self.codes[letter.rank] and self.stop_at is None:
                self.stop_at = time.monotonic() + GRACE_SECONDS
        else:
            self.gathering.take(letter)

    def _show_exceptions(self, before: float) -> None:
        for rank in [rank for rank, (since, _) in self.closing.items() if since <= before]:
            letter = self.closing.pop(rank)[1]
            text = f"ttcpu: rank {rank} waits for the others to close their devices too. It closes its own after this:"
            self._write(letter.tagged(f"{text}\n{letter.fields[0].rstrip()}").encode(errors="backslashreplace"))

    def _interrupt(self, number: int) -> None:
        if self.signal and number == signal.SIGINT:  # the user will not wait for the reports
            self._stopped_at = 0
        self.signal = self.signal or number
        self.stop_at = 0

    def _steer(self) -> None:
        """First the keepers end their programs, and then mpirun ends the keepers."""
        now = time.monotonic()
        if self.gathering.has_failed_to_start:
            self.stop_at = 0
        if self.stop_at is None:
            if self.tt_run.poll() is not None and _is_alive(self.mpirun):  # tt-run was killed
                self.stop_at = 0
        elif self._aborted_at is not None:
            if now > self._aborted_at + SECONDS_TO_ABORT:
                _send(self.mpirun or _mpirun_in(self.tree), signal.SIGKILL)
                self.tt_run.kill()
        elif not self._unheard() or (self.signal and not self.hosts):
            self._abort(now)
        elif self._stopped_at is not None:
            if now > self._stopped_at + SECONDS_TO_STOP:
                self._abort(now)
        elif now >= self.stop_at:
            self._stopped_at = now
            self.gathering.expect_interruptions(are_wanted=bool(self.signal))
            _send(self.mpirun, keeper.STOP)

    def _abort(self, now: float) -> None:
        self._aborted_at = now
        self.mpirun = self.mpirun or _mpirun_in(self.tree)
        _send(self.mpirun or self.tree, signal.SIGTERM)

    def _write(self, text: bytes) -> None:
        try:
            sys.stderr.buffer.write(text)
            sys.stderr.buffer.flush()
        except BrokenPipeError:
            self._interrupt(signal.SIGPIPE)
        except OSError:  # a full disk, or a terminal that has gone, must not leave the ranks untended
            self.gathering.has_failed = True

    def _unheard(self) -> set[int]:
        return set(range(self.plan.ranks)) - self.codes.keys()

    def _failures(self) -> dict[int, int]:
        return {rank: code for rank, code in self.codes.items() if code and rank not in self.stopped}

    def _last_words(self) -> Iterator[str]:
        if self.signal:
            return
        for rank, code in self._failures().items():
            yield f"rank {rank} (on {self.hosts[rank]}) {_ending(code)}"
        if self.stopped and self._failures():
            yield f"{_named(self.stopped)} still running, and had to be ended"
        if self.hosts and self._unheard():
            gone = [rank for rank in self.codes if rank not in self.stopped and not self._failures()]
            after = f", after rank {gone[0]} had left with status 0" if gone else ""
            yield f"{_named(self._unheard())} killed with no last report{after}; mpirun tells more above"
        elif self._has_lost_all():
            yield "nothing was heard of the ranks: mpirun must forward their standard error to its own, line by line"

    def _has_lost_all(self) -> bool:
        return not (self.hosts or self.tt_run.returncode or self.plan.is_dry)

    def _status(self) -> int:
        if self.signal:
            return -self.signal
        if failures := self._failures():
            return keeper.as_status(next(iter(failures.values())))
        if self.tt_run.returncode and self._aborted_at is None:
            return keeper.as_status(self.tt_run.returncode)
        has_lost_some = self._has_lost_all() or bool(self.hosts and self._unheard())
        return FAULT_STATUS if self.gathering.has_failed or self.stopped or has_lost_some else 0


def _ending(code: int) -> str:
    if code < 0:
        return f"was killed by signal {-code} ({signal.strsignal(-code)})"
    return f"ended with status {code}"


def _named(ranks: set[int]) -> str:
    return f"rank {min(ranks)} was" if len(ranks) == 1 else f"ranks {', '.join(map(str, sorted(ranks)))} were"


def _mpirun_in(tree: psutil.Process) -> psutil.Process | None:
    with contextlib.suppress(psutil.Error):
        for process in tree.children(recursive=True):
            with contextlib.suppress(psutil.Error):
                if process.name() in MPIRUN:
                    return process
    return None


def _is_alive(process: psutil.Process | None) -> bool:
    try:
        return process is not None and process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False


def _send(process: psutil.Process | None, number: int) -> None:
    with contextlib.suppress(psutil.Error):
        if process:
            process.send_signal(number)


@contextlib.contextmanager
def _in_case_of_death(tree: psutil.Process) -> Iterator[None]:
    """A child ends the job if this process is killed, or fails in here."""
    reading, writing = os.pipe()
    if not (child := os.fork()):
        try:
            signal.pthread_sigmask(signal.SIG_BLOCK, ENDING_SIGNALS)
            os.close(writing)
            os.read(reading, 1)
            if mpirun := _mpirun_in(tree):
                _send(mpirun, signal.SIGTERM)
                tree.wait(SECONDS_TO_ABORT)  # meanwhile this holds their standard error open
            else:
                _send(tree, signal.SIGTERM)
        finally:
            os._exit(0)
    os.close(reading)
    try:
        yield
    finally:
        os.close(writing)
        os.waitpid(child, 0)
