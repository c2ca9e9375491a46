// Timed barriers, and the pages of interleaved tensors in DRAM.
#pragma once

#include "resident/buffers.h"

#if !ON_COMPUTE
namespace resident {

inline uint32_t page_bytes_of(uint32_t buffer) { return get_local_cb_interface(buffer).fifo_page_size; }

[[gnu::noinline]] inline void read_barrier(uint32_t line = __builtin_LINE()) {
    detail::wait([] { return ncrisc_noc_reads_flushed(noc_index); }, RT_READS, 0, line);
}

[[gnu::noinline]] inline void write_barrier(uint32_t line = __builtin_LINE()) {
    detail::wait([] { return ncrisc_noc_nonposted_writes_flushed(noc_index); }, RT_WRITES, 0, line);
}

/// The NoC address of a page, for noc_async_read and noc_async_write.
inline uint64_t page_address(uint32_t tensor, uint32_t page, uint32_t page_bytes) {
    return InterleavedAddrGen<true>{tensor, page_bytes}.get_noc_addr(page);
}

/// The NoC address of a byte of a thread's region.
inline uint64_t region_address(uint32_t region, uint32_t offset) {
    constexpr uint32_t kLineBytes = 64;
    return get_noc_addr_from_bank_id<true>(region % RT_MOST_BANKS, region - region % kLineBytes + offset);
}

/// Starts to read pages of the buffer's size to `to`.
inline void fetch_pages(uint32_t to, uint32_t buffer, uint32_t tensor, uint32_t first, uint32_t pages = 1) {
    const uint32_t bytes = page_bytes_of(buffer);
    for (uint32_t n = 0; n < pages; ++n) noc_async_read(page_address(tensor, first + n, bytes), to + n * bytes, bytes);
}

/// Starts to write pages of the buffer's size from `from`.
inline void store_pages(uint32_t from, uint32_t buffer, uint32_t tensor, uint32_t first, uint32_t pages = 1) {
    const uint32_t bytes = page_bytes_of(buffer);
    for (uint32_t n = 0; n < pages; ++n)
        noc_async_write(from + n * bytes, page_address(tensor, first + n, bytes), bytes);
}

/// Reserves, reads and pushes.
inline void read_pages(uint32_t buffer, uint32_t tensor, uint32_t first, uint32_t pages = 1,
                       uint32_t line = __builtin_LINE()) {
    reserve_back(buffer, pages, line);
    fetch_pages(get_write_ptr(buffer), buffer, tensor, first, pages);
    read_barrier(line);
    push_back(buffer, pages);
}

/// Awaits, writes and pops.
inline void write_pages(uint32_t buffer, uint32_t tensor, uint32_t first, uint32_t pages = 1,
                        uint32_t line = __builtin_LINE()) {
    wait_front(buffer, pages, line);
    store_pages(get_read_ptr(buffer), buffer, tensor, first, pages);
    write_barrier(line);
    pop_front(buffer, pages);
}

}  // namespace resident
#endif
