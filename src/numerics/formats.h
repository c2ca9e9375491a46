// Data formats, and how the register files hold them here.
//
// A Src word is laid out like an FP32 whose low 13 bits are zero; 5-bit exponents fill the low end of the field.
// The hardware keeps a Dst cell's exponent in its low bits ("raw"). Cells here are permuted so that a BF16 reads
// as itself, and a 32-bit datum, whose high half is such a cell, reads as an FP32.
#pragma once

#include <array>

#include "base/types.h"

namespace ttcpu {

enum class Format : u8 {
    kFp32,
    kFp16,
    kBfp8a,
    kBfp4a,
    kTf32,
    kBf16,
    kBfp8,
    kBfp4,
    kInt32,
    kInt16,
    kFp8,
    kBfp2a,
    kInt8 = 14,
    kBfp2,
};

constexpr u32 kRowDatums = 16;
using WordRow = std::array<u32, kRowDatums>;
using CellRow = std::array<u16, kRowDatums>;

constexpr u32 kExponentMask = 0x7F80'0000, kMantissaMask = 0x007F'FFFF, kHiddenBit = 0x0080'0000;
constexpr u32 kTf32Mask = 0xFFFF'E000, kBf16Mask = 0xFFFF'0000, kSrcFp16Mask = 0x8FFF'E000;
constexpr u32 kFp16Rebias = 112;

constexpr bool is_block_float(Format format) { return flag(0x88CC, u32(format)); }
constexpr bool has_wide_exponent(Format format) { return flag(0x83F1, u32(format)); }

constexpr u32 datum_bits(Format format) {
    if (format == Format::kBfp2 || format == Format::kBfp2a) return 2;
    return 32U >> (u32(format) & 3);
}

/// The bytes that address strides count for each datum.
constexpr u32 stride_bytes(Format format) { return datum_bits(format) < 8 ? 1 : datum_bits(format) / 8; }

constexpr u32 exponent_of(u32 word) { return word >> 23 & 0xFF; }
constexpr u32 flush_keeping_sign(u32 word) { return (word & kExponentMask) != 0 ? word : word & kSignBit; }
constexpr u32 flush_to_plus_zero(u32 word) { return (word & kExponentMask) != 0 ? word : 0; }

/// Orders sign-magnitude numbers, and so floats, with -0 below +0.
constexpr i32 total_order(u32 word) { return i32(word ^ u32(i32(word) >> 31) >> 1); }
constexpr u32 to_twos_complement(u32 word) { return i32(word) < 0 ? 0 - (word & ~kSignBit) : word; }
constexpr u32 to_sign_magnitude(u32 word) { return i32(word) < 0 ? kSignBit | (0 - word) : word; }

constexpr u32 cell_from_raw(u32 raw) { return (raw & 0x8000) | (raw & 0xFF) << 7 | (raw >> 8 & 0x7F); }
constexpr u32 raw_from_cell(u32 cell) { return (cell & 0x8000) | (cell & 0x7F) << 8 | (cell >> 7 & 0xFF); }
constexpr u32 word_from_raw(u32 raw) { return cell_from_raw(raw >> 16) << 16 | (raw & 0xFFFF); }
constexpr u32 raw_from_word(u32 word) { return raw_from_cell(word >> 16) << 16 | (word & 0xFFFF); }

constexpr u32 cell_from_fp16(u32 half) {
    return cell_from_raw((half & 0x8000) | (half & 0x3FF) << 5 | (half >> 10 & 0x1F));
}
constexpr u32 fp16_from_cell(u32 cell) {
    const u32 raw = raw_from_cell(cell);
    return (raw & 0x8000) | (raw & 0x1F) << 10 | (raw >> 5 & 0x3FF);
}

constexpr u32 src_from_fp16(u32 half) { return (half & 0x8000) << 16 | (half & 0x7FFF) << 13; }
constexpr u32 fp16_from_src(u32 word) { return (word >> 16 & 0x8000) | (word >> 13 & 0x7FFF); }

/// Truncates and saturates. A result just too small to be normal keeps its mantissa, as in the hardware.
constexpr u32 fp16_from_fp32(u32 word) {
    const i32 magnitude = i32((word & ~kSignBit) >> 13) - i32(kFp16Rebias << 10);
    const i32 floored = magnitude < 0 ? 0 : magnitude;
    return (word >> 16 & 0x8000) | u32(floored > 0x7FFF ? 0x7FFF : floored);
}

}  // namespace ttcpu
