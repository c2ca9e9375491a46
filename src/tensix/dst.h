// The Dst register file. Manual: Dst.md.
//
// Software sees 1024 rows of 16-bit cells, or 512 rows of 32-bit words whose halves lie eight rows apart. Each group
// of 16 rows is kept in whichever view last used it, and is converted if the other one asks.
// Blackhole can also permute rows, for all users alike, which does not show and is left out.
#pragma once

#include "numerics/formats.h"

namespace ttcpu::tensix {

/// Rows that lie in one aligned group of eight words, or of 16 cells.
/// Pass it by reference: GCC copies it through the stack, in pieces of other sizes than it wrote, which stalls.
struct DstRows {
    u32 first, count;
    bool wide;

    [[nodiscard]] u32 group() const { return wide ? field(first, 3, 6) | field(first, 9, 1) << 5 : field(first, 4, 6); }
    [[nodiscard]] u32 place() const { return first & (wide ? 7 : 15); }
    [[nodiscard]] u32 bits() const { return low_mask(count) << place(); }
    [[nodiscard]] size_t row_bytes() const { return wide ? sizeof(WordRow) : sizeof(CellRow); }
};

class Dst {
public:
    static constexpr u32 kRows = 1024, kGroups = 64;

    struct alignas(64) Group : std::array<u8, 16 * sizeof(CellRow)> {};

    /// Rows that ZEROACC has made undefined read as zero; such a reading is put together in `scratch`.
    const u8* for_reading(const DstRows& rows, Group& scratch) {
        const u8* const data = locate(rows);
        return is_defined(rows) ? data : copy_defined(rows, data, scratch.data());
    }

    [[gnu::always_inline]] u8* for_updating(const DstRows& rows) {
        u8* const data = locate(rows);
        if (!is_defined(rows)) copy_defined(rows, data, data);
        define(rows);
        return data;
    }

    /// What the caller leaves unwritten shows its old value again, as on the card.
    u8* for_overwriting(const DstRows& rows) {
        define(rows);
        return locate(rows);
    }

    /// What the rows hold, defined or not.
    const u8* contents(const DstRows& rows) { return locate(rows); }

    [[nodiscard]] bool is_defined(const DstRows& rows) const { return (undefined_[rows.group()] & rows.bits()) == 0; }
    [[nodiscard]] bool is_cleared(const DstRows& rows) const { return (~undefined_[rows.group()] & rows.bits()) == 0; }
    void define(const DstRows& rows) { undefined_[rows.group()] &= u16(~rows.bits()); }
    void undefine(const DstRows& rows) { undefined_[rows.group()] |= u16(rows.bits()); }
    void undefine_groups(u32 first, u32 count) { std::memset(&undefined_[first], 0xFF, count * sizeof(u16)); }

    /// A cell as the hardware stores it, whether it is defined or not.
    [[nodiscard]] u32 raw_cell(u32 row, u32 column);

private:
    u8* locate(const DstRows& rows) {
        if (wide_[rows.group()] != rows.wide) [[unlikely]]
            change_view(rows.group());
        return &groups_[rows.group()][rows.place() * rows.row_bytes()];
    }

    void change_view(u32 group);
    const u8* copy_defined(const DstRows& rows, const u8* from, u8* to) const;

    std::array<Group, kGroups> groups_;
    std::array<u16, kGroups> undefined_;
    std::array<bool, kGroups> wide_;
};

}  // namespace ttcpu::tensix
