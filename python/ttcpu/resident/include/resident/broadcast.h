// One core reads a block, and a whole row or column of the group gets it.
#pragma once

#include "resident/channels.h"

namespace resident {

/// The group's cores in this core's row or column of the grid.
struct Line {
    uint32_t first, step, count, position;  // `first` and `step` count cores of the grid
    bool is_column;
    uint32_t sender = 0;  // a position
};

inline Line row_of(const Command& command) {
    const uint32_t own = command.first + command.rank, width = detail::core->grid.width, start = own - own % width;
    const uint32_t first = start > command.first ? start : command.first, group_end = command.first + command.size;
    return {first, 1, (start + width < group_end ? start + width : group_end) - first, own - first, false};
}

inline Line column_of(const Command& command) {
    const uint32_t width = detail::core->grid.width, top = command.rank % width;
    return {command.first + top, width, (command.size - top + width - 1) / width, command.rank / width, true};
}

#if !ON_COMPUTE
namespace detail {

inline uint64_t along(const Line& line, uint32_t address) {
    const volatile rt_grid& grid = core->grid;
    const uint32_t width = grid.width, last = line.first + (line.count - 1) * line.step;
    const uint32_t start = noc_index == 0 ? line.first : last, end = noc_index == 0 ? last : line.first;
    return get_noc_multicast_addr(grid.x[start % width], grid.y[start / width], grid.x[end % width],
                                  grid.y[end / width], address);
}

}  // namespace detail

/// Pushes the same block to `buffer` on every core of the line, all of which must call this. On the sender,
/// `fill(address)` starts the reads that make the block.
template <class Fill>
inline void broadcast(const Line& line, uint32_t buffer, uint32_t pages, Fill fill, uint32_t at = __builtin_LINE()) {
    using namespace detail;
    if (line.sender >= line.count) give_up(RT_NO_SUCH_RANK, line.sender, at);
    volatile rt_word& valid = core->valid[line.is_column].value;
    const uint32_t marks = kMarks + line.is_column, receivers = line.count - 1;
    reserve_back(buffer, pages, at);
    if (line.position != line.sender) {
        valid = 0;
        fence();
        increment(line.first + line.sender * line.step, marks);
        wait([&] { return valid != 0; }, RT_BLOCK, buffer, at);
        return push_back(buffer, pages);
    }
    const uint32_t block = get_write_ptr(buffer);
    fill(block);
    read_barrier(at);
    if (receivers != 0) {
        await_count(marks, receivers, RT_MARKS, buffer, at);
        noc_async_write_multicast(block, along(line, block), pages * page_bytes_of(buffer), receivers);
        write_barrier(at);
        noc_semaphore_set_multicast(address_of(&core->one), along(line, address_of(&valid)), receivers);
    }
    push_back(buffer, pages);
}
#endif

}  // namespace resident
