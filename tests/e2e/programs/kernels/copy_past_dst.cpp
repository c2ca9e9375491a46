#include "api/compute/compute_kernel_api.h"
#include "api/compute/eltwise_unary/eltwise_unary.h"
#include "api/compute/tile_move_copy.h"

void kernel_main() {
    compute_kernel_hw_startup(0, 0);
    copy_init(0);
    tile_regs_acquire();
    copy_tile(0, 0, 99);  // Dst has no such tile, which an LLK assert checks
    tile_regs_commit();
}
