"""Functions for `ttcpu tune`."""

import os
import time

import numpy as np

WORDS = 16
# Each pass costs time. Every candidate shares one build of it.
SOURCE = """
#include "api/dataflow/dataflow_api.h"
void kernel_main() {
    auto* out = reinterpret_cast<volatile tt_l1_ptr uint32_t*>(get_arg_val<uint32_t>(0));
    for (uint32_t pass = 0; pass < get_arg_val<uint32_t>(1); ++pass) {
        for (uint32_t n = 0; n < 16; ++n) out[n] = n + get_arg_val<uint32_t>(2);
    }
    if (get_arg_val<uint32_t>(3)) noc_semaphore_wait(out, 12345);
}
"""


def fill(device, passes, memory=None):
    """`passes` is a count, or the name of a mistake."""
    import ttnn

    if path := os.environ.get("NOTES_OF_WORKER"):
        with open(path, "a") as notes:
            print(passes, file=notes)
    if passes == "raise":
        raise KeyError("no such thing")
    if passes == "exit":
        os._exit(3)
    if passes == "sleep":
        time.sleep(10_000)
    core = ttnn.CoreRangeSet([ttnn.CoreRange(ttnn.CoreCoord(0, 0), ttnn.CoreCoord(0, 0))])
    shard = ttnn.ShardSpec(core, (1, WORDS), ttnn.ShardOrientation.ROW_MAJOR)
    buffer_type = (memory or ttnn.L1_MEMORY_CONFIG).buffer_type
    config = ttnn.MemoryConfig(ttnn.TensorMemoryLayout.HEIGHT_SHARDED, buffer_type, shard)
    out = ttnn.allocate_tensor_on_device(ttnn.Shape([1, WORDS]), ttnn.uint32, ttnn.ROW_MAJOR_LAYOUT, device, config)
    arguments = ttnn.RuntimeArgs()
    count = passes if isinstance(passes, int) else 1
    arguments[0][0] = [out.buffer_address(), count, 1 + (passes == "wrong"), int(passes == "hang")]
    kernel = ttnn.KernelDescriptor(
        kernel_source=SOURCE,
        source_type=ttnn.KernelDescriptor.SourceType.SOURCE_CODE,
        core_ranges=core,
        runtime_args=arguments,
        config=ttnn.WriterConfigDescriptor(),
    )
    return lambda: ttnn.generic_op([out, out], ttnn.ProgramDescriptor(kernels=[kernel]))


def negate(device, sub_core_grids):
    import ttnn

    values = np.random.default_rng(0).standard_normal((256, 256), np.float32)
    x = ttnn.to_device(ttnn.Tensor(values, ttnn.float32).to(ttnn.TILE_LAYOUT), device)
    return lambda: ttnn.neg(x, sub_core_grids=sub_core_grids)
