#include "dataflow.h"

void kernel_main() {
    const uint32_t tiles = scratch(kIn);
#ifdef FIXED
    words(tiles)[0] = 1;
#else
    words(get_arg_val<uint32_t>(0) - get_arg_val<uint32_t>(1) == 1)[0] = 1;
#endif
    load_tiles(tiles);
    store_tiles(tiles);
}
