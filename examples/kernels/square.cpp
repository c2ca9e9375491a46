// Multiplies each tile by itself.
#include "api/compute/compute_kernel_hw_startup.h"
#include "api/compute/eltwise_binary.h"

void kernel_main() {
    constexpr uint32_t kInput = 0, kOutput = 16, kRegister = 0;
    const uint32_t tiles = get_arg_val<uint32_t>(0);

    compute_kernel_hw_startup(kInput, kInput, kOutput);
    mul_init(kInput, kInput);
    for (uint32_t tile = 0; tile < tiles; ++tile) {
        cb_wait_front(kInput, 1);
        tile_regs_acquire();
        mul_tiles(kInput, kInput, 0, 0, kRegister);
        tile_regs_commit();
        cb_pop_front(kInput, 1);

        cb_reserve_back(kOutput, 1);
        tile_regs_wait();
        pack_tile(kRegister, kOutput);
        tile_regs_release();
        cb_push_back(kOutput, 1);
    }
}
