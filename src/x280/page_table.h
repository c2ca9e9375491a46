// Sv39, Sv48 and Sv57. The hart sets no A or D bit: it faults, and software does.
#pragma once

#include <optional>

#include "x280/bus.h"
#include "x280/float.h"

namespace ttcpu::x280 {

constexpr u32 kPageBits = 12, kLevelBits = 9;

/// The fields of satp.
struct Satp {
    explicit constexpr Satp(u64 value)
        : mode(u8(value >> 60)), asid(u16(value >> 44)), root((value & ones(44)) << kPageBits) {}

    [[nodiscard]] constexpr bool is_bare() const { return mode == 0; }
    [[nodiscard]] constexpr bool is_supported() const { return is_bare() || (levels() >= 3 && levels() <= 5); }
    [[nodiscard]] constexpr u32 levels() const { return mode - 5U; }

    u8 mode;
    u16 asid;
    u64 root;
};

/// The translation of one page of 4 KiB, which may be a part of a larger one.
struct Leaf {
    static constexpr u8 kValid = 1, kReadable = 2, kWritable = 4, kExecutable = 8, kUser = 16, kGlobal = 32,
                        kAccessed = 64, kDirty = 128;

    [[nodiscard]] bool has(u8 bits) const { return (flags & bits) == bits; }
    /// Whether the address is in the whole page.
    [[nodiscard]] bool covers(u64 address) const { return (address ^ page) >> (kPageBits + kLevelBits * level) == 0; }

    u64 page, frame;
    u16 asid;
    u8 flags, level;
};

/// `read(physical)` gives an entry. Nothing stands for a page fault.
template <class Read>
std::optional<Leaf> walk(Satp satp, u64 address, Read read) {
    if (u64(extend(address, kPageBits + kLevelBits * satp.levels())) != address) return std::nullopt;
    u64 table = satp.root;
    u8 global = 0;
    for (u32 level = satp.levels(); level-- > 0;) {
        const u32 shift = kPageBits + kLevelBits * level;
        const u64 entry = read(table + 8 * (address >> shift & ones(kLevelBits)));
        Leaf leaf{page_of(address), entry >> 10 << kPageBits, satp.asid, u8(entry | global), u8(level)};
        const bool is_reserved = entry >> 54 != 0 || (leaf.has(Leaf::kWritable) && !leaf.has(Leaf::kReadable));
        if (!leaf.has(Leaf::kValid) || is_reserved) return std::nullopt;
        if (leaf.has(Leaf::kReadable) || leaf.has(Leaf::kExecutable)) {
            if ((leaf.frame & ones(shift)) != 0 || !leaf.has(Leaf::kAccessed)) return std::nullopt;
            leaf.frame |= leaf.page & ones(shift);
            return leaf;
        }
        if ((leaf.flags & (Leaf::kUser | Leaf::kAccessed | Leaf::kDirty)) != 0) return std::nullopt;
        table = leaf.frame;
        global = leaf.flags & Leaf::kGlobal;
    }
    return std::nullopt;
}

}  // namespace ttcpu::x280
