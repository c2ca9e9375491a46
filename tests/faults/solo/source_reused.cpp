#include "dataflow.h"

void kernel_main() {
    const uint32_t page = scratch(kIn);
    for (uint32_t i = 0; i < kTiles; ++i) {
        noc_async_read_page(i, source(), page);
        noc_async_read_barrier();
        noc_async_write_page(i, destination(), page);
#ifdef FIXED
        noc_async_writes_flushed();
#endif
    }
    noc_async_write_barrier();
}
