// Tells whether a hart is only waiting, by running its loop and following what changes from pass to pass.
#pragma once

#include <array>

#include "riscv/core.h"

namespace ttcpu::riscv {

/// The words that an idle loop reads. A write to any of them may end the wait.
struct WatchList {
    static constexpr u32 kCapacity = 31;
    u32 size;
    std::array<u32, kCapacity> words;

    [[nodiscard]] std::span<const u32> all() const { return {words.data(), size}; }
};

enum class Verdict : u8 { kBusy, kIdle, kWaitsForTime, kStalled, kPaused };

/// Interprets at most `limit` instructions from the pc, which should be the head of a loop. They really run.
/// A loop is idle when nothing that changes in it (counters, the clock) decides a branch or an address.
Verdict probe_for_idleness(Core& core, u32 limit, WatchList& watched, const CarryOut& carry_out = {});

}  // namespace ttcpu::riscv
