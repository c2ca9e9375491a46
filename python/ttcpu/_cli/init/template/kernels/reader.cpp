// Copies this core's tiles from DRAM into the input buffer.
#include "api/dataflow/dataflow_api.h"
#include "constants.h"

void kernel_main() {
    const uint32_t address = get_arg_val<uint32_t>(0);
    const uint32_t first = get_arg_val<uint32_t>(1);
    const uint32_t count = get_arg_val<uint32_t>(2);
    const auto source = TensorAccessor(TensorAccessorArgs<0>(), address, get_tile_size(kInput));

    for (uint32_t tile = first; tile < first + count; ++tile) {
        cb_reserve_back(kInput, 1);
        noc_async_read_page(tile, source, get_write_ptr(kInput));
        noc_async_read_barrier();
        cb_push_back(kInput, 1);
    }
}
