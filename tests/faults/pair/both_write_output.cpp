#include "dataflow.h"

void kernel_main() {
    const uint32_t tiles = scratch(kIn);
    load_tiles(tiles);
#ifdef FIXED
    store_tiles(tiles, rank(), 2);
#else
    store_tiles(tiles);
#endif
}
