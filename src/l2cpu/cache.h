// A tile's data caches. L1D and L2 are coherent with L3 and lie within it, so L3 stands for all three.
// Manual: L2CPUTile/Caches.md.
#pragma once

#include <optional>

#include "base/mapping.h"
#include "x280/core.h"

namespace ttcpu::l2cpu {

using x280::kLineBytes;
using x280::line_of;
using Line = std::array<u8, kLineBytes>;

class Cache {
public:
    static constexpr u32 kSets = 2048, kWays = 16, kSlots = kSets * kWays, kWayBytes = kSets * kLineBytes;
    static constexpr u32 kMasters = 38, kNocMaster = 1, kFirstHartMaster = 34;

    Cache() { state_.way_masks.fill(0xFFFF); }

    [[nodiscard]] std::optional<u32> find(u64 line) const;

    /// The slot that `line` is to take: a free one, or each in turn. Nothing if the master may use no way.
    std::optional<u32> victim(u64 line, u32 master);

    [[nodiscard]] bool is_used(u32 slot) const { return tag(slot) != 0; }
    [[nodiscard]] bool is_dirty(u32 slot) const { return (tag(slot) & kDirty) != 0; }
    [[nodiscard]] u64 line(u32 slot) const { return line_of(tag(slot)); }
    [[nodiscard]] u8* data(u32 slot) const { return data_.data() + size_t{slot} * kLineBytes; }

    void fill(u32 slot, u64 line, const Line& bytes);
    void soil(u32 slot) { tag(slot) |= kDirty; }
    void drop(u32 slot) { tag(slot) = 0; }

    /// The ways that are not yet part of the cache are LIM.
    [[nodiscard]] u32 last_way() const { return state_.last_way; }
    void enable_ways(u32 last) { state_.last_way = std::max(state_.last_way, last % kWays); }
    [[nodiscard]] u64 lim_bytes() const { return u64{kWays - 1 - state_.last_way} * kWayBytes; }
    [[nodiscard]] u8* lim(u64 offset) const {
        return data(kSlots - 1 - u32(offset / kLineBytes)) + offset % kLineBytes;
    }

    u16& way_mask(u32 master) { return state_.way_masks[master]; }
    void transfer(Archive& archive);

private:
    static constexpr u64 kValid = 1, kDirty = 2;

    struct State {
        std::array<std::array<u64, kWays>, kSets> tags;  // a set's lie together, for the search
        std::array<u8, kSets> next_victims;
        std::array<u16, kMasters> way_masks;
        u32 last_way;
    };

    u64& tag(u32 slot) { return state_.tags[slot % kSets][slot / kSets]; }
    [[nodiscard]] u64 tag(u32 slot) const { return state_.tags[slot % kSets][slot / kSets]; }

    alignas(64) State state_{};
    Mapping data_{size_t{kSlots} * kLineBytes, Mapping::Use::kScattered};
};

}  // namespace ttcpu::l2cpu
