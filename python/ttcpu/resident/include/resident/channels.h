// Pages from core to core, and the two shapes of a reduce.
#pragma once

#include "resident/dram.h"

namespace resident {

/// A core's place in a reduce. It combines its own value with slots 0 to `parts - 1`, which is the order of ranks.
struct Reduce {
    uint32_t parts, parent, slot;
    bool is_root;
};

inline Reduce by_owner(const Command& command) {
    return {command.rank == 0 ? command.size - 1 : 0, 0, command.rank - 1, command.rank == 0};
}

inline Reduce by_tree(const Command& command) {
    uint32_t round = 0;
    while ((command.rank >> round & 1) == 0 && command.rank + (1U << round) < command.size) ++round;
    const uint32_t slot = command.rank == 0 ? 0 : __builtin_ctz(command.rank);
    return {round, command.rank - (1U << slot), slot, command.rank == 0};
}

/// Awaits what `arrive` pushed. Slot n starts at page n times the slot's pages.
inline void take(uint32_t arrivals, uint32_t line = __builtin_LINE()) {
    wait_front(arrivals, pages_of(arrivals), line);
}

inline void release(uint32_t arrivals) { pop_front(arrivals, pages_of(arrivals)); }

#if !ON_COMPUTE
namespace detail {

constexpr uint32_t kCredits = RT_CHANNELS, kMarks = RT_CHANNELS + 1;

inline uint64_t on_core(uint32_t index, uint32_t address) {
    const uint32_t width = core->grid.width;
    return get_noc_addr(core->grid.x[index % width], core->grid.y[index / width], address);
}

inline uint32_t core_of(uint32_t rank, uint32_t line) {
    if (rank >= core->command.count) give_up(RT_NO_SUCH_RANK, rank, line);
    return core->command.first + rank;
}

inline uint32_t channel_counter(uint32_t channel, uint32_t line) {
    if (channel >= RT_CHANNELS) give_up(RT_NO_SUCH_CHANNEL, channel, line);
    return channel;
}

inline void increment(uint32_t index, uint32_t counter) {
    noc_semaphore_inc(on_core(index, address_of(&core->counters[counter])), 1);
    core->balances[kBody] = core->balances[kBody] + 1;
}

/// A counter only rises, since clearing it could lose an increment.
inline void await_count(uint32_t counter, uint32_t count, uint32_t cause, uint32_t detail, uint32_t line) {
    const volatile rt_word& value = core->counters[counter];
    const uint32_t counted = core->counted[counter];
    wait([&] { return value - counted >= count; }, cause, detail, line);
    core->counted[counter] = counted + count;
    core->balances[kBody] = core->balances[kBody] - count;
}

}  // namespace detail

/// The NoC address of a place in the L1 of another core of the group.
inline uint64_t on_rank(uint32_t rank, uint32_t address, uint32_t line = __builtin_LINE()) {
    return detail::on_core(detail::core_of(rank, line), address);
}

/// Moves the front pages of `from` into a slot of another core's `arrivals`.
inline void emit(uint32_t from, uint32_t pages, uint32_t rank, uint32_t arrivals, uint32_t slot, uint32_t channel = 0,
                 uint32_t line = __builtin_LINE()) {
    const uint32_t index = detail::core_of(rank, line), counter = detail::channel_counter(channel, line);
    const uint32_t bytes = pages * page_bytes_of(from);
    if ((uint64_t{slot} + 1) * bytes > pages_of(arrivals) * page_bytes_of(arrivals))
        detail::give_up(RT_NO_SUCH_SLOT, slot, line);
    wait_front(from, pages, line);
    noc_async_write(get_read_ptr(from), detail::on_core(index, detail::start_of(arrivals) + slot * bytes), bytes);
    write_barrier(line);
    detail::increment(index, counter);
    pop_front(from, pages);
}

/// Awaits `count` emits, and pushes the whole buffer.
inline void arrive(uint32_t arrivals, uint32_t count, uint32_t channel = 0, uint32_t line = __builtin_LINE()) {
    reserve_back(arrivals, pages_of(arrivals), line);
    detail::await_count(detail::channel_counter(channel, line), count, RT_ARRIVALS, channel, line);
    push_back(arrivals, pages_of(arrivals));
}

/// Lets a sender use `arrivals` again, once it has been released.
inline void give_credit(uint32_t arrivals, uint32_t rank, uint32_t line = __builtin_LINE()) {
    reserve_back(arrivals, pages_of(arrivals), line);
    detail::increment(detail::core_of(rank, line), detail::kCredits);
}

inline void await_credit(uint32_t count = 1, uint32_t line = __builtin_LINE()) {
    detail::await_count(detail::kCredits, count, RT_CREDIT, 0, line);
}
#endif

}  // namespace resident
