"""The letters of all ranks become one summary, and one of each file, on the machine of `ttcpu run`."""

import contextlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from ttcpu._base.errors import TtcpuError
from ttcpu._base.post import Letter
from ttcpu._config.settings import Settings
from ttcpu._record.of_ranks import RanksRecords
from ttcpu._reports import coverage, report_file
from ttcpu._reports.of_ranks import RanksFindings

if TYPE_CHECKING:
    from ttcpu._profile.collection import Collection


class Gathering:
    def __init__(self, settings: Settings, ranks: int, write: Callable[[bytes], None]) -> None:
        self.has_failed = self.has_failed_to_start = False
        self._ranks, self._write = ranks, write
        self._findings = RanksFindings(ranks, self._show)
        self._records = RanksRecords(ranks)
        self._profiles: dict[Path, dict[int, Collection]] = {settings.profile: {}} if settings.profile else {}
        self._started = {settings.checks.report, settings.checks.coverage, settings.record}
        self._errors: set[str] = set()

    def take(self, letter: Letter) -> None:
        rank, process, _, topic, fields = letter
        with self._telling_of_errors():
            if topic == "start":
                self._start(*fields)
            elif topic == "report":
                report_file.add_to(Path(fields[0]), {"rank": rank, "process": fields[1]}, *fields[2:])
            elif topic == "coverage":
                coverage.add_to(Path(fields[0]), fields[1])
            elif topic == "record":
                self._records.take(rank, process, Path(fields[0]), *fields[1:])
            elif topic == "profile":
                self._profiles.setdefault(Path(fields[0]), {})[rank] = fields[1]
            else:
                self._findings.take(letter)

    def expect_interruptions(self, are_wanted: bool) -> None:
        self._findings.shows_interruptions = are_wanted

    def fail(self, error: Exception) -> None:
        self.has_failed = True
        if str(error) not in self._errors:
            self._errors.add(str(error))
            self._show(f"ttcpu: error: {error}\n")

    def finish(self, cut_short: set[int]) -> None:
        for folder, collections in self._profiles.items():
            from ttcpu._profile.of_ranks import write_profile

            with self._telling_of_errors():
                write_profile(collections, self._ranks, folder, self._show)
        self._findings.finish(cut_short)

    def _start(self, what: str, name: str, card: str = "") -> None:
        """A file that only the ranks know of, as from an option of pytest's."""
        if (path := Path(name)) in self._started:
            return
        self._started.add(path)
        try:
            if what == "record":
                from ttcpu._record.recorder import start_file

                start_file(path, card)
            else:
                (report_file if what == "report" else coverage).start_file(path)
        except TtcpuError:
            self.has_failed_to_start = True
            raise

    def _show(self, text: str) -> None:
        self._write(text.encode(errors="backslashreplace"))

    @contextlib.contextmanager
    def _telling_of_errors(self) -> Iterator[None]:
        try:
            yield
        except TtcpuError as error:
            self.fail(error)
