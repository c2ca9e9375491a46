#include "dataflow.h"

void kernel_main() {
    const uint32_t tiles = scratch(kIn), spare = scratch(kOut);
    load_tiles(tiles);
#ifdef FIXED
    noc_async_write(tiles, on_core(1 - rank(), spare + 16), 64);
#else
    noc_async_write(tiles, on_core(1 - rank(), spare + 4), 64);
#endif
    store_tiles(tiles, rank(), 2);
}
