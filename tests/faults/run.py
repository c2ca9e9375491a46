#!/usr/bin/env python3
"""Run one faulty kernel, or its corrected twin, in a program that copies a tensor.

The folder that holds a kernel names the program that it runs in: see BUILDERS.
"""

import argparse
import json
import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import ttnn

from ttcpu import kernel_path

HERE = Path(__file__).resolve().parent
COMMON = HERE / "common"
TILES, TILE_BYTES, DEPTH, BUFFERS = 24, 2048, 6, (0, 16)  # as in common/sizes.h
VALUES = [float(i * 7 % 251 + 1) for i in range(TILES * 1024)]  # exact in bfloat16; no two tiles alike
FIXED = ("FIXED", "FIXED")  # expands to itself, because TT-Metal's dprint.h has a type of this name


@dataclass
class Job:
    device: ttnn.MeshDevice
    path: Path
    fixed: bool
    source: ttnn.Tensor
    destination: ttnn.Tensor


def upload(device: ttnn.MeshDevice, values: list[float]) -> ttnn.Tensor:
    return ttnn.from_buffer(values, [32, 32 * TILES], ttnn.bfloat16, device, ttnn.TILE_LAYOUT)


def row(count: int) -> ttnn.CoreRangeSet:
    return ttnn.CoreRangeSet([ttnn.CoreRange(ttnn.CoreCoord(0, 0), ttnn.CoreCoord(count - 1, 0))])


def buffers(count: int, pages: int) -> list[ttnn.CBDescriptor]:
    formats = [ttnn.CBFormatDescriptor(index, ttnn.bfloat16, TILE_BYTES) for index in BUFFERS]
    return [ttnn.CBDescriptor(pages * TILE_BYTES, row(count), [each]) for each in formats]


def kernel(job: Job, path: Path, config: object, count: int, extra: list[int]) -> ttnn.KernelDescriptor:
    """A kernel on `count` cores, whose runtime arguments are the two tensors' addresses and then `extra`."""
    arguments = ttnn.RuntimeArgs()
    for x in range(count):
        arguments[x][0] = [job.source.buffer_address(), job.destination.buffer_address(), *extra]
    return ttnn.KernelDescriptor(
        kernel_source=kernel_path(path),
        core_ranges=row(count),
        compile_time_args=ttnn.TensorAccessorArgs(job.source).get_compile_time_args(),
        defines=[FIXED] if job.fixed and path == job.path else [],
        runtime_args=arguments,
        config=config,
        compiler_include_paths=[kernel_path(COMMON)],
    )


def pipeline(role: str, job: Job, third: int = TILES) -> ttnn.ProgramDescriptor:
    """Reader, compute and writer on one core, with the case's kernel as `role`. Argument 2 is `third`."""
    configs = {
        "reader": ttnn.ReaderConfigDescriptor(),
        "compute": ttnn.ComputeConfigDescriptor(),
        "writer": ttnn.WriterConfigDescriptor(),
    }
    kernels = [
        kernel(job, job.path if name == role else COMMON / f"good_{name}.cpp", config, 1, [third])
        for name, config in configs.items()
    ]
    wide = ttnn.CBDescriptor(2 * TILE_BYTES, row(1), [ttnn.CBFormatDescriptor(24, ttnn.float32, 2 * TILE_BYTES)])
    return ttnn.ProgramDescriptor(kernels, [], [*buffers(1, DEPTH), wide])


def freed(job: Job) -> ttnn.ProgramDescriptor:
    """A pipeline whose reader also gets the address of a deallocated copy of the source."""
    copy = upload(job.device, VALUES)
    address = copy.buffer_address()
    ttnn.deallocate(copy)
    return pipeline("reader", job, address)


def team(count: int, job: Job) -> ttnn.ProgramDescriptor:
    """The case's kernel on NoC 0 of `count` cores, with two semaphores and every core's NoC coordinates."""
    cores = [job.device.worker_core_from_logical_core(ttnn.CoreCoord(x, 0)) for x in range(count)]
    coordinates = [n for core in cores for n in (core.x, core.y)]
    kernels = [kernel(job, job.path, ttnn.DataMovementConfigDescriptor(), count, coordinates)]
    semaphores = [ttnn.SemaphoreDescriptor(id=n, core_ranges=row(count), initial_value=0) for n in range(2)]
    return ttnn.ProgramDescriptor(kernels, semaphores, buffers(count, TILES))


BUILDERS: dict[str, Callable[[Job], ttnn.ProgramDescriptor]] = {
    **{role: partial(pipeline, role) for role in ("reader", "compute", "writer")},
    **{name: partial(team, count) for name, count in (("solo", 1), ("pair", 2), ("quad", 4))},
    "freed": freed,
}


def copied(device: ttnn.MeshDevice, path: Path, fixed: bool) -> list[float]:
    job = Job(device, path, fixed, upload(device, VALUES), upload(device, [0.0] * len(VALUES)))
    ttnn.generic_op([job.source, job.destination], BUILDERS[path.parent.name](job))
    return [value for line in job.destination.cpu().to_list() for value in line]


def copies_right(device: ttnn.MeshDevice, path: Path, fixed: bool) -> bool:
    return copied(device, path, fixed) == VALUES


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    which = parser.add_mutually_exclusive_group(required=True)
    which.add_argument("case", nargs="?", help="a name from cases.json")
    which.add_argument("--all-fixed", action="store_true", help="run every corrected twin")
    parser.add_argument("--fixed", action="store_true", help="run the case's corrected twin")
    parser.add_argument("--corpus", type=Path, default=HERE, help="the folder that holds cases.json")
    options = parser.parse_args()
    corpus = options.corpus.resolve()
    paths = {case["name"]: corpus / case["file"] for case in json.loads((corpus / "cases.json").read_text())}
    if not options.all_fixed and options.case not in paths:
        parser.error(f"no such case: {options.case}")

    device = ttnn.open_device(device_id=0)
    results = []
    for name in paths if options.all_fixed else [options.case]:
        results.append(copies_right(device, paths[name], options.fixed or options.all_fixed))
        if options.all_fixed:
            print(f"{name}: output {'right' if results[-1] else 'wrong'}", flush=True)
    ttnn.close_device(device)
    if options.all_fixed:
        print(f"{sum(results)} passed, {results.count(False)} failed")
    else:
        print(f"output {'right' if results[0] else 'wrong'}")
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
