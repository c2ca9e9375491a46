// Writes tiles to DRAM, a block between barriers.
#include "api/dataflow/dataflow_api.h"

void kernel_main() {
    constexpr uint32_t kOutput = 16;
    const uint32_t tiles = get_arg_val<uint32_t>(1), block = get_arg_val<uint32_t>(2), bytes = get_tile_size(kOutput);
    const auto target = TensorAccessor(TensorAccessorArgs<0>(), get_arg_val<uint32_t>(0), bytes);

    for (uint32_t first = 0; first < tiles; first += block) {
        cb_wait_front(kOutput, block);
        for (uint32_t n = 0; n < block; ++n) noc_async_write_page(first + n, target, get_read_ptr(kOutput) + n * bytes);
        noc_async_write_barrier();
        cb_pop_front(kOutput, block);
    }
}
