#include "dataflow.h"

void kernel_main() {
    const uint32_t tiles = scratch(kIn);
#ifdef FIXED
    const uint32_t bytes = kTileBytes;
#else
    const uint32_t bytes = kTileBytes / 2;
#endif
    for (uint32_t i = 0; i < kTiles; ++i) noc_async_read(source().get_noc_addr(i), tiles + i * kTileBytes, bytes);
    noc_async_read_barrier();
    store_tiles(tiles);
}
