// Copies this core's results from circular buffer 16 to DRAM.
#include "api/dataflow/dataflow_api.h"

void kernel_main() {
    constexpr uint32_t kResults = 16;
    const uint32_t first = get_arg_val<uint32_t>(0);
    const uint32_t count = get_arg_val<uint32_t>(1);
    const auto results = TensorAccessor(TensorAccessorArgs<0>(), get_arg_val<uint32_t>(2), get_tile_size(kResults));

    for (uint32_t tile = first; tile < first + count; ++tile) {
        cb_wait_front(kResults, 1);
        noc_async_write_page(tile, results, get_read_ptr(kResults));
        noc_async_write_barrier();
        cb_pop_front(kResults, 1);
    }
}
