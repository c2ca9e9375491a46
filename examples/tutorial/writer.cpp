// Copies this core's sums from circular buffer 16 to DRAM.
#include "api/dataflow/dataflow_api.h"

void kernel_main() {
    constexpr uint32_t kSum = 16;
    const uint32_t first = get_arg_val<uint32_t>(0);
    const uint32_t count = get_arg_val<uint32_t>(1);
    const auto sum = TensorAccessor(TensorAccessorArgs<0>(), get_arg_val<uint32_t>(2), get_tile_size(kSum));

    for (uint32_t tile = first; tile < first + count; ++tile) {
        cb_wait_front(kSum, 1);
        noc_async_write_page(tile, sum, get_read_ptr(kSum));
        noc_async_write_barrier();
        cb_pop_front(kSum, 1);
    }
}
