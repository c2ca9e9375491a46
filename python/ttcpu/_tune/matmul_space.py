"""`ttcpu.spaces.matmul`. Sizes are in tiles."""

from typing import Any

from ttcpu._base.errors import UsageError
from ttcpu._tune.space import Code, Grid, Point, Space, core_ranges

TILE = 32
MAX_SIDE = 2**20
MAX_INNER_BLOCK = 16
DST_TILES = {False: 8, True: 4}  # in half of Dst, by whether it holds FP32
IN_DRAM = Code("ttnn.DRAM_MEMORY_CONFIG")


class MatmulSpace(Space):
    names = ("a_memory_config", "program_config", "compute_kernel_config", "memory_config")
    max_error = 0.03

    def __init__(self, m: int, k: int, n: int, sharded: bool) -> None:
        if not all(isinstance(side, int) and 1 <= side <= MAX_SIDE for side in (m, k, n)):
            raise UsageError(f"a matmul's sides are whole numbers from 1 to {MAX_SIDE}, not {m!r}, {k!r} and {n!r}")
        self._m, self._k, self._n = (_share(side, TILE) for side in (m, k, n))
        self._sharded = sharded

    def choices(self, grid: Grid) -> dict[str, list[Any]]:
        return {
            "split": ["automatic", "block", "width", "height"],  # how the output is shared between cores
            "columns": list(range(grid[0], 0, -1)),
            "rows": list(range(grid[1], 0, -1)),
            "inner_block": [size for size in _divisors(self._k) if size <= MAX_INNER_BLOCK],
            "blocks_down": [1, 2, 4, 8],  # that a core's share is done in, which is what fits a large one into L1
            "blocks_across": [1, 2, 4, 8],
            "subblock": ["wide", "tall"],
            "in_l1": ["neither", "output", "input", "both"] if self._sharded else ["neither"],
            "fidelity": ["automatic", "LoFi", "HiFi2", "HiFi3", "HiFi4"],
            "fp32": [False, True],
        }

    def promising(self, grid: Grid) -> list[Point]:
        """The most cores that share the work evenly, or that can be used at all."""
        choices = self.choices(grid)
        start = {name: values[0] for name, values in choices.items()} | {"split": "block", "fidelity": "HiFi2"}
        even = {
            "columns": max(count for count in _divisors(self._n) if count <= grid[0] and self._k % count == 0),
            "rows": max(count for count in _divisors(self._m) if count <= grid[1]),
        }
        inner = max(size for size in _divisors(self._k // even["columns"]) if size <= MAX_INNER_BLOCK // 2)
        start["inner_block"] = inner
        return [
            start | even | {"in_l1": choices["in_l1"][-1]},
            start,
            start | {"split": "width" if self._n >= self._m else "height"},
            start | {"blocks_down": 2, "blocks_across": 2},
        ]

    def label(self, point: Point) -> str:
        compute = "usual fidelity" if point["fidelity"] == "automatic" else point["fidelity"] + ", FP32" * point["fp32"]
        if point["split"] == "automatic":
            return f"TT-NN's own program, {compute}"
        layout = "by {split} within {columns}x{rows} cores, in0_block_w={inner_block}, {in_l1} in L1"
        return f"{layout.format(**point)}, {compute}"

    def arguments(self, point: Point) -> dict[str, Any] | None:
        usual: dict[str, Any] = {
            "a_memory_config": IN_DRAM,
            "program_config": None,
            "compute_kernel_config": _compute_config(point),
            "memory_config": IN_DRAM,
        }
        if point["split"] == "automatic":
            return usual
        chosen = self._layout(point)
        return chosen and usual | chosen

    def _layout(self, point: Point) -> dict[str, Any] | None:
        split, columns, rows = point["split"], point["columns"], point["rows"]
        cores = columns * rows
        down, across = {"block": (rows, columns), "width": (1, cores), "height": (cores, 1)}[split]
        height, width = _share(self._m, down), _share(self._n, across)
        down, across = _share(self._m, height), _share(self._n, width)
        columns, rows = (across, down) if split == "block" else (columns, _share(down * across, columns))
        input_in_l1, output_in_l1 = (point["in_l1"] in (which, "both") for which in ("input", "output"))
        block_h = _block(height, 1 if output_in_l1 else point["blocks_down"])
        block_w = _block(width, 1 if output_in_l1 else point["blocks_across"])
        sub_h, sub_w = _subblock(block_h, block_w, point, whole_rows=output_in_l1)
        shared = (
            f"compute_with_storage_grid_size=({columns}, {rows}), in0_block_w={point['inner_block']}, "
            f"out_subblock_h={sub_h}, out_subblock_w={sub_w}, out_block_h={block_h}, out_block_w={block_w}, "
            f"per_core_M={height}, per_core_N={width}"
        )
        program = (
            f"ttnn.MatmulMultiCoreReuseMultiCastProgramConfig({shared}, transpose_mcast=False)"
            if split == "block"
            else f"ttnn.MatmulMultiCoreReuseMultiCast1DProgramConfig({shared}, fuse_batch=True, "
            f"mcast_in0={split == 'width'})"
        )
        chosen = {"program_config": Code(program)}
        in_l1 = f"ttnn.MemoryConfig(ttnn.TensorMemoryLayout.{split.upper()}_SHARDED, ttnn.BufferType.L1"
        if output_in_l1:
            chosen["memory_config"] = Code(f"{in_l1})")
        if input_in_l1:
            if columns * rows != down * across or self._k % (across * point["inner_block"]):
                return None
            shard = f"{core_ranges(0, 0, columns, rows)}, ({height * TILE}, {self._k // across * TILE})"
            chosen["a_memory_config"] = Code(f"{in_l1}, ttnn.ShardSpec({shard}, ttnn.ShardOrientation.ROW_MAJOR))")
        return chosen


def _compute_config(point: Point) -> Code | None:
    if point["fidelity"] == "automatic":
        return None
    fields = f"math_fidelity=ttnn.MathFidelity.{point['fidelity']}, fp32_dest_acc_en={point['fp32']}"
    return Code(f"ttnn.WormholeComputeKernelConfig({fields}, packer_l1_acc=True)")  # Blackhole's is the same class


def _subblock(height: int, width: int, point: Point, whole_rows: bool) -> tuple[int, int]:
    """The largest that fits into Dst. A sharded output must be written in the order of its rows."""
    room = DST_TILES[point["fp32"] and point["fidelity"] != "automatic"]
    fitting = [
        (h, w)
        for h in _divisors(height)
        for w in _divisors(width)
        if h * w <= room and (not whole_rows or h == 1 or w == width)
    ]
    return max(fitting, key=lambda size: (size[0] * size[1], size[point["subblock"] == "wide"]))


def _block(side: int, at_least_parts: int) -> int:
    return max(size for size in _divisors(side) if size == 1 or size * at_least_parts <= side)


def _share(total: int, parts: int) -> int:
    return -(-total // parts)


def _divisors(number: int) -> list[int]:
    return [n for n in range(1, number + 1) if number % n == 0]
