#include "tools/timing/dram_channel.h"

#include <algorithm>
#include <utility>

namespace ttcpu::timing {

void DramChannel::restart(u64 time) {
    refresh_at_ = time - costs_.refresh;
    refresh();
    next_turn_ = 0;
    is_writing_ = true;  // as most operations leave it
    written_ = kNever;
}

/// It closes every row.
void DramChannel::refresh() {
    refresh_at_ += costs_.refresh_interval;
    banks_ = {};
}

/// The controller serves other banks meanwhile, so this takes no time on the bus.
u64 DramChannel::open_row(u64 time, u64 address) {
    const u64 row = address / kRowBytes;
    Bank& bank = banks_[(row ^ row / kBanks ^ row / kBanks / kBanks) % kBanks];
    if (bank.row == row) return time;
    if (bank.row != kNever) time = std::max(time + costs_.close_row, bank.opened_at + costs_.row_interval);
    bank = {row, time};
    return time;
}

DramChannel::Burst DramChannel::serve(u64 time, u64 address, u64 cycles, bool is_write) {
    const u64 queued = std::max(free_at_, time);
    u64 first = queued;
    if (std::exchange(is_writing_, is_write) != is_write && queued >= next_turn_) {
        first = std::max(first, free_at_ + costs_.turn);
        next_turn_ = queued + costs_.turn_interval;
    }
    if (first >= refresh_at_) {
        refresh_at_ += (first - refresh_at_) / costs_.refresh_interval * costs_.refresh_interval;
        first = std::max(first, refresh_at_ + costs_.refresh);
        refresh();
    }
    const u64 opened = open_row(time, address);
    for (free_at_ = first + cycles; free_at_ > refresh_at_; refresh()) free_at_ += costs_.refresh;
    busy_ += free_at_ - queued;
    return {std::max(first, opened), std::max(free_at_, opened + cycles)};
}

/// Writes have a queue of their own, and get a share of the bus however many reads wait.
u64 DramChannel::write(u64 time, u64 address, u32 bytes) {
    const bool is_rewrite = std::exchange(written_, address) == address;
    written_at_ = std::max(time, is_rewrite ? written_at_ + costs_.rewrite_interval : 0);
    const u64 cycles = costs_.rate.cycles(bytes), in_turn = serve(written_at_, address, cycles, true).last;
    const u64 by_share = std::max(writes_done_, written_at_) + cycles * costs_.write_share;
    return writes_done_ = std::min(in_turn, by_share);
}

}  // namespace ttcpu::timing
