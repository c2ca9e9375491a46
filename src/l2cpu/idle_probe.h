// Proves that a hart only waits: with its clock held still, it comes back to the same registers and memory.
// The hart really runs meanwhile, so a probe that fails has lost nothing.
#pragma once

#include <vector>

#include "x280/core.h"

namespace ttcpu::l2cpu {

/// All that a polling hart depends on, if that is only its interrupts and a few words of the tile's own.
/// While they stay the same, the proof holds and need not be made again.
struct Dependencies {
    struct Word {
        u64 address, value;
    };

    void add(u64 address, u32 bytes);

    bool is_complete;
    u32 count;
    u64 interrupts;
    std::array<Word, 24> words;
};

class IdleProbe {
public:
    void begin(const x280::Registers& now);

    /// Call after each instruction.
    bool has_come_round(const x280::Registers& now);

    [[nodiscard]] bool starts_lap() const { return steps_ == lap_start_; }

    /// The cycles that the hart's clock is to show. It moves so seldom that every other lap sees it stand.
    [[nodiscard]] u64 clock() const { return clock_; }

    /// Call before a change that a lap may make if it also undoes it, as to the stack. False if there are too many.
    bool allow_change(const u8* place, u32 bytes);

    /// Whether such changes are left over since `begin`.
    [[nodiscard]] bool has_left_changes() const;

private:
    struct Change {
        [[nodiscard]] u64 now() const { return read_as<u64>(place); }

        const u8* place;  // of an aligned word
        u64 at_begin, at_lap_start;
    };

    x280::Registers start_{};
    std::vector<Change> changes_;
    u64 steps_ = 0, lap_start_ = 0, clock_ = 0;
};

}  // namespace ttcpu::l2cpu
