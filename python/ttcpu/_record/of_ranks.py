"""A record of several ranks. Each tells `ttcpu run` of its operations as they come, and that writes all the parts."""

from pathlib import Path

from ttcpu._base import post
from ttcpu._base.errors import TtcpuError
from ttcpu._record.file import Line, Writer
from ttcpu._record.parts import take_part


class FarWriter:
    """In a rank, in place of a `Writer`."""

    def __init__(self, path: Path) -> None:
        self.path, self.chip = path, ""

    def begin(self, name: str, where: str) -> None:
        post.send("record", str(self.path), self.chip, {"name": name, "where": where}, False)

    def finish(self, operation: Line) -> None:
        post.send("record", str(self.path), self.chip, operation, True)


class RanksRecords:
    def __init__(self, ranks: int) -> None:
        self._ranks = ranks
        self._unclaimed: dict[Path, dict[int, Writer]] = {}
        self._writers: dict[tuple[Path, int, int], Writer] = {}
        self._failed: set[Path] = set()

    def take(self, rank: int, process: int, path: Path, chip: str, operation: Line, is_finished: bool) -> None:
        """After a failure nothing more is written, since a record with a gap would mislead."""
        if path in self._failed:
            return
        try:
            writer = self._writer(path, rank, process)
            writer.chip = chip
            if is_finished:
                writer.finish(operation)
            else:
                writer.begin(operation["name"], operation["where"])
        except OSError as error:
            self._failed.add(path)
            raise TtcpuError(f"cannot record to {error.filename or path}: {error.strerror}") from error

    def _writer(self, path: Path, rank: int, process: int) -> Writer:
        """The parts are in the ranks' order, whichever is first. A rank's further processes are workers."""
        if path not in self._unclaimed:
            self._unclaimed[path] = {each: take_part(path, False, each) for each in range(self._ranks)}
        if (path, rank, process) not in self._writers:
            free = self._unclaimed[path]
            self._writers[path, rank, process] = free.pop(rank) if rank in free else take_part(path, True, rank)
        return self._writers[path, rank, process]
