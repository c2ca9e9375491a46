// When a hart's instructions issue. Manual: TensixTile/BabyRISCV/README.md and InstructionCache.md.
#pragma once

#include <algorithm>
#include <bit>
#include <utility>

#include "riscv/instruction.h"
#include "timing/costs.h"

namespace ttcpu::timing {

class Pipeline {
public:
    static constexpr u32 kLocalLoad = 2, kSyncLoad = 3, kConfigLoad = 4, kRegisterLoad = 7, kL1Load = 8, kAtomic = 12;

    Pipeline(const HartCosts& costs, u32 hart) : costs_(costs), lines_(costs.code_cache_bytes[hart] / kLineBytes) {}

    /// Waits for the instruction's code and its operands.
    void issue(const riscv::Instruction& instruction, u32 pc) {
        if (pc % kLineBytes == 0) fetch(pc, costs_.code_run_on_miss);
        time = std::max({time, ready_[instruction.rs1], ready_[instruction.rs2]});
    }

    void retire(const riscv::Instruction& instruction, u32 latency) {
        ready_[instruction.rd] = time + latency;
        ++time;
    }

    void multiply() { time += costs_.multiply_occupancy - 1; }
    [[nodiscard]] u32 multiply_latency() const { return 3 - costs_.multiply_occupancy; }

    /// The divider works off one bit of the dividend in a cycle.
    void divide(u32 dividend, u32 divisor) { time += divisor <= 1 ? 1 : std::max(5, int(std::bit_width(dividend))); }

    void store_to_l1(u32 address) {
        if (costs_.merges_stores && address / kLineBytes == stored_line_ && time < stores_done_) return;
        stored_line_ = address / kLineBytes;
        stores_done_ = std::max(stores_done_, time) + kL1Store;
        time = std::max(time, stores_done_ - std::min<u64>(stores_done_, kQueuedStores * kL1Store));
    }

    /// The manual does not describe the predictor. This one expects a jump to go where it went last time.
    void predict(u32 pc, u32 next) {
        u32& expected = targets_[pc / 4 % targets_.size()];
        const u32 step = next - pc - 4;
        if (std::exchange(expected, step) != step) time += costs_.mispredicted;
        if (step != 0) fetch(next, costs_.code_jump_miss);
    }

    void forget_code() {
        cached_.fill(0);
        targets_.fill(0);
    }

    /// What it did since was only waiting.
    void go_back_to(u64 earlier) {
        time = earlier;
        ready_.fill(0);
        stores_done_ = std::min(stores_done_, earlier);
    }

    u64 time = 0;

private:
    static constexpr u32 kLineBytes = 16, kL1Store = 5, kQueuedStores = 4, kInstructionRam = 0xFFC0'0000;

    void fetch(u32 pc, u32 miss) {
        const u32 line = pc / kLineBytes;
        if (std::exchange(cached_[line & (lines_ - 1)], line) != line && pc < kInstructionRam) time += miss;
    }

    const HartCosts costs_;
    u32 lines_, stored_line_ = 0;
    u64 stores_done_ = 0;
    std::array<u64, riscv::kSink + 1> ready_{};
    std::array<u32, 128> cached_{};
    std::array<u32, 64> targets_{};
};

}  // namespace ttcpu::timing
