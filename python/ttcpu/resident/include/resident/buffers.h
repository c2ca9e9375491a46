// Circular buffers with timed waits.
#pragma once

#include "resident/core.h"

#if ON_COMPUTE
#include "api/compute/cb_api.h"
#endif

namespace resident {

constexpr uint32_t pages_of(uint32_t buffer) { return kBufferPages[buffer]; }

namespace detail {

#ifndef TRISC_MATH
inline uint16_t pushed(uint32_t buffer) { return *get_cb_tiles_received_ptr(buffer); }
inline uint16_t popped(uint32_t buffer) { return *get_cb_tiles_acked_ptr(buffer); }

inline uint32_t start_of(uint32_t buffer) {
    return get_local_cb_interface(buffer).fifo_limit - get_local_cb_interface(buffer).fifo_size;
}

/// 0, or the cause to give up with.
template <bool kFront>
inline uint32_t await_pages(uint32_t buffer, uint32_t pages) {
    const auto& state = get_local_cb_interface(buffer);
    if ((kFront ? state.fifo_rd_ptr : state.fifo_wr_ptr) + pages * state.fifo_page_size > state.fifo_limit)
        return RT_STRADDLES;
    // Compute's own count is ahead of the register, which the coprocessor writes.
    if constexpr (kFront) {
        const uint16_t own = ON_COMPUTE ? state.tiles_acked : popped(buffer);
        return holds_in_time([=] { return uint16_t(pushed(buffer) - own) >= pages; }) ? 0 : RT_PAGES;
    }
    const uint16_t own = ON_COMPUTE ? state.tiles_received : pushed(buffer), most_held = pages_of(buffer) - pages;
    return holds_in_time([=] { return uint16_t(own - popped(buffer)) <= most_held; }) ? 0 : RT_ROOM;
}

/// Every command finds its buffers empty and at their starts, whoever used them before.
inline void rewind_buffers() {
    for (const uint32_t buffer : kBuffers) {
        auto& state = get_local_cb_interface(buffer);
        state.fifo_rd_ptr = state.fifo_wr_ptr = start_of(buffer);
        if (ON_READER && popped(buffer) != pushed(buffer)) *get_cb_tiles_acked_ptr(buffer) = pushed(buffer);
#if defined(TRISC_UNPACK)
        state.tiles_acked = popped(buffer);
#elif defined(TRISC_PACK)
        state.tiles_received = pushed(buffer);
        state.fifo_wr_tile_ptr = 0;
#endif
    }
}
#else
template <bool kFront>
inline uint32_t await_pages(uint32_t, uint32_t) {
    return 0;
}
inline void rewind_buffers() {}
#endif

template <bool kFront>
[[gnu::noinline]] void need_pages(uint32_t buffer, uint32_t pages, uint32_t line) {
#if ON_COMPUTE
    const uint32_t cause = agreed<(kFront ? kUnpack : kPack)>([=] { return await_pages<kFront>(buffer, pages); });
#else
    const uint32_t cause = await_pages<kFront>(buffer, pages);
#endif
    if (cause != 0) give_up(cause, buffer, line);
}

}  // namespace detail

inline void wait_front(uint32_t buffer, uint32_t pages, uint32_t line = __builtin_LINE()) {
    detail::need_pages<true>(buffer, pages, line);
}

inline void reserve_back(uint32_t buffer, uint32_t pages, uint32_t line = __builtin_LINE()) {
    detail::need_pages<false>(buffer, pages, line);
}

inline void push_back(uint32_t buffer, uint32_t pages) { cb_push_back(buffer, pages); }
inline void pop_front(uint32_t buffer, uint32_t pages) { cb_pop_front(buffer, pages); }

}  // namespace resident
