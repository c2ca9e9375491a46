#include "dataflow.h"

void kernel_main() {
    const uint32_t tiles = scratch(kIn), gathered = scratch(kOut), share = kAllBytes / 3;
    if (rank() == 0) {
#ifdef FIXED
        noc_semaphore_wait_min(semaphore(0), 3);
#else
        noc_semaphore_wait_min(semaphore(0), 2);
#endif
        store_tiles(gathered);
        noc_semaphore_wait_min(semaphore(0), 3);
        return;
    }
    load_tiles(tiles);
    const uint32_t offset = (rank() - 1) * share;
    noc_async_write(tiles + offset, on_core(0, gathered + offset), share);
    noc_async_write_barrier();
    signal(0, 0);
}
