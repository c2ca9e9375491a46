#include "dataflow.h"

void kernel_main() {
    const uint32_t tiles = scratch(kIn);
#ifdef FIXED
    for (uint32_t w = 0; w < kAllBytes / 4; w += 512) words(tiles)[w] = 0;
#else
    for (uint32_t w = 0; w <= kAllBytes / 4; w += 512) words(tiles)[w] = 0;
#endif
    load_tiles(tiles);
    store_tiles(tiles);
}
