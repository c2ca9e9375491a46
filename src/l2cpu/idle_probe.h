// Proves that a hart only waits: with its clock held still, it comes back to the same registers and memory.
// The hart really runs meanwhile, so a probe that fails has lost nothing.
#pragma once

#include <vector>

#include "x280/core.h"

namespace ttcpu::l2cpu {

class IdleProbe {
public:
    void begin(const x280::Registers& now);

    /// Call after each instruction.
    bool has_come_round(const x280::Registers& now);

    [[nodiscard]] bool starts_lap() const { return steps_ == lap_start_; }

    /// The cycles that the hart's clock is to show. It moves so seldom that every other lap sees it stand.
    [[nodiscard]] u64 clock() const { return clock_; }

    /// Call before a change that a lap may make if it also undoes it, as to the stack. False if there are too many.
    bool allow_change(u8* place, u32 bytes);

    /// Whether such changes are left over since `begin`.
    [[nodiscard]] bool has_left_changes() const;

private:
    struct Change {
        const u8* place;
        u8 at_begin, at_lap_start;
    };

    x280::Registers start_{};
    std::vector<Change> changes_;
    u64 steps_ = 0, lap_start_ = 0, clock_ = 0;
};

}  // namespace ttcpu::l2cpu
