// y = x + b, a tile on each core. The arguments: x, b and y.
constexpr uint32_t kX = 0, kB = 1, kY = 16;

#if ON_READER
HANDLER(add) {
    reserve_back(kX, 1);
    reserve_back(kB, 1);
    fetch_pages(get_write_ptr(kX), kX, command[0], command.rank);
    fetch_pages(get_write_ptr(kB), kB, command[1], command.rank);
    read_barrier();
    push_back(kX, 1);
    push_back(kB, 1);
}
#elif ON_WRITER
HANDLER(add) { write_pages(kY, command[2], command.rank); }
#else
#include "api/compute/eltwise_binary.h"

HANDLER(add) {
    compute_kernel_hw_startup(kX, kB, kY);
    add_init(kX, kB);
    wait_front(kX, 1);
    wait_front(kB, 1);
    tile_regs_acquire();
    add_tiles(kX, kB, 0, 0, 0);
    tile_regs_commit();
    pop_front(kX, 1);
    pop_front(kB, 1);
    reserve_back(kY, 1);
    tile_regs_wait();
    pack_tile(0, kY);
    tile_regs_release();
    push_back(kY, 1);
}
#endif
