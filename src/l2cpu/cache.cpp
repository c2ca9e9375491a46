#include "l2cpu/cache.h"

namespace ttcpu::l2cpu {

std::optional<u32> Cache::find(u64 line) const {
    for (u32 slot = line / kLineBytes % kSets; slot < (state_.last_way + 1) * kSets; slot += kSets)
        if ((state_.tags[slot] & ~kDirty) == (line | kValid)) return slot;
    return std::nullopt;
}

std::optional<u32> Cache::victim(u64 line, u32 master) {
    const u32 set = line / kLineBytes % kSets, allowed = state_.way_masks[master] & low_mask(state_.last_way + 1);
    if (allowed == 0) return std::nullopt;
    for (u32 way = 0; way < kWays; ++way)
        if (flag(allowed, way) && !is_used(way * kSets + set)) return way * kSets + set;
    u32 way = state_.next_victims[set];
    while (!flag(allowed, way)) way = (way + 1) % kWays;
    state_.next_victims[set] = u8((way + 1) % kWays);
    return way * kSets + set;
}

void Cache::fill(u32 slot, u64 line, const Line& bytes) {
    state_.tags[slot] = line | kValid;
    write_as(data(slot), bytes);
}

void Cache::transfer(Archive& archive) {
    archive.plain(state_);
    if (archive.restores()) data_.clear();
    archive.sparse(data_.data(), data_.size());
}

}  // namespace ttcpu::l2cpu
