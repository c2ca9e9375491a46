// The CLINT, the PLIC and the MSI catcher, as registers of 32 bits. Manual: L2CPUTile/MSICatcher.md.
#pragma once

#include <array>
#include <bitset>

#include "x280/code_store.h"

namespace ttcpu::l2cpu {

using x280::kHarts;

struct Clint {
    static constexpr u32 kCompare = 0x4000, kTime = 0xBFF8;

    /// `ticks` is the count since power-on.
    [[nodiscard]] u32 read(u32 offset, u64 ticks) const;
    void write(u32 offset, u32 value, u64 ticks);

    std::array<u32, kHarts> software{};
    std::array<u64, kHarts> compare{~u64{0}, ~u64{0}, ~u64{0}, ~u64{0}};
    u64 time_offset = 0;
};

/// Context 2n is machine mode of hart n, and the next its supervisor mode.
class Plic {
public:
    static constexpr u32 kSources = 160, kContexts = 2 * kHarts;
    using Sources = std::bitset<kSources>;

    /// The sources whose wires are high.
    void sense(const Sources& levels);
    [[nodiscard]] bool interrupts(u32 context) const { return flag(wires_, context); }

    /// `changes` is set if reading claims an interrupt.
    u32 read(u32 offset, bool& changes);
    void write(u32 offset, u32 value);

private:
    [[nodiscard]] bool is_enabled(u32 context, u32 source) const {
        return flag(enables_[context][source / 32], source % 32);
    }
    /// The pending source of the highest priority, or 0.
    [[nodiscard]] u32 best(u32 context) const;
    void set_wires();
    u32* setting(u32 offset);

    Sources levels_, pending_, claimed_;
    std::array<u32, kSources> priorities_{};
    std::array<std::array<u32, kSources / 32>, kContexts> enables_{};
    std::array<u32, kContexts> thresholds_{};
    u32 wires_ = 0;  // a bit for each context
};

class MsiCatcher {
public:
    /// `changes` is set if reading takes something from the queue.
    u32 read(u32 offset, bool& changes);
    void write(u32 offset, u32 value);

    [[nodiscard]] bool has_any() const { return size_ != 0; }
    [[nodiscard]] bool is_high() const { return size_ >= kCapacity - margin_; }

private:
    static constexpr u32 kCapacity = 16;

    std::array<u32, kCapacity> queue_{};
    u32 first_ = 0, size_ = 0, margin_ = 1;
};

}  // namespace ttcpu::l2cpu
