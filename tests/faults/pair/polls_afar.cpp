#include "dataflow.h"

void kernel_main() {
    const uint32_t tiles = scratch(kIn);
#ifdef FIXED
    if (rank() == 0) noc_semaphore_set(semaphore(0), 1);
#endif
    while (rank() == 1 && *semaphore(1) == 0) {
        noc_async_read(on_core(0, get_semaphore(0)), get_semaphore(1), 4);
        noc_async_read_barrier();
    }
    load_tiles(tiles);
    store_tiles(tiles, rank(), 2);
}
