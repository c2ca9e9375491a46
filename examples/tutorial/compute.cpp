// Adds the tiles of circular buffers 0 and 1 on the matrix unit, into buffer 16.
#include "api/compute/compute_kernel_hw_startup.h"
#include "api/compute/eltwise_binary.h"

void kernel_main() {
    constexpr uint32_t kA = 0, kB = 1, kSum = 16;
    constexpr uint32_t kRegister = 0;  // the sum's place in Dst
    const uint32_t count = get_arg_val<uint32_t>(1);

    compute_kernel_hw_startup(kA, kB, kSum);
    add_init(kA, kB);
    for (uint32_t tile = 0; tile < count; ++tile) {
        cb_wait_front(kA, 1);
        cb_wait_front(kB, 1);
        tile_regs_acquire();
        add_tiles(kA, kB, 0, 0, kRegister);
        tile_regs_commit();
        cb_pop_front(kA, 1);
        cb_pop_front(kB, 1);

        cb_reserve_back(kSum, 1);
        tile_regs_wait();
        pack_tile(kRegister, kSum);
        tile_regs_release();
        cb_push_back(kSum, 1);
    }
}
