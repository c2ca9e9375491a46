// Copies this core's tiles of a and b from DRAM into circular buffers 0 and 1.
#include "api/dataflow/dataflow_api.h"

void kernel_main() {
    constexpr uint32_t kA = 0, kB = 1;
    constexpr auto a_layout = TensorAccessorArgs<0>();
    constexpr auto b_layout = TensorAccessorArgs<a_layout.next_compile_time_args_offset()>();
    const uint32_t first = get_arg_val<uint32_t>(0);
    const uint32_t count = get_arg_val<uint32_t>(1);
    const auto a = TensorAccessor(a_layout, get_arg_val<uint32_t>(2), get_tile_size(kA));
    const auto b = TensorAccessor(b_layout, get_arg_val<uint32_t>(3), get_tile_size(kB));

    for (uint32_t tile = first; tile < first + count; ++tile) {
        cb_reserve_back(kA, 1);
        cb_reserve_back(kB, 1);
        noc_async_read_page(tile, a, get_write_ptr(kA));
        noc_async_read_page(tile, b, get_write_ptr(kB));
        noc_async_read_barrier();
        cb_push_back(kA, 1);
        cb_push_back(kB, 1);
    }
}
