// C = A B. Each core keeps a block of C in Dst. A row of cores shares its rows of A, and a column its columns of B.
constexpr uint32_t kA = 0, kB = 1, kC = 16;
constexpr uint32_t kBlock = 2;  // tiles each way

// The arguments: a, b, c, then the inner and the last dimension in tiles.
#if ON_READER
HANDLER(matmul) {
    const uint32_t inner = command[3], top = column_of(command).position * kBlock;
    const Line row = row_of(command);
    for (uint32_t k = 0; k < inner; ++k)
        broadcast(row, kA, kBlock, [&](uint32_t to) {
            for (uint32_t i = 0; i < kBlock; ++i)
                fetch_pages(to + i * page_bytes_of(kA), kA, command[0], (top + i) * inner + k);
        });
}
#elif ON_WRITER
HANDLER(matmul) {
    const uint32_t inner = command[3], width = command[4], left = row_of(command).position * kBlock;
    Line column = column_of(command);
    column.sender = column.count - 1;  // where NoC 1 starts
    for (uint32_t k = 0; k < inner; ++k)
        broadcast(column, kB, kBlock, [&](uint32_t to) { fetch_pages(to, kB, command[1], k * width + left, kBlock); });
    for (uint32_t i = 0; i < kBlock; ++i)
        write_pages(kC, command[2], (column.position * kBlock + i) * width + left, kBlock);
}
#else
#include "api/compute/matmul.h"

HANDLER(matmul) {
    compute_kernel_hw_startup<SrcOrder::Reverse>(kA, kB, kC);
    matmul_init(kA, kB);
    tile_regs_acquire();
    for (uint32_t k = 0; k < command[3]; ++k) {
        wait_front(kA, kBlock);
        wait_front(kB, kBlock);
        for (uint32_t n = 0; n < kBlock * kBlock; ++n) matmul_tiles(kA, kB, n / kBlock, n % kBlock, n);
        pop_front(kA, kBlock);
        pop_front(kB, kBlock);
    }
    tile_regs_commit();
    reserve_back(kC, kBlock * kBlock);
    tile_regs_wait();
    for (uint32_t n = 0; n < kBlock * kBlock; ++n) pack_tile(n, kC);
    tile_regs_release();
    push_back(kC, kBlock * kBlock);
}
#endif
