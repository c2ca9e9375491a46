// SwiGLU in two handlers. A core takes its share of the output's tiles.
constexpr uint32_t kLeft = 0, kRight = 1, kOut = 16;

// The arguments of both: the input, its first row and its rows, its columns, the output, its columns, then the weights.
// All count tiles. `gate` makes silu(x W1) * (x W3) without leaving Dst, and `project` makes x W2.
enum { kInput, kTop, kRows, kInner, kOutput, kColumns, kWeights };

static Span share_of(const Command& command) {
    const Span share = command.split(command[kRows] * command[kColumns]);
    return {command[kTop] * command[kColumns] + share.first, share.count};
}

#if ON_READER
static void read_operands(const Command& command, uint32_t weights) {
    const uint32_t inner = command[kInner], columns = command[kColumns];
    const Span share = share_of(command);
    for (uint32_t tile = share.first; tile < share.first + share.count; ++tile)
        for (uint32_t k = 0; k < inner; ++k) {
            read_pages(kLeft, command[kInput], tile / columns * inner + k);
            for (uint32_t w = 0; w < weights; ++w)
                read_pages(kRight, command[kWeights + w], k * columns + tile % columns);
        }
}

HANDLER(gate) { read_operands(command, 2); }
HANDLER(project) { read_operands(command, 1); }
#elif ON_WRITER
static void write_share(const Command& command) {
    const Span share = share_of(command);
    for (uint32_t n = 0; n < share.count; ++n) write_pages(kOut, command[kOutput], share.first + n);
}

HANDLER(gate) { write_share(command); }
HANDLER(project) { write_share(command); }
#else
#include "api/compute/compute_kernel_api.h"
#include "api/compute/eltwise_binary_sfpu.h"
#include "api/compute/matmul.h"

template <class Finish>
static void multiply(const Command& command, uint32_t weights, Finish finish) {
    compute_kernel_hw_startup<SrcOrder::Reverse>(kLeft, kRight, kOut);
    for (uint32_t left = share_of(command).count; left != 0; --left) {
        matmul_init(kLeft, kRight);
        tile_regs_acquire();
        for (uint32_t k = 0; k < command[kInner]; ++k) {
            wait_front(kLeft, 1);
            wait_front(kRight, weights);
            for (uint32_t w = 0; w < weights; ++w) matmul_tiles(kLeft, kRight, 0, w, w);
            pop_front(kLeft, 1);
            pop_front(kRight, weights);
        }
        finish();
        tile_regs_commit();
        reserve_back(kOut, 1);
        tile_regs_wait();
        pack_tile(0, kOut);
        tile_regs_release();
        push_back(kOut, 1);
    }
}

HANDLER(gate) {
    multiply(command, 2, [] {
        silu_tile_init();
        silu_tile(0);
        mul_binary_tile_init();
        mul_binary_tile(0, 1, 0);
    });
}

HANDLER(project) {
    multiply(command, 1, [] {});
}
#endif
