#include "dataflow.h"

[[gnu::noinline]] void copy_back(uint32_t tiles) {
#ifdef FIXED
    constexpr uint32_t kWords = 64;
#else
    constexpr uint32_t kWords = 2200;
#endif
    Word copy[kWords];
    for (uint32_t w = 0; w < kWords; ++w) copy[w] = words(tiles)[w];
    for (uint32_t w = 0; w < kWords; ++w) words(tiles)[w] = copy[w];
}

void kernel_main() {
    const uint32_t tiles = scratch(kIn);
    load_tiles(tiles);
    copy_back(tiles);
    store_tiles(tiles);
}
