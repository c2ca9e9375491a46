#include "dataflow.h"

void kernel_main() {
#ifdef FIXED
    const uint32_t tiles = scratch(kIn);
#else
    const uint32_t tiles = 0;
#endif
    load_tiles(tiles);
    store_tiles(tiles);
}
