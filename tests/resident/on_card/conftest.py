"""These sessions run in a process of their own: see ../test_on_card.py. A module shares one runtime."""

import os
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from ttcpu import resident

HANDLERS = Path(__file__).with_name("handlers.cpp")


@pytest.fixture(scope="session")
def chip():
    import ttnn

    device = ttnn.open_device(device_id=0)
    yield device
    ttnn.close_device(device)


@pytest.fixture(scope="session")
def start(chip):
    import ttnn

    usual = dict.fromkeys((0, 1, 16, 17), (ttnn.bfloat16, 4)) | {2: (64, 8), 3: (64, 160), 4: (64, 8), 5: (64, 1)}

    def call(handlers=HANDLERS, buffers=usual, **options):
        options = {"dispatcher": os.environ.get("DISPATCHER"), "max_live": 4096, "message_bytes": 128} | options
        options.setdefault("wait_seconds", 0.05)  # under --shuffle, a long wait takes the host long too
        return resident.Runtime(chip, handlers, buffers, **options)

    return call


@pytest.fixture(scope="session")
def tensors(chip):
    import ttnn

    def empty(shape, dtype, layout):
        return ttnn.allocate_tensor_on_device(ttnn.Shape(shape), dtype, layout, chip, ttnn.DRAM_MEMORY_CONFIG)

    x, y = (empty([48, 32, 32], ttnn.bfloat16, ttnn.TILE_LAYOUT) for _ in range(2))
    return SimpleNamespace(x=x, y=y, words=empty([160, 16], ttnn.uint32, ttnn.ROW_MAJOR_LAYOUT))


@pytest.fixture(scope="module")
def runtime(start, tensors):
    with start() as runtime:
        yield runtime


@pytest.fixture
def values(runtime, tensors):
    """What tensors.x holds, exactly; tensors.y is 0."""
    array = np.random.default_rng(0).integers(-60, 60, (48, 32, 32)).astype(np.float32)
    runtime.write(tensors.x, array)
    runtime.write(tensors.y, 0 * array)
    return array


@pytest.fixture(scope="session")
def hold(chip):
    """Keeps cores busy. Gives the job, and what lets it end."""
    import ttnn

    def call(runtime, cores):
        address = runtime.submit("store", 0, cores=cores).wait()

        def release():
            for core in cores:
                place = chip.worker_core_from_logical_core(ttnn.CoreCoord(core % runtime.width, core // runtime.width))
                ttnn.cluster.write_to_core(chip.get_device_ids()[0], place.x, place.y, address, bytes([1, 0, 0, 0]))

        return runtime.submit("hold", cores=cores), release

    return call


@pytest.fixture(scope="session")
def line_of():
    def call(mark, file=HANDLERS):
        lines = file.read_text().splitlines()
        (number,) = (n for n, line in enumerate(lines, 1) if line.endswith(f"// here: {mark}"))
        return f"{file.name}:{number}"

    return call
