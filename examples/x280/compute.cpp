// Multiplies each tile of circular buffer 0 by the one in buffer 1, into buffer 16.
#include "api/compute/compute_kernel_hw_startup.h"
#include "api/compute/matmul.h"

void kernel_main() {
    constexpr uint32_t kPictures = 0, kBasis = 1, kResults = 16;
    const uint32_t count = get_arg_val<uint32_t>(1);

    compute_kernel_hw_startup<SrcOrder::Reverse>(kPictures, kBasis, kResults);
    matmul_init(kPictures, kBasis);
    cb_wait_front(kBasis, 1);
    for (uint32_t n = 0; n < count; ++n) {
        cb_wait_front(kPictures, 1);
        tile_regs_acquire();
        matmul_tiles(kPictures, kBasis, 0, 0, 0);
        tile_regs_commit();
        cb_pop_front(kPictures, 1);

        cb_reserve_back(kResults, 1);
        tile_regs_wait();
        pack_tile(0, kResults);
        tile_regs_release();
        cb_push_back(kResults, 1);
    }
    cb_pop_front(kBasis, 1);
}
