// kScale * max(x, 0), a tile at a time, on the vector unit.
#include "api/compute/common.h"
#include "api/compute/compute_kernel_hw_startup.h"
#include "api/compute/eltwise_unary/binop_with_scalar.h"
#include "api/compute/eltwise_unary/eltwise_unary.h"
#include "api/compute/eltwise_unary/relu.h"
#include "api/compute/tile_move_copy.h"
#include "constants.h"

void kernel_main() {
    const uint32_t count = get_arg_val<uint32_t>(0);
    constexpr uint32_t kRegister = 0;  // the tile's place in Dst

    compute_kernel_hw_startup(kInput, kOutput);
    copy_init(kInput);
    for (uint32_t tile = 0; tile < count; ++tile) {
        cb_wait_front(kInput, 1);
        tile_regs_acquire();
        copy_tile(kInput, 0, kRegister);
        relu_tile_init();
        relu_tile(kRegister);
        binop_with_scalar_tile_init();
        mul_unary_tile(kRegister, __builtin_bit_cast(uint32_t, kScale));
        tile_regs_commit();
        cb_pop_front(kInput, 1);

        cb_reserve_back(kOutput, 1);
        tile_regs_wait();
        pack_tile(kRegister, kOutput);
        tile_regs_release();
        cb_push_back(kOutput, 1);
    }
}
