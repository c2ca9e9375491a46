"""Makes what the virtual card finds during a test that test's failure, and lets the session go on."""

from collections.abc import Generator
from types import FrameType

import pytest

from ttcpu._bridge import library
from ttcpu._reports import numerics
from ttcpu._reports.survival import Survivor

Hook = Generator[None, None, None]


class KernelWarning(UserWarning):
    __module__ = "ttcpu"


class Verdicts:
    def __init__(self, timeout: float | None) -> None:
        self.timeout = timeout
        self.in_test = False
        self.survivor = Survivor(self._may_raise)

    @pytest.hookimpl(wrapper=True)
    def pytest_make_collect_report(self) -> Generator[None, pytest.CollectReport, pytest.CollectReport]:
        report = yield
        if error := self.survivor.take()[0]:  # a module ran kernels as it was imported
            report.outcome, report.longrepr = "failed", str(error)
        return report

    @pytest.hookimpl(wrapper=True, trylast=True)
    def pytest_runtest_setup(self, item: pytest.Item) -> Hook:
        __tracebackhide__ = True
        yield from self._phase(item, "setup")

    @pytest.hookimpl(wrapper=True, trylast=True)
    def pytest_runtest_call(self, item: pytest.Item) -> Hook:
        __tracebackhide__ = True
        for value in getattr(item, "funcargs", {}).values():
            self.survivor.expect_work_on(value)
        yield from self._phase(item, "call")

    @pytest.hookimpl(wrapper=True, trylast=True)
    def pytest_runtest_teardown(self, item: pytest.Item) -> Hook:
        __tracebackhide__ = True
        with self.survivor.holding():  # so that every device gets closed
            yield from self._phase(item, "teardown")

    def _phase(self, item: pytest.Item, name: str) -> Hook:
        __tracebackhide__ = True
        self.survivor.test = item.nodeid
        library.limit_time(self.timeout)
        ended_by = None
        try:
            self.in_test = True
            yield
        except (KeyboardInterrupt, pytest.exit.Exception):
            raise
        except BaseException as failure:
            ended_by = failure
        finally:
            self.in_test = False
        self.survivor.wait_for_kernels()
        library.limit_time(None)
        error, others = self.survivor.take(ended_by)
        item.add_report_section(name, "accuracy", numerics.end_section(item.nodeid))
        if error and error is not ended_by:
            item.add_report_section(name, "card warnings", "\n\n".join(others))
            raise error from ended_by
        if ended_by:
            item.add_report_section(name, "card warnings", "\n\n".join(others))
            raise ended_by
        for text in others:
            item.warn(KernelWarning(text))

    def _may_raise(self, frame: FrameType) -> bool:
        """In the test's own code, or in what that has called; never in the midst of pytest's."""
        return self.in_test and not frame.f_globals.get("__name__", "").startswith(
            ("_pytest", "pluggy", "ttcpu._pytest")
        )
