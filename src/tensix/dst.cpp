#include "tensix/dst.h"

namespace ttcpu::tensix {

void Dst::change_view(u32 group) {
    constexpr size_t kWords = size_t{8} * kRowDatums;
    std::array<u32, kWords> words{};
    std::array<u16, 2 * kWords> cells{};
    u8* const data = groups_[group].data();
    if (wide_[group]) {
        std::memcpy(words.data(), data, sizeof words);
        for (size_t n = 0; n < kWords; ++n) {
            cells[n] = u16(words[n] >> 16);
            cells[kWords + n] = u16(cell_from_raw(words[n]));
        }
        write_as(data, cells);
    } else {
        std::memcpy(cells.data(), data, sizeof cells);
        for (size_t n = 0; n < kWords; ++n) words[n] = u32(cells[n]) << 16 | raw_from_cell(cells[kWords + n]);
        write_as(data, words);
    }
    wide_[group] = !wide_[group];
}

const u8* Dst::copy_defined(const DstRows& rows, const u8* from, u8* to) const {
    const u32 undefined = u32(undefined_[rows.group()]) >> rows.place();
    const size_t size = rows.row_bytes();
    if ((~undefined & low_mask(rows.count)) == 0) return static_cast<u8*>(std::memset(to, 0, rows.count * size));
    for (u32 n = 0; n < rows.count; ++n) {
        if (flag(undefined, n)) {
            std::memset(to + n * size, 0, size);
        } else {
            std::memmove(to + n * size, from + n * size, size);
        }
    }
    return to;
}

u32 Dst::raw_cell(u32 row, u32 column) {
    return raw_from_cell(read_as<u16>(locate({row % kRows, 1, false}) + sizeof(u16) * (column % kRowDatums)));
}

}  // namespace ttcpu::tensix
