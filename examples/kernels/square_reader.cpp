// Reads tiles from DRAM, a block between barriers.
#include "api/dataflow/dataflow_api.h"

void kernel_main() {
    constexpr uint32_t kInput = 0;
    const uint32_t tiles = get_arg_val<uint32_t>(1), block = get_arg_val<uint32_t>(2), bytes = get_tile_size(kInput);
    const auto source = TensorAccessor(TensorAccessorArgs<0>(), get_arg_val<uint32_t>(0), bytes);

    for (uint32_t first = 0; first < tiles; first += block) {
        cb_reserve_back(kInput, block);
        for (uint32_t n = 0; n < block; ++n) noc_async_read_page(first + n, source, get_write_ptr(kInput) + n * bytes);
        noc_async_read_barrier();
        cb_push_back(kInput, block);
    }
}
