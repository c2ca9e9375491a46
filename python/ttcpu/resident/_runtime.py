"""The runtime that a program holds."""

import atexit
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any, ClassVar

import numpy as np
import numpy.typing as npt

from ttcpu._base import variables
from ttcpu._base.errors import UsageError
from ttcpu._bridge import library
from ttcpu.resident._commands import Command, Cores, Target
from ttcpu.resident._dispatchers import start_dispatcher, tensix_hertz
from ttcpu.resident._explain import RUN_MISTAKES, command_failure, place_in_run, run_mistake, what_cores_say
from ttcpu.resident._grid import LINE_BYTES, Grid, Settings, await_start
from ttcpu.resident._image import FilePath, Image
from ttcpu.resident._jobs import Job, Port
from ttcpu.resident._programs import Bindings, Graph, Stream
from ttcpu.resident._protocol import RT, WORD, Remote, round_up
from ttcpu.resident._regions import Region
from ttcpu.resident._registers import in_range, word_of
from ttcpu.resident._tensors import Array, Pages, rows_in_dram
from ttcpu.resident._threads import Threads

LONGEST_WAIT = 86_400
MOST_LIVE, LONGEST_MESSAGE = 1 << 20, 256
LEAST_THREAD_MEMORY, MOST_THREAD_MEMORY = 1 << 19, 1 << 30


def seconds_of(name: str, value: float) -> float:
    if not isinstance(value, int | float) or not 0 < value <= LONGEST_WAIT:
        raise UsageError(f"{name} must be more than 0 and at most {LONGEST_WAIT} seconds, not {value!r}")
    return value


def paths_of(paths: FilePath | Iterable[FilePath]) -> list[FilePath]:
    return [paths] if isinstance(paths, str | os.PathLike) else list(paths)


