#include "dataflow.h"

void kernel_main() {
    const uint32_t tiles = scratch(kIn);
    for (uint32_t i = 0; i < kTiles; ++i) noc_async_read_page(i, source(), tiles + i * kTileBytes);
#ifdef FIXED
    noc_async_read_barrier();
#else
    noc_async_read_barrier(1 - noc_index);
#endif
    store_tiles(tiles);
}
