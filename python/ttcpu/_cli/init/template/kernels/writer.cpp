// Copies this core's tiles from the output buffer to DRAM.
#include "api/dataflow/dataflow_api.h"
#include "constants.h"

void kernel_main() {
    const uint32_t address = get_arg_val<uint32_t>(0);
    const uint32_t first = get_arg_val<uint32_t>(1);
    const uint32_t count = get_arg_val<uint32_t>(2);
    const auto destination = TensorAccessor(TensorAccessorArgs<0>(), address, get_tile_size(kOutput));

    for (uint32_t tile = first; tile < first + count; ++tile) {
        cb_wait_front(kOutput, 1);
        noc_async_write_page(tile, destination, get_read_ptr(kOutput));
        noc_async_write_barrier();
        cb_pop_front(kOutput, 1);
    }
}
