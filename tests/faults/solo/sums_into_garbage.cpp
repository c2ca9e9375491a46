#include "dataflow.h"

void kernel_main() {
    const uint32_t in = scratch(kIn), out = scratch(kOut);
    load_tiles(in);
#ifdef FIXED
    for (uint32_t w = 0; w < kAllBytes / 4; ++w) words(out)[w] = 0;
#endif
    for (uint32_t w = 0; w < kAllBytes / 4; ++w) words(out)[w] = words(out)[w] + words(in)[w];
    store_tiles(out);
}
