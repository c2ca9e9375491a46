#include "dataflow.h"

void kernel_main() {
    for (uint32_t i = 0; i < kTiles; ++i) {
#ifdef FIXED
        const uint32_t first = 0;
#else
        const uint32_t first = get_common_arg_val<uint32_t>(0) % 2;
#endif
        cb_wait_front(kOut, 1);
        noc_async_write_page((first + i) % kTiles, destination(), get_read_ptr(kOut));
        noc_async_writes_flushed();
        cb_pop_front(kOut, 1);
    }
    noc_async_write_barrier();
}
