#include "dataflow.h"

void kernel_main() {
    const uint32_t tiles = scratch(kIn);
    load_tiles(tiles);
#ifdef FIXED
    noc_semaphore_inc(on_core(1 - rank(), get_semaphore(0)), 1);
#else
    noc_semaphore_inc(get_noc_addr(1 - rank(), 0, get_semaphore(0)), 1);
#endif
    noc_async_atomic_barrier();
    noc_semaphore_wait(semaphore(0), 1);
    store_tiles(tiles, rank(), 2);
}
