#include "l2cpu/idle_probe.h"

#include <algorithm>

namespace ttcpu::l2cpu {

void IdleProbe::begin(const x280::Registers& now) {
    start_ = now;
    changes_.clear();
    steps_ = lap_start_ = clock_ = 0;
}

// Brent's way to find a cycle: laps start at doubling distances.
bool IdleProbe::has_come_round(const x280::Registers& now) {
    constexpr u64 kFirstLap = 32, kFirstTick = 256;
    if (now == start_ && std::ranges::all_of(changes_, [](const Change& c) { return *c.place == c.at_lap_start; }))
        return true;
    if (++steps_ == std::max(4 * clock_, kFirstTick)) clock_ = steps_;
    if (steps_ < 2 * lap_start_ + kFirstLap) return false;
    lap_start_ = steps_;
    start_ = now;
    for (Change& change : changes_) change.at_lap_start = *change.place;
    return false;
}

bool IdleProbe::allow_change(u8* place, u32 bytes) {
    constexpr size_t kMostChanges = 512;
    for (const u8* byte = place; byte != place + bytes; ++byte)
        if (std::ranges::find(changes_, byte, &Change::place) == changes_.end())
            changes_.push_back({byte, *byte, *byte});
    return changes_.size() <= kMostChanges;
}

bool IdleProbe::has_left_changes() const {
    return std::ranges::any_of(changes_, [](const Change& c) { return *c.place != c.at_begin; });
}

}  // namespace ttcpu::l2cpu
