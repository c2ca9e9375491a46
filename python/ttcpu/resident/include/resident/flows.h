// A run of blocks that the reader and the writer carry between them, each on its own NoC.
#pragma once

#include "resident/dram.h"

namespace resident {

/// Block k has `rows` runs of `columns` pages, and run r starts at page first + k * block_stride + r * row_stride.
struct Walk {
    uint32_t tensor, first, blocks, block_stride, columns = 1, rows = 1, row_stride = 0;

    uint32_t pages() const { return rows * columns; }
};

class Flow {
public:
    enum Direction { kIn, kOut };

    /// Block k goes by the letter `k % length` of the pattern: A is the reader, through `a`, and B the writer.
    Flow(Direction direction, const char* pattern, uint32_t a, uint32_t b, Walk walk, uint32_t line = __builtin_LINE())
        : direction_(direction), buffers_{a, b}, walk_(walk), line_(line) {
        for (; pattern[length_] != 0; ++length_) {
            const uint32_t letter = (pattern[length_] | 0x20) - 'a';
            if (letter > 1 || length_ == kLongestPattern) detail::give_up(RT_BAD_PATTERN, 0, line);
            letters_ |= letter << length_;
        }
        if (length_ == 0) detail::give_up(RT_BAD_PATTERN, 0, line);
        for (uint32_t half = 0; half < 2; ++half)
            if (walk.pages() == 0 || pages_of(buffers_[half]) % walk.pages() != 0)
                detail::give_up(RT_STRADDLES, buffers_[half], line);
    }

    /// Where compute finds, or puts, block k.
    uint32_t buffer_of(uint32_t block) const { return buffers_[owner_of(block)]; }

#if !ON_COMPUTE
    template <class... Flows>
    friend void carry(Flow first, Flows... others);
#endif

private:
    static constexpr uint32_t kLongestPattern = 24;

    uint32_t owner_of(uint32_t block) const { return letters_ >> block % length_ & 1; }

#if !ON_COMPUTE
    uint32_t own_buffer() const { return buffers_[detail::kBody]; }

    bool finds_next() {
        while (next_ < walk_.blocks && owner_of(next_) != detail::kBody) ++next_;
        return next_ < walk_.blocks;
    }

    bool is_ready() const {
        const uint16_t held = detail::pushed(own_buffer()) - detail::popped(own_buffer());
        return next_ < walk_.blocks && (direction_ == kIn ? pages_of(own_buffer()) - held : held) >= walk_.pages();
    }

    void start_if_ready() {
        is_moving_ = is_ready();
        const uint32_t buffer = own_buffer();
        for (uint32_t row = 0; row < walk_.rows && is_moving_; ++row) {
            const uint32_t page = walk_.first + next_ * walk_.block_stride + row * walk_.row_stride;
            const uint32_t offset = row * walk_.columns * page_bytes_of(buffer);
            direction_ == kIn ? fetch_pages(get_write_ptr(buffer) + offset, buffer, walk_.tensor, page, walk_.columns)
                              : store_pages(get_read_ptr(buffer) + offset, buffer, walk_.tensor, page, walk_.columns);
        }
    }

    void finish() {
        if (!is_moving_) return;
        direction_ == kIn ? push_back(own_buffer(), walk_.pages()) : pop_front(own_buffer(), walk_.pages());
        ++next_;
    }
#endif

    Direction direction_;
    uint32_t buffers_[2];
    Walk walk_;
    uint32_t line_, letters_ = 0, length_ = 0, next_ = 0;
    bool is_moving_ = false;
};

#if !ON_COMPUTE
/// Moves this processor's blocks of every flow. Each pass starts one block of each that is ready, then waits for all.
template <class... Flows>
inline void carry(Flow first, Flows... others) {
    while ((first.finds_next() | ... | others.finds_next())) {
        detail::wait([&] { return (first.is_ready() || ... || others.is_ready()); }, RT_FLOWS, 0, first.line_);
        (first.start_if_ready(), ..., others.start_if_ready());
        read_barrier(first.line_);
        write_barrier(first.line_);
        (first.finish(), ..., others.finish());
    }
}
#endif

}  // namespace resident
