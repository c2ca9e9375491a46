"""A function for `ttcpu tune` whose fastest candidate is right only by luck.

racy_journal.jsonl is what release 0.1.0 kept of a search of it, and holds a digest of the function's source.
"""

import os

from ports import listening

SOURCE = """
#include "api/dataflow/dataflow_api.h"
void kernel_main() {
    const uint32_t address = get_arg_val<uint32_t>(0);
    auto* out = reinterpret_cast<volatile tt_l1_ptr uint32_t*>(address);
    for (uint32_t pass = 0; pass < get_arg_val<uint32_t>(1); ++pass) {
        for (uint32_t n = 0; n < 16; ++n) out[n] = n % 8;
    }
    noc_async_read(get_noc_addr(address), address + 32, 32);
    if (get_arg_val<uint32_t>(2)) noc_async_read_barrier();
    uint32_t sum = 0;
    for (uint32_t n = 8; n < 16; ++n) sum += out[n];
    noc_async_read_barrier();
    out[0] = sum;
}
"""


def take_note(*choices):
    if path := os.environ.get("NOTES_OF_WORKER"):
        with open(path, "a") as notes:
            print(*choices, *listening(os.getppid()), *listening(os.getpid()), file=notes)


def total(device, passes, barrier):
    import ttnn

    take_note(passes, barrier)
    core = ttnn.CoreRangeSet([ttnn.CoreRange(ttnn.CoreCoord(0, 0), ttnn.CoreCoord(0, 0))])
    shard = ttnn.ShardSpec(core, (1, 16), ttnn.ShardOrientation.ROW_MAJOR)
    config = ttnn.MemoryConfig(ttnn.TensorMemoryLayout.HEIGHT_SHARDED, ttnn.BufferType.L1, shard)
    out = ttnn.allocate_tensor_on_device(ttnn.Shape([1, 16]), ttnn.uint32, ttnn.ROW_MAJOR_LAYOUT, device, config)
    arguments = ttnn.RuntimeArgs()
    arguments[0][0] = [out.buffer_address(), passes, int(barrier)]
    kernel = ttnn.KernelDescriptor(
        kernel_source=SOURCE,
        source_type=ttnn.KernelDescriptor.SourceType.SOURCE_CODE,
        core_ranges=core,
        runtime_args=arguments,
        config=ttnn.WriterConfigDescriptor(),
    )
    return lambda: ttnn.generic_op([out, out], ttnn.ProgramDescriptor(kernels=[kernel]))
