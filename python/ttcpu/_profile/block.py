"""`ttcpu.profile()`. The rest is imported when it is used, so that `import ttcpu` costs nothing."""

import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from ttcpu._profile.analysis import Analysis


class Advice(NamedTuple):
    """For an operation: the launches from one line that have the same device operation, tensors and kernels."""

    rule: str  # such as "read barrier"
    place: str  # the kernel's or the program's line, such as "reader.cpp:18"
    text: str
    gain_ns: float  # the most that it could gain, over all the launches of the operation
    gain_share: float  # the same, as a share of their time


class Launch(NamedTuple):
    """One program on one chip. Times and the bound are estimates."""

    code: str  # such as "MatmulDeviceOperation"
    call: str  # such as "ttnn.matmul at model.py:12"
    chip: int
    cores: int
    kernel_ns: float
    dispatch_ns: float  # since the kernels of the chip's launch before
    bound: str
    flops: int
    dram_bytes: int
    module: str  # of a compiled PyTorch model, such as "h.0.attn"; else empty
    kernel_range_ns: tuple[float, float]  # in which a card's time is likely to lie
    advice: tuple[Advice, ...]  # its operation's


class Profile:
    """What `ttcpu.profile()` gives. Its figures are complete once the block has ended, and `str` gives the summary."""

    def __init__(self, folder: str | os.PathLike[str] | None) -> None:
        from ttcpu._profile.collection import Collection

        self._folder = None if folder is None else _folder_for(folder)
        self._collection = Collection()
        self._was_entered = False
        self._final: Analysis | None = None

    def __enter__(self) -> "Profile":
        from ttcpu._base import variables
        from ttcpu._base.errors import TtcpuError
        from ttcpu._bridge import library, resident_chips
        from ttcpu._profile import folder, listening

        if self._was_entered:
            raise TtcpuError("a profile serves one block; call ttcpu.profile() again for another")
        if not (variables.SIMULATOR.exists() or variables.DRIVER_ROOT.exists()):
            raise TtcpuError(
                "ttcpu.profile() needs the virtual card: call ttcpu.use() first, or start the program with "
                "`ttcpu run`. Where there is a real card, set TTCPU_DEVICE=virtual too."
            )
        if resident_chips.chips:
            raise TtcpuError("a profile times whole launches: start it before the resident runtime, or in a pause")
        if self._folder:
            folder.prepare(self._folder)
        listening.finish_launches()
        library.start_profile()
        self._was_entered = True
        self._collection.add_history(library.memory_history(since=None))
        listening.watch_operations()
        listening.hear_replays()
        listening.add(self._collection)
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        from ttcpu._bridge import library
        from ttcpu._profile import card, listening

        try:
            if kind is not KeyboardInterrupt:  # it may be at an endless kernel
                listening.finish_launches()
        finally:
            card.hand_out()
            listening.remove(self._collection)
            self._collection.add_history(library.memory_history(since=self._collection.memory_history["position"]))
            library.stop_profile()
        self._final = self._analysis()
        print(self, file=sys.stderr)
        if self._folder and self._collection.rows:
            from ttcpu._profile.outputs import where

            print(where(self._save(self._folder)), file=sys.stderr)

    @property
    def launches(self) -> list[Launch]:
        """In the order of their starts, as in ops.csv."""
        from ttcpu._profile.ranges import range_of

        if not (analysis := self._analysis()):
            return []
        advice = {
            operation: tuple(
                Advice(
                    each.rule, each.place, each.text, analysis.ns(each.largest), analysis.gain_share(operation, each)
                )
                for each in analysis.advice(operation)
            )
            for operation in analysis.operations
        }
        return [
            Launch(
                code=row.operation.description.code,
                call=row.operation.call,
                chip=row.chip,
                cores=row.cores,
                kernel_ns=self._nanoseconds(row.cycles),
                dispatch_ns=self._nanoseconds(row.gap),
                bound=row.bound,
                flops=row.flops,
                dram_bytes=row.dram_bytes,
                module=row.operation.origin.label,
                kernel_range_ns=range_of(row.bound, self._nanoseconds(row.cycles)),
                advice=advice[row.operation],
            )
            for row in self._collection.in_order()
        ]

    @property
    def kernel_ns(self) -> float:
        """The estimated time in which kernels run, on the busiest chip."""
        return self._nanoseconds(max((chip.cycles for chip in self._collection.chips().values()), default=0))

    @property
    def total_ns(self) -> float:
        """The same with the dispatch between launches."""
        chips = self._collection.chips().values()
        return self._nanoseconds(max((chip.cycles + chip.dispatch for chip in chips), default=0))

    @property
    def total_range_ns(self) -> tuple[float, float]:
        """In which a card's `total_ns` is likely to lie."""
        analysis = self._analysis()
        return analysis.range_on(analysis.busiest_chip) if analysis else (0.0, 0.0)

    @property
    def host_ns(self) -> float:
        """What Python and TT-NN spend on the calls. It is measured on this machine, so it differs from run to run."""
        from ttcpu._profile.host_time import host_times, total_ns

        return total_ns(host_times(self._collection.calls))

    @property
    def peak_l1_bytes(self) -> int:
        """The tensors and circular buffers of the fullest core."""
        analysis = self._analysis()
        return analysis.memory.l1_peak()[0].bytes if analysis else 0

    @property
    def peak_dram_bytes(self) -> int:
        analysis = self._analysis()
        return analysis.memory.dram_peak().bytes if analysis else 0

    def save(self, folder: str | os.PathLike[str]) -> Path:
        """Write report.html, ops.csv, trace.pftrace and host.js in the folder. Gives the report's path."""
        from ttcpu._profile.folder import prepare

        prepare(path := _folder_for(folder))
        return self._save(path)[0]

    def __str__(self) -> str:
        from ttcpu._profile.summary import EMPTY, summary

        analysis = self._analysis()
        return summary(analysis) if analysis else EMPTY

    def _analysis(self) -> "Analysis | None":
        from ttcpu._profile.analysis import Analysis

        return self._final or (Analysis(self._collection) if self._collection.rows else None)

    def _save(self, folder: Path) -> list[Path]:
        from ttcpu._base.errors import TtcpuError
        from ttcpu._profile.folder import new_token, token_of_run
        from ttcpu._profile.outputs import save

        if not (analysis := self._analysis()):
            raise TtcpuError("the profile is empty: no kernel was launched")
        return save(analysis, folder, token_of_run(folder) or new_token())

    def _nanoseconds(self, cycles: int) -> float:
        from ttcpu._profile.bounds import nanoseconds

        return nanoseconds(cycles, self._collection.chip) if self._collection.chip else 0.0


def _folder_for(name: str | os.PathLike[str]) -> Path:
    """A block times one rank's chips, and the others may be given the same folder."""
    from ttcpu._base import post
    from ttcpu._config.settings import profile_folder

    return profile_folder(name) / ("" if post.rank() is None else f"rank{post.rank()}")


def profile(folder: str | os.PathLike[str] | None = None) -> Profile:
    """Estimate how long the operations in a `with` block would take on a card, and print a summary.

        with ttcpu.profile("out") as p:
            y = ttnn.matmul(a, b)
        print(p.kernel_ns)

    The block waits for the open devices as it starts and as it ends. Given a folder, it writes report.html, ops.csv,
    trace.pftrace and host.js there.

    Raises:
        ValueError: the folder cannot be written, or has another's file under one of those names.
        RuntimeError: the card is not the virtual one, or runs with --check, --check-numerics, --shuffle or --gdb.
    """
    return Profile(folder)
