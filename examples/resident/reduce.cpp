// The sum of a tensor's tiles. Each core adds its share, then its children's sums, and passes the total up the tree.
constexpr uint32_t kIn = 0, kArrivals = 1, kOut = 16;

// The arguments: the tensor, its tiles (at least one for each core), the output, and the output's tile.
#if ON_READER
HANDLER(sum) {
    const Span share = command.split(command[1]);
    for (uint32_t n = 0; n < share.count; ++n) read_pages(kIn, command[0], share.first + n);
    arrive(kArrivals, by_tree(command).parts);
}
#elif ON_WRITER
HANDLER(sum) {
    const Reduce tree = by_tree(command);
    if (tree.is_root) return write_pages(kOut, command[2], command[3]);
    emit(kOut, 1, tree.parent, kArrivals, tree.slot);
}
#else
#include "api/compute/eltwise_binary_sfpu.h"
#include "api/compute/tile_move_copy.h"

static void add_to_first(uint32_t buffer, uint32_t tile) {
    copy_tile(buffer, tile, 1);
    add_binary_tile(0, 1, 0);
}

HANDLER(sum) {
    compute_kernel_hw_startup(kIn, kOut);
    copy_init(kIn);
    add_binary_tile_init();
    tile_regs_acquire();
    for (uint32_t n = 0; n < command.split(command[1]).count; ++n) {
        wait_front(kIn, 1);
        n == 0 ? copy_tile(kIn, 0, 0) : add_to_first(kIn, 0);
        pop_front(kIn, 1);
    }
    take(kArrivals);
    for (uint32_t slot = 0; slot < by_tree(command).parts; ++slot) add_to_first(kArrivals, slot);
    release(kArrivals);
    tile_regs_commit();
    reserve_back(kOut, 1);
    tile_regs_wait();
    pack_tile(0, kOut);
    tile_regs_release();
    push_back(kOut, 1);
}
#endif
