#include "dataflow.h"

void kernel_main() {
    const uint32_t tiles = scratch(kIn);
    if (rank() == 0) {
        load_tiles(tiles);
        signal(1, 0);
        noc_semaphore_wait(semaphore(1), 1);
        return;
    }
#ifdef FIXED
    noc_semaphore_wait(semaphore(0), 1);
#endif
    noc_async_read(on_core(0, tiles), tiles, kAllBytes);
    noc_async_read_barrier();
    noc_semaphore_wait(semaphore(0), 1);
    signal(0, 1);
    store_tiles(tiles);
}
