// Who last wrote and read each 16 bytes of a tile's L1, and which of them hold a value.
#pragma once

#include <array>

#include "base/mapping.h"
#include "base/types.h"

namespace ttcpu::check {

/// An access: which of the tile's sites made it, at what time of the site's own tile, to which bytes.
struct Stamp {
    u32 time;
    u16 site, bytes;  // site 0 is none
    bool operator==(const Stamp&) const = default;
};

struct Granule {
    static constexpr u32 kBytes = 16;
    static constexpr u16 kAll = 0xFFFF;

    Stamp write;
    std::array<Stamp, 2> reads;
    u32 era;    // all else counts only in this one
    u32 unset;  // a bit for each byte that has got no value
};
static_assert(sizeof(Granule) == 32);

class Shadow {
public:
    explicit Shadow(u32 l1_bytes) : memory_(l1_bytes / Granule::kBytes * sizeof(Granule), Mapping::Use::kScattered) {}

    /// Forgets everything.
    void begin_era() { ++era_; }

    [[nodiscard]] Granule& at(u32 address) {
        Granule& granule = reinterpret_cast<Granule*>(memory_.data())[address / Granule::kBytes];
        if (granule.era != era_) granule = {.era = era_, .unset = Granule::kAll};
        return granule;
    }

    /// Calls `change(granule, its address, the bytes touched)`, but for whole granules that are like the one before,
    /// which become like it again.
    template <class Change>
    void change_each(u32 address, u32 bytes, Change change) {
        const u32 end = address + bytes;
        for (u32 start = address & ~(Granule::kBytes - 1); start < end;) {
            const u32 skipped = start < address ? address - start : 0;
            const auto mask = u16(low_mask(std::min(end - start, Granule::kBytes)) & ~low_mask(skipped));
            Granule* next = reinterpret_cast<Granule*>(memory_.data()) + start / Granule::kBytes;
            const Granule before = *next;
            change(at(start), start, mask);
            start += Granule::kBytes;
            if (mask != Granule::kAll) continue;
            const Granule after = *next++;
            for (; start + Granule::kBytes <= end && is_like(*next, before); start += Granule::kBytes) *next++ = after;
        }
    }

private:
    static bool is_like(const Granule& one, const Granule& other) {
        const auto a = read_as<std::array<u64, 4>>(&one), b = read_as<std::array<u64, 4>>(&other);
        return ((a[0] ^ b[0]) | (a[1] ^ b[1]) | (a[2] ^ b[2]) | (a[3] ^ b[3])) == 0;
    }

    Mapping memory_;
    u32 era_ = 1;
};

}  // namespace ttcpu::check
