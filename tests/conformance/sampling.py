"""The pytest plug-in that draws one file's sample, runs it and records each outcome."""

import gc
import hashlib
import heapq
import sys
from collections.abc import Generator
from dataclasses import dataclass
from itertools import zip_longest
from pathlib import Path

import pytest
from adaptations import Adaptations
from jobs import Job, Outcome, Plan, Result, append_result

LEFT_OUT_MARKS = {"quasar", "nightly", "perf", "accuracy"}  # as in the suite's run_ttsim_regression.sh
DRAWS_PER_TEST = 8  # a test that the suite skips gives its place to the next one drawn


@dataclass
class Sample:
    job: Job
    done: set[str]  # in earlier processes
    wanted: int
    progress: Path


class Sampler:
    """Each test's rank is a hash of the seed and its name, and the lowest run: a uniform sample of the file."""

    def __init__(self, plan: Plan, sample: Sample, adaptations: Adaptations) -> None:
        self.plan, self.sample, self.adaptations = plan, sample, adaptations
        self.reports: list[pytest.TestReport] = []

    def draw(self, tests: list[str]) -> list[int]:
        if self.sample.job.only:
            return [index for index, test in enumerate(tests) if test in self.sample.job.only]
        return heapq.nsmallest(
            DRAWS_PER_TEST * self.plan.per_file,
            range(len(tests)),
            key=lambda index: hashlib.sha256(f"{self.plan.seed} {tests[index]}".encode()).digest(),
        )

    def record(self, test: str, outcome: Outcome, detail: str = "") -> None:
        append_result(self.sample.progress, Result(test, outcome, detail))

    @pytest.hookimpl(wrapper=True)
    def pytest_generate_tests(self, metafunc: pytest.Metafunc) -> Generator[None]:
        """Drops the cases that cannot be drawn before pytest builds an item for each, which is slow."""
        if any(mark.name in LEFT_OUT_MARKS for mark in metafunc.definition.iter_markers()):
            metafunc.definition.own_markers = [m for m in metafunc.definition.own_markers if m.name != "parametrize"]
        yield
        calls = [call for call in metafunc._calls if not any(mark.name in LEFT_OUT_MARKS for mark in call.marks)]
        drawn = self.draw([f"{metafunc.definition.nodeid}[{call.id}]" for call in calls])
        metafunc._calls = [calls[index] for index in drawn] or metafunc._calls[:1]

    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> None:
        kept = [item for item in items if not any(mark.name in LEFT_OUT_MARKS for mark in item.iter_markers())]
        drawn = [kept[index] for index in self.draw([item.nodeid for item in kept])]
        items[:] = [item for item in drawn if item.nodeid not in self.sample.done]
        gc.freeze()
        gc.enable()

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        self.reports.append(report)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> bool | None:
        if session.testsfailed:
            return None  # pytest reports the collection's error
        left = self.sample.wanted
        for item, following in zip_longest(session.items, session.items[1:]):
            outcome = self.run_test(item, following)
            left -= outcome != Outcome.SKIPPED
            if left == 0 or outcome == Outcome.FAILED:  # a failure may have left the core stuck
                break
        return True

    def run_test(self, item: pytest.Item, following: pytest.Item | None) -> Outcome:
        self.record(item.nodeid, Outcome.STARTED)
        self.reports.clear()
        launches = self.adaptations.launches
        item.config.hook.pytest_runtest_protocol(item=item, nextitem=following)
        outcome, detail = self.judge(used_card=self.adaptations.launches != launches)
        self.record(item.nodeid, outcome, detail)
        return outcome

    def judge(self, used_card: bool) -> tuple[Outcome, str]:
        for report in self.reports:
            if report.failed:
                return Outcome.FAILED, report.longreprtext
        for report in self.reports:
            if report.skipped and hasattr(report, "wasxfail"):
                return Outcome.SKIPPED, f"fails, as the suite expects: {report.wasxfail}"
            if report.skipped:
                return Outcome.SKIPPED, report.longrepr[2]
        return (Outcome.PASSED, "") if used_card else (Outcome.SKIPPED, "passes without launching a kernel")


def run_sample(plan: Plan, sample: Sample) -> int:
    """The exit status is 0 if every outcome has been recorded."""
    gc.disable()  # collection builds millions of objects and frees few
    adaptations = Adaptations(plan)
    sampler = Sampler(plan, sample, adaptations)
    options = ["--run-simulator", "-p", "xdist.plugin", "-p", "no:cacheprovider", "--tb=short", sample.job.file]
    sys.argv[1:] = options  # the suite looks here to decide whether to load the library
    status = pytest.main(options, plugins=[sampler, adaptations])
    return 0 if sampler.reports or status in (pytest.ExitCode.OK, pytest.ExitCode.NO_TESTS_COLLECTED) else status
