"""The Tensix cores: their memory, and launching an image on them."""

import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from ttcpu._base.errors import UsageError
from ttcpu._base.plain_path import kernel_path
from ttcpu._bridge import resident_chips
from ttcpu.resident._explain import ResidentError, name_cores, unfinished_bodies
from ttcpu.resident._image import BODIES, Image
from ttcpu.resident._protocol import INCLUDE, LAYOUTS, RT, WORD, Remote, blank, halves, round_up
from ttcpu.resident._registers import in_range
from ttcpu.resident._tensors import Pages, rows_in_dram

LINE_BYTES = 64  # what reads of DRAM are aligned to
START_SECONDS = 600  # of the host; on a card a start takes milliseconds
MOST_BUFFERS = 32


def await_start(has_started: Callable[[], object], what: str) -> None:
    end = time.monotonic() + START_SECONDS
    while not has_started():
        if time.monotonic() > end:
            raise ResidentError(f"{what} did not start")


@dataclass(frozen=True)
class Settings:
    buffers: Mapping[int, tuple[Any, int]]
    wait_cycles: int
    max_live: int
    message_bytes: int
    compute_config: Any
    opt_levels: Mapping[str, str]


class Cores:
    """The grid's first cores, row by row, or its last one, with the same range of L1 on each."""

    def __init__(self, device: Any, numbers: range, l1_bytes: int) -> None:
        import ttnn

        (self.chip,) = device.get_device_ids()
        self.width, self.numbers = device.compute_with_storage_grid_size().x, numbers
        logical = [ttnn.CoreCoord(n % self.width, n // self.width) for n in numbers]
        self.places = [device.worker_core_from_logical_core(core) for core in logical]
        whole = len(logical) - len(logical) % self.width if numbers.start == 0 else 0
        parts = [part for part in (logical[:whole], logical[whole:]) if part]
        self.ranges = ttnn.CoreRangeSet([ttnn.CoreRange(part[0], part[-1]) for part in parts])
        words = round_up(l1_bytes + LINE_BYTES, LINE_BYTES) // 4
        shard = ttnn.ShardSpec(self.ranges, (1, words), ttnn.ShardOrientation.ROW_MAJOR)
        memory = ttnn.MemoryConfig(ttnn.TensorMemoryLayout.HEIGHT_SHARDED, ttnn.BufferType.L1, shard)
        shape = ttnn.Shape([len(numbers), words])
        self.tensor = ttnn.allocate_tensor_on_device(shape, ttnn.uint32, ttnn.ROW_MAJOR_LAYOUT, device, memory)
        self.address = round_up(self.tensor.buffer_address(), LINE_BYTES)

    def view(self, core: int, layout: str, offset: int = 0) -> Remote:
        place = self.places[core]
        return Remote(self.chip, place.x, place.y, self.address + offset, LAYOUTS[layout])

    def kernel(self, source: str, config: Any, arguments: list[int], opt_level: Any = None) -> Any:
        import ttnn

        return ttnn.KernelDescriptor(
            kernel_source=source,
            source_type=ttnn.KernelDescriptor.SourceType.SOURCE_CODE,
            core_ranges=self.ranges,
            common_runtime_args=arguments,
            opt_level=opt_level,
            config=config,
            compiler_include_paths=[kernel_path(INCLUDE)],
        )


class Grid:
    MAIL_OFFSET = round_up(LAYOUTS["core"].itemsize, LINE_BYTES)

    def __init__(self, device: Any, count: int, settings: Settings) -> None:
        self.device, self.count, self.settings = device, count, settings
        for index, buffer in settings.buffers.items():
            if not isinstance(buffer, tuple | list) or len(buffer) != 2:
                raise UsageError(f"buffer {index} needs a data type or a page's bytes, and a number of pages")
        self.buffer_pages = {
            in_range("a buffer's index", index, 0, MOST_BUFFERS - 1): in_range("a buffer's pages", pages, 1, 2**15 - 1)
            for index, (_, pages) in sorted(settings.buffers.items())
        }
        self.opt_levels = {body: opt_level_of(body, level) for body, level in settings.opt_levels.items()}
        messages = 2 * RT.PACKET + count * RT.MAIL_RING
        mail_bytes = LAYOUTS["mail"].itemsize + messages * settings.message_bytes if settings.max_live else 0
        self.cores = Cores(device, range(count), self.MAIL_OFFSET + mail_bytes)
        self.arguments = rows_in_dram(device, RT.RING, 4 * RT.LONG_ARGUMENTS)
        self.queues = rows_in_dram(device, count, max(settings.max_live, 1) * settings.message_bytes)
        self.end_mark = rows_in_dram(device, 1, 4)
        self.end_word = Remote(*Pages(self.end_mark).place_of(0), WORD)

    def free(self) -> None:
        for tensor in (self.cores.tensor, self.arguments, self.queues, self.end_mark):
            tensor.deallocate()

    def description(self) -> Any:
        grid, width = blank("grid"), self.cores.width
        grid["cores"], grid["width"], grid["core_address"] = self.count, width, self.cores.address
        for core, place in enumerate(self.cores.places):
            grid["x"][core % width], grid["y"][core // width] = place.x, place.y
        return grid

    def states(self, cores: range) -> dict[int, Any]:
        return {core: self.cores.view(core, "core").read() for core in cores}

    def launch(self, image: Image, desk: Remote, other_kernels: list[Any]) -> None:
        import ttnn

        self.clear(desk)
        configs = {
            "reader": ttnn.DataMovementConfigDescriptor(ttnn.DataMovementProcessor.RISCV_0, ttnn.NOC.RISCV_0_default),
            "writer": ttnn.DataMovementConfigDescriptor(ttnn.DataMovementProcessor.RISCV_1, ttnn.NOC.RISCV_1_default),
            "compute": self.settings.compute_config or ttnn.ComputeConfigDescriptor(),
        }
        kernels = [
            self.cores.kernel(
                image.source(body, self.buffer_pages), configs[body], [self.cores.address], self.opt_levels.get(body)
            )
            for body in BODIES
        ]
        buffers = []
        for index, (kind, pages) in self.settings.buffers.items():
            dtype, page_bytes = (ttnn.uint32, kind) if isinstance(kind, int) else (kind, ttnn.tile_size(kind))
            if page_bytes <= 0 or page_bytes % LINE_BYTES:
                raise UsageError(
                    f"buffer {index}'s pages have {page_bytes} bytes, which is no multiple of {LINE_BYTES}"
                )
            formats = [ttnn.CBFormatDescriptor(index, dtype, page_bytes)]
            buffers.append(ttnn.CBDescriptor(pages * page_bytes, self.cores.ranges, formats))
        stop_flag = ttnn.SemaphoreDescriptor(id=0, core_ranges=self.cores.ranges, initial_value=0)
        program = ttnn.ProgramDescriptor([*kernels, *other_kernels], [stop_flag], buffers)
        ttnn.generic_op([self.arguments, self.cores.tensor], program)
        resident_chips.chips.add(self.cores.chip)
        one = ttnn.Tensor([1], [1, 1], ttnn.uint32, ttnn.ROW_MAJOR_LAYOUT)
        ttnn.copy_host_to_device_tensor(one, self.end_mark)  # it is queued behind the kernels
        for core in range(self.count):
            await_start(self.cores.view(core, "core")["stop_address"].word, name_cores([core]))

    def has_ended(self) -> bool:
        return self.end_word.word() != 0

    def clear(self, desk: Remote) -> None:
        self.end_word.write(0)
        state, settings = blank("core"), self.settings
        state["one"]["value"], state["grid"] = 1, self.description()
        state["wait_cycles"] = halves(settings.wait_cycles)
        state["dispatchers_bell"] = desk["bell"].spot()
        state["arguments_address"] = self.arguments.buffer_address()
        state["queues_address"] = self.queues.buffer_address()
        state["mail_address"] = self.cores.address + self.MAIL_OFFSET
        state["most_live"], state["message_bytes"] = settings.max_live, settings.message_bytes
        for core in range(self.count):
            state["index"], state["dispatchers_answer"] = core, desk["answers"][core].spot()
            if settings.max_live:
                self.cores.view(core, "mail", self.MAIL_OFFSET).write(blank("mail"))
            self.cores.view(core, "core").write(state)

    def leave(self) -> None:
        """Ends the launch. No command may be on its way."""
        import ttnn

        resident_chips.chips.discard(self.cores.chip)
        if self.has_ended():  # a virtual card gives kernels up after a fault
            return
        stuck = {core: unfinished_bodies(state) for core, state in self.states(range(self.count)).items()}
        for core in range(self.count):
            self.cores.view(core, "core")["go"].write(RT.LEAVE)
        if any(stuck.values()):
            cores = name_cores(core for core, bodies in stuck.items() if bodies)
            raise ResidentError(f"a handler on {cores} does not return, so the device cannot be used or closed")
        ttnn.synchronize_device(self.device)


def opt_level_of(body: str, level: str) -> Any:
    import ttnn

    levels = ttnn._ttnn.operations.experimental.fabric_mux.KernelBuildOptLevel.__members__
    found = next((each for name, each in levels.items() if name.lower() == str(level).lower().lstrip("-")), None)
    if body not in BODIES or found is None:
        raise UsageError(
            f"opt_levels maps {', '.join(BODIES)} to one of {', '.join(levels)}, not {body!r} to {level!r}"
        )
    return found
