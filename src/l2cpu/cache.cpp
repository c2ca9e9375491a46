#include "l2cpu/cache.h"

namespace ttcpu::l2cpu {

std::optional<u32> Cache::find(u64 line) const {
    const u32 set = line / kLineBytes % kSets;
    for (u32 way = 0; way <= state_.last_way; ++way)
        if ((state_.tags[set][way] & ~kDirty) == (line | kValid)) return way * kSets + set;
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
    tag(slot) = line | kValid;
    write_as(data(slot), bytes);
}

void Cache::transfer(Archive& archive) {
    archive.plain(state_);
    if (archive.restores()) data_.clear();
    archive.sparse(data_.data(), data_.size());
}

}  // namespace ttcpu::l2cpu
