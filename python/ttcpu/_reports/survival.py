"""For a test session or a notebook, which must outlive a faulty kernel: findings become a Python exception."""

import contextlib
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from types import FrameType
from typing import Any

from ttcpu._base import ledger, post, variables
from ttcpu._bridge import ending, library
from ttcpu._bridge.operations import Call, is_capturing, tensors_in, watch
from ttcpu._bridge.ranks import wait_for
from ttcpu._bridge.resident_chips import keeps_kernels
from ttcpu._reports.findings import Finding, findings_in, fold
from ttcpu._reports.layout import render
from ttcpu._reports.review import Review, judge, review, save_totals
from ttcpu._reports.summary import summary


class KernelError(RuntimeError):
    """Its message is the report."""

    __module__ = "ttcpu"


class Survivor:
    """Keeps the findings of the present test or cell. A fatal one is raised at once, where `may_raise` allows."""

    def __init__(self, may_raise: Callable[[FrameType], bool]) -> None:
        self.test: str | None = None
        self.takes = 0
        self._may_raise = may_raise
        self._findings: list[Finding] = []  # not yet reviewed, since their causes may be still to come
        self._taken: list[Finding] = []
        self._suppressed = 0
        self._devices: dict[int, Any] = {}  # those that may still be at work
        self._raised: KernelError | None = None
        self._holding = False
        on_main_thread = threading.current_thread() is threading.main_thread()
        number = signal.SIGRTMAX - 3 if on_main_thread else 0
        if number:
            signal.signal(number, self._on_fatal_finding)
        library.survive(int(number))
        watch(self._note_devices)
        self._outer_ledger = variables.LEDGER.text()
        ledger.keep()  # the errors of a test's own processes are that test's
        ending.at_end(self._retire)
        os.register_at_fork(after_in_child=_leave_to_parent)
        global survivor
        survivor = self

    def add(self, findings: list[Finding]) -> None:
        self._findings += findings

    def expect_work_on(self, value: object) -> None:
        if isinstance(value, getattr(sys.modules.get("ttnn"), "MeshDevice", ())):
            self._devices[id(value)] = value

    def wait_for_kernels(self) -> None:
        """Launches are asynchronous, so a mistake would else be blamed on the next test or cell."""
        devices, self._devices = self._devices, {}
        if (variables.PATIENCE.text() or "").lower() == "off":  # kernels may be meant to stay, and wait for the host
            return
        for device in devices.values():
            with self.holding(), contextlib.suppress(RuntimeError):  # it may be closed
                if not is_capturing(device) and not keeps_kernels(device):
                    wait_for(device)

    def take(self, ended_by: BaseException | None = None) -> tuple[KernelError | None, list[str]]:
        """The errors so far as one exception, which is `ended_by` if that told of them all; and the other reports."""
        with self.holding():
            self._fetch()
            findings, suppressed, _ = _reviewed(self._findings, replacing=False, test=self.test)
            self._findings = []
            if post.rank() is not None and (errors := [finding for finding in findings if finding.is_error]):
                post.send("held", [(finding, render(finding)) for finding in errors])
            self._taken = fold([*self._taken, *findings])
            self._suppressed += suppressed
            raised, self._raised = self._raised, None
            self.takes += 1
            error = _as_error(findings, ending.others_errors())
            if error and raised and ended_by is raised and error.args == raised.args:
                error = raised
            return error, [render(finding) for finding in findings if not (finding.is_error or finding.is_stock_note)]

    @contextlib.contextmanager
    def holding(self) -> Iterator[None]:
        """Nothing is raised in here; what is found waits for `take`."""
        before, self._holding = self._holding, True
        try:
            yield
        finally:
            self._holding = before

    def _fetch(self) -> list[Finding]:
        findings = findings_in(library.take_findings())
        self.add(findings)
        return findings

    def _on_fatal_finding(self, _signal: int, frame: FrameType | None) -> None:
        __tracebackhide__ = True
        if self._holding or frame is None or not self._may_raise(frame):
            return
        with self.holding():
            if not any(finding.severity == "fatal" for finding in self._fetch()):
                return  # a late signal
            self._raised = _as_error(judge(self._findings)[0])
        if self._raised:
            raise self._raised

    def _note_devices(self, call: Call, proceed: Callable[[], Any]) -> Any:
        __tracebackhide__ = True
        for tensor in tensors_in((call.args, call.kwargs)):
            if tensor.is_allocated():
                self.expect_work_on(tensor.device())
        self.expect_work_on(call.kwargs.get("device"))
        return proceed()

    def _retire(self) -> None:
        """Kernels may still run as TT-Metal closes down, after Python has."""
        if survivor is not self:
            self._devices.clear()
            return
        variables.LEDGER.set(self._outer_ledger)
        library.survive(None)
        self._devices.clear()  # or nanobind complains of a leak
        error, others = self.take()
        for text in others + [str(error)] * bool(error):
            print(text, file=sys.stderr)
        if error:
            ending.fail("late-finding")
        totals = library.take_totals()
        if not save_totals(totals, os.getpid()):
            ending.fail(ledger.UNWRITTEN)
        if totals and post.rank() is None and (line := summary(self._taken, self._suppressed, totals)):
            print(line, file=sys.stderr)


survivor: Survivor | None = None


def announce(finding: Finding) -> bool:
    """For one that Python has made. False if it is suppressed."""
    if survivor:
        survivor.add([finding])
        return bool(judge([finding])[0])
    if not _reviewed([finding], replacing=True).kept:
        return False
    if not post.send("shown", [(finding, render(finding))]):
        sys.stderr.write(f"{render(finding)}\n\n")
    if finding.is_error:
        ending.fail(finding.kind)
    return True


def _reviewed(findings: list[Finding], *, replacing: bool, test: str | None = None) -> Review:
    if not findings:
        return Review([], 0, True)
    outcome = review(findings, os.getpid(), replacing=replacing, test=test)
    if not outcome.is_saved:
        ending.fail(ledger.UNWRITTEN)
    return outcome


def _leave_to_parent() -> None:
    """A forked child reports as any program does."""
    global survivor
    survivor = None


def _as_error(findings: list[Finding], of_others: str | None = None) -> KernelError | None:
    reports = list(dict.fromkeys(render(finding) for finding in findings if finding.is_error))
    if of_others:
        reports.append(f"tt-cpu: {of_others}, which this one started. The reports went to standard error.")
    return KernelError("\n\n".join(reports)) if reports else None
