#include "compute.h"

void kernel_main() {
    start_copying();
    for (uint32_t i = 0; i < kTiles; ++i) {
        cb_wait_front(kIn, 1);
        tile_regs_acquire();
        copy_tile(kIn, 0, 0);
        tile_regs_commit();
        cb_pop_front(kIn, 1);
        cb_reserve_back(kOut, 1);
        tile_regs_wait();
        pack_tile(0, kOut);
#ifdef FIXED
        tile_regs_release();
#endif
        cb_push_back(kOut, 1);
    }
}
