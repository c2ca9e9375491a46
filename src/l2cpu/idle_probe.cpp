#include "l2cpu/idle_probe.h"

#include <algorithm>
#include <span>

namespace ttcpu::l2cpu {

void Dependencies::add(u64 address, u32 bytes) {
    for (u64 word = address - address % sizeof(u64); word < address + bytes && is_complete; word += sizeof(u64)) {
        const std::span known(words.data(), count);
        if (std::ranges::find(known, word, &Word::address) != known.end()) continue;
        is_complete = count < words.size();
        if (is_complete) words[count++].address = word;
    }
}

void IdleProbe::begin(const x280::Registers& now) {
    start_ = now;
    changes_.clear();
    steps_ = lap_start_ = clock_ = 0;
}

// Brent's way to find a cycle: laps start at doubling distances.
bool IdleProbe::has_come_round(const x280::Registers& now) {
    constexpr u64 kFirstLap = 32, kFirstTick = 256;
    if (now == start_ && std::ranges::all_of(changes_, [](const Change& c) { return c.now() == c.at_lap_start; }))
        return true;
    if (++steps_ == std::max(4 * clock_, kFirstTick)) clock_ = steps_;
    if (steps_ < 2 * lap_start_ + kFirstLap) return false;
    lap_start_ = steps_;
    start_ = now;
    for (Change& change : changes_) change.at_lap_start = change.now();
    return false;
}

bool IdleProbe::allow_change(const u8* place, u32 bytes) {
    constexpr size_t kMostChanges = 64;
    for (const u8* word = place - std::bit_cast<uintptr_t>(place) % sizeof(u64); word < place + bytes;
         word += sizeof(u64))
        if (std::ranges::find(changes_, word, &Change::place) == changes_.end())
            changes_.push_back({word, read_as<u64>(word), read_as<u64>(word)});
    return changes_.size() <= kMostChanges;
}

bool IdleProbe::has_left_changes() const {
    return std::ranges::any_of(changes_, [](const Change& c) { return c.now() != c.at_begin; });
}

}  // namespace ttcpu::l2cpu