class Runtime:
    """Loads files of handlers on every core, and keeps them running until `close`.

    Args:
        device: an open device of one chip, with fast dispatch.
        handlers: a file of handlers, or several.
        buffers: for each circular buffer's index, a tile's data type or a page's bytes, and the number of pages.
        dispatcher: "x280" or "tensix". By default an X280, if the chip has them.
        depth: how many of the host's jobs may be under way.
        wait_seconds: the limit of each wait in a handler, by the card's clock.
        deadline_seconds: the limit of a command, and of a thread's hart between two waits, by the card's clock.
        max_live: the most routed messages that may exist in one command.
        message_bytes: the size of the largest routed message.
        thread_memory: the bytes of DRAM for each cluster's threads and regions. 0 leaves those clusters alone.
        compute_config: a `ttnn.ComputeConfigDescriptor`.
        opt_levels: such as `{"compute": "Os"}`.

    Attributes:
        cores: how many cores take commands. They are numbered row by row.
        width: how many of them make a row.
        clusters: the numbers of the X280 clusters that take threads.
    """

    _open: ClassVar[dict[int, "Runtime"]] = {}  # by chip

    def __init__(
        self,
        device: Any,
        handlers: FilePath | Iterable[FilePath],
        buffers: Mapping[int, tuple[Any, int]] | None = None,
        *,
        dispatcher: str | None = None,
        depth: int = 64,
        wait_seconds: float = 2,
        deadline_seconds: float = 30,
        max_live: int = 0,
        message_bytes: int = 64,
        thread_memory: int = 4 << 20,
        compute_config: Any = None,
        opt_levels: Mapping[str, str] | None = None,
    ) -> None:
        self._image = Image()
        for path in paths_of(handlers):
            self._image = self._image.plus(path)
        if not self._image.files:
            raise UsageError("a runtime needs a file of handlers")
        import ttnn

        settings = Settings(
            dict(buffers or {}),
            round(seconds_of("wait_seconds", wait_seconds) * tensix_hertz(device)),
            in_range("max_live", max_live, 0, MOST_LIVE),
            round_up(in_range("message_bytes", message_bytes, 1, LONGEST_MESSAGE), LINE_BYTES),
            compute_config,
            opt_levels or {},
        )
        in_range("depth", depth, 1, RT.RING)
        if thread_memory != 0:
            in_range("thread_memory, unless it is 0,", thread_memory, LEAST_THREAD_MEMORY, MOST_THREAD_MEMORY)
        seconds_of("deadline_seconds", deadline_seconds)
        self._device, self._chip = device, self._chip_of(device)
        self._is_closed, self._launches = False, 0
        ttnn.synchronize_device(device)  # memory is written directly from here on
        size = device.compute_with_storage_grid_size()
        with ExitStack() as stack:
            self._dispatcher = start_dispatcher(device, dispatcher, size.x * size.y)
            stack.callback(self._dispatcher.free)
            self.cores: int = self._dispatcher.workers
            self.width: int = size.x
            self._grid = Grid(device, self.cores, settings)
            stack.callback(self._grid.free)
            self._desk = self._dispatcher.desk
            self._desk["grid"].write(self._grid.description())
            self._desk["deadline"].write(np.array(round(deadline_seconds * self._dispatcher.hertz), "<u8"))
            self._port = Port(self._dispatcher, self._grid, depth, self._explain)
            self._threads = Threads(self._port, deadline_seconds)
            stack.callback(self._threads.free)
            self.clusters: list[int] = list(self._dispatcher.other_clusters) if thread_memory else []
            for number in self.clusters:
                self._threads.open(device, number, thread_memory)
            self._resume()
            self._cleanup = stack.pop_all()
        self._open[self._chip] = self
        atexit.register(self._shut)

    def __enter__(self) -> "Runtime":
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        self.close() if kind is None else self._shut()

    def submit(self, handler: str | None, *arguments: Any, cores: Cores = None) -> Job:
        """Starts a command, and returns at once unless `depth` jobs are under way.

        Args:
            handler: its name. None does nothing.
            arguments: up to 256 integers, floats and tensors.
            cores: a range of cores; a number of neighbours, wherever they are free; or None for all.
        """
        is_long = len(arguments) > RT.ARGUMENTS
        if len(arguments) > RT.LONG_ARGUMENTS:
            raise UsageError(f"a command has at most {RT.LONG_ARGUMENTS} arguments, not {len(arguments)}")
        command = Command(handler, (), cores).encode(self._target())
        words = np.array([self._word_of(argument) for argument in arguments], WORD)
        if command["tag"] != 0:
            raise UsageError("only a stream or a graph has registers")
        tag = self._port.free_tag(range(RT.RING))
        if is_long:
            page = Remote(*Pages(self._grid.arguments).place_of(tag), WORD)
            page.write(np.pad(words, (0, RT.LONG_ARGUMENTS - len(words))))
            page.word()  # so that it has landed
            command["handler"] = command["handler"] | RT.BY_REFERENCE
            words = np.array([tag], WORD)
        command["arguments"][: len(words)] = words
        return self._port.submit(command, tag)

    def run(self, program: Stream | Graph, registers: Bindings | None = None) -> Job:
        """Starts a stream or a graph. Registers that are not given start at 0."""
        if not isinstance(program, Stream | Graph):
            raise UsageError(f"`run` takes a Stream or a Graph, not {type(program).__name__}")
        return self._port.run(program._encode(self._target(), registers or {}))

    def spawn(
        self, sources: FilePath | Iterable[FilePath], *arguments: Any, clusters: Iterable[int] | None = None
    ) -> Job:
        """Starts a C thread.

        Args:
            sources: a C file that defines `thread_main`, or several files.
            arguments: up to 48 integers, floats, tensors and regions.
            clusters: those that it takes, or None for all. `thread_main` runs on the lowest.
        """
        handlers, words = self._target().handlers, [self._word_of(argument) for argument in arguments]
        return self._threads.spawn(paths_of(sources), words, self.clusters if clusters is None else clusters, handlers)

    def region(self, cluster: int, shape: int | Sequence[int], dtype: npt.DTypeLike = np.uint32) -> Region:
        """Zeros in a cluster's own DRAM bank, which last until the runtime is closed."""
        self._require_open()
        return Region(self._threads.cluster(cluster), shape, dtype)

    def read(self, memory: Any) -> Array:
        """A tensor's or a region's values as they are in DRAM now; bfloat16 comes as float32."""
        return memory._read() if isinstance(memory, Region) else Pages(memory).read()

    def write(self, memory: Any, values: npt.ArrayLike) -> None:
        memory._write(values) if isinstance(memory, Region) else Pages(memory).write(values)

    def load(self, path: FilePath) -> None:
        """Adds a file of handlers, or loads one anew. Held commands, streams, graphs and threads go on afterwards."""
        image, before = self._image.plus(path), self._image
        if not self._port.is_served:
            self._require_open()
            self._image = image
            return
        self._pause()
        try:
            self._image = image
            self._resume()
        except RuntimeError:  # such as the compiler's
            self._image = before
            self._resume()
            raise

    @contextmanager
    def paused(self) -> Iterator[None]:
        """Gives the cores back to TT-NN once the running commands have ended. The rest go on afterwards."""
        self._require_open()
        if not self._port.is_served:
            raise UsageError("the runtime is already paused")
        self._pause()
        try:
            yield
        finally:
            if not self._is_closed:
                self._resume()

    def close(self) -> None:
        """Waits for every job, and gives the device back. Raises the first failure that no `wait` has raised."""
        try:
            while (self._port.jobs or self._threads.running) and self._port.is_served:
                self._port.poll()
                self._threads.poll()
        finally:
            self._shut()
        for job in self._port.failures:
            if not job._is_seen:
                job.wait()

    def _chip_of(self, device: Any) -> int:
        chips = device.get_device_ids()
        if len(chips) != 1:
            raise UsageError(f"a runtime takes a device of one chip, not of {len(chips)}; make a submesh")
        if chips[0] in self._open:
            raise UsageError("this chip already has a runtime; close that first")
        if variables.SLOW_DISPATCH.exists():
            raise UsageError("resident kernels need fast dispatch, since a slow launch waits for its kernels to end")
        return int(chips[0])

    def _require_open(self) -> None:
        if self._is_closed:
            raise UsageError("the runtime is closed")

    def _target(self) -> Target:
        self._require_open()
        return Target(self._image.handlers(), self.cores, self._word_of)

    def _word_of(self, value: Any) -> int:
        if isinstance(value, Region) and value._cluster not in self._threads.clusters.values():
            raise UsageError("this region is another runtime's")
        if hasattr(value, "buffer_address") and (value.device() is None or not value.is_allocated()):
            raise UsageError("a tensor that is an argument must be on the device")
        if hasattr(value, "buffer_address") and self._port.is_served and value.buffer_unique_id() > self._last_buffer:
            raise UsageError("make tensors before the runtime starts, or inside `with runtime.paused()`")
        return word_of(value)

    def _resume(self) -> None:
        import ttnn

        ttnn.synchronize_device(self._device)
        self._last_buffer = rows_in_dram(self._device, 1, LINE_BYTES).buffer_unique_id()
        self._grid.launch(self._image, self._desk, self._dispatcher.kernels())
        self._launches += 1
        self._desk["wanted"].write(self._launches)
        self._port.ring_bell()
        await_start(lambda: self._desk["serving"].word() == self._launches, "the dispatcher")
        self._port.is_served = True

    def _pause(self) -> None:
        self._port.is_served = False
        self._desk["wanted"].write(0)
        self._port.ring_bell()
        while self._desk["serving"].word() != 0 and self._port.is_alive():
            self._port.take_events()
        self._port.take_events()  # while the cores still know why a command failed
        try:
            self._grid.leave()
        except BaseException:
            self._free()
            raise

    def _free(self) -> None:
        self._is_closed = True
        self._port.abandon()
        self._threads.abandon()
        atexit.unregister(self._shut)
        del self._open[self._chip]
        self._cleanup.close()

    def _shut(self) -> None:
        if self._is_closed or library.has_parents_card():  # in a forked child, it is the parent's to shut
            return
        if self._port.is_served:
            self._pause()
        self._free()

    def _explain(self, event: Any, is_graph: bool | None) -> str:
        status, place, first = int(event["status"]), int(event["value"]), int(event["first"])
        if status in RUN_MISTAKES:
            return run_mistake(bool(is_graph), status, place)
        name, details = self._image.name_of(int(event["handler"])), ""
        if status in (RT.FAILED, RT.LATE):
            file = self._image.files.get(name)
            states = self._grid.states(range(first, first + int(event["count"])))
            details = what_cores_say(states, int(event["sequence"]), file.name if file else "")
        prefix = "" if is_graph is None else "at {place} of {kind}, ".format(**place_in_run(is_graph, place))
        return prefix + command_failure(event, name, details)
