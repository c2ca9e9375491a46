#include "dataflow.h"

void kernel_main() {
    const uint32_t tiles = scratch(kIn), spare = scratch(kOut);
    load_tiles(tiles);
#ifdef FIXED
    *words(spare) = *words(tiles + 4);
#else
    *words(spare) = *words(tiles + 2);
#endif
    store_tiles(tiles);
}
