#include "dataflow.h"

void kernel_main() {
    const uint32_t tiles = scratch(kIn);
    if (rank() == 1) signal(0, 0, 3);
#ifdef FIXED
    if (rank() == 0) noc_semaphore_wait_min(semaphore(0), 2);
#else
    if (rank() == 0) noc_semaphore_wait(semaphore(0), 2);
#endif
    load_tiles(tiles);
    store_tiles(tiles, rank(), 4);
}
