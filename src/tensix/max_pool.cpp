// GMPOOL: the greatest datum of each column of a face, scaled by SrcB's exponents. Manual: GMPOOL.md.
#include <algorithm>

#include "tensix/matrix.h"

namespace ttcpu::tensix {
namespace {

/// A sign, and a magnitude of nine exponent bits above ten others.
struct Candidate {
    bool negative;
    u32 magnitude;

    [[nodiscard]] i32 rank() const { return negative ? -i32(magnitude) : i32(magnitude); }
};

class Pool {
public:
    Pool(const MatrixMode& mode, bool finds_index)
        : mode_(mode),
          finds_index_(finds_index),
          narrow_(mode.style == MatrixStyle::kNarrowExponent && (finds_index || !mode.wide_dst)),
          integer_(mode.style == MatrixStyle::kInteger || (finds_index && mode.a_mask == kTf32Mask)),
          kept_(mode.wide_dst && !finds_index ? kTf32Mask : kBf16Mask) {}

    /// Takes and gives the datum of Dst as a word, with a cell in its high half.
    [[nodiscard]] u32 column(const WordRow* face, const WordRow& scales, u32 j, u32 old) const {
        constexpr u8 kIndexOfRow[] = {0, 3, 6, 1, 4, 7, 2, 5};
        const u32 phase = (old + 0x100) & 0xF00;
        u32 index = old & 0xFF;
        Candidate best = from_dst(old);
        for (u32 visit = 0; visit < 16; ++visit) {
            const u32 i = visit < 8 ? visit ^ 4 : visit;
            const Candidate next = scaled(face[i][j] & mode_.a_mask, scales[i]);
            if (next.rank() < best.rank()) continue;
            best = next;
            if (i < 8) index = (phase >> 4) + kIndexOfRow[i];
        }
        if (!finds_index_) return to_dst(best);
        return (integer_ ? 0 : to_dst(best)) | phase | index;
    }

private:
    [[nodiscard]] Candidate scaled(u32 datum, u32 scale) const {
        if (exponent_of(scale) == 0) return {true, low_mask(19)};
        if (exponent_of(datum) == 0) return {false, 0};
        if (mode_.style == MatrixStyle::kInteger) return {flag(datum, 31), field(datum, 13, 10)};
        const u32 scale_exponent = exponent_of(scale) & (mode_.style == MatrixStyle::kNarrowExponent ? 31 : 255);
        return {flag(datum, 31), field(datum, 13, 18) + (scale_exponent << 10)};
    }

    [[nodiscard]] Candidate from_dst(u32 word) const {
        if (integer_) return {flag(word, 31), field(word, 0, 19)};
        return {flag(word, 31), narrow_ ? (fp16_from_cell(word >> 16) & 0x7FFF) + (15 << 10)
                                        : field(word & kept_, 13, 18) + (127 << 10)};
    }

    [[nodiscard]] u32 to_dst(Candidate best) const {
        const u32 sign = best.negative ? kSignBit : 0;
        if (integer_) return sign | field(best.magnitude, 0, 13);
        if (field(best.magnitude, 10, narrow_ ? 6 : 9) == 0) return 0;
        if (narrow_) return sign | cell_from_fp16((best.magnitude - (15 << 10)) & 0x7FFF) << 16;
        return sign | (field(best.magnitude - (127 << 10), 0, 18) << 13 & kept_);
    }

    const MatrixMode& mode_;
    bool finds_index_, narrow_, integer_;
    u32 kept_;
};

WordRow read_row(const u8* data, bool wide) {
    if (wide) return read_as<WordRow>(data);
    WordRow words{};
    std::ranges::transform(read_as<CellRow>(data), words.begin(), [](u32 cell) { return cell << 16; });
    return words;
}

void write_row(u8* data, bool wide, const WordRow& words) {
    if (wide) return write_as(data, words);
    for (size_t j = 0; j < kRowDatums; ++j) write_as(data + 2 * j, u16(words[j] >> 16));
}

bool gmpool(Coprocessor& tensix, Thread& thread, const GmPool& op) {
    if (!has_operands(tensix)) return false;
    const MatrixMode mode = matrix_mode(tensix, thread);
    const bool finds_index = op.arg_max;
    const DstRows rows{aligned_row(dst_row_of(tensix, thread, op.dst_row), 4), 4, mode.wide_dst};
    const WordRow* const face = tensix.src[0].rows(thread.src_row[0].value & 0x30);
    const WordRow& scales = *tensix.src[1].rows(thread.src_row[1].value & 0x38);
    const bool starts_lowest = !tensix.dst.is_defined({rows.first, 1, rows.wide}) &&
                               !AluConfig{tensix.config_of(thread)}.shows_undefined_dst();
    u8* const dst = accumulator(tensix, thread, rows);

    WordRow maxima = read_row(dst, rows.wide);
    for (u32& maximum : maxima) maximum = starts_lowest ? ~0U : maximum;
    u32 scaling = 0;
    for (const u32 scale : scales) scaling |= exponent_of(scale) ^ 127;
    if (mode.style == MatrixStyle::kWideExponent && !finds_index && scaling == 0) {
        for (u32& maximum : maxima) maximum &= rows.wide ? kTf32Mask : kBf16Mask;
        tensix.kernels.column_maxima(face, mode.a_mask, maxima);
    } else {
        const Pool pool(mode, finds_index);
        for (u32 j = 0; j < kRowDatums; ++j) maxima[j] = pool.column(face, scales, j, maxima[j]);
    }
    write_row(dst, rows.wide, maxima);

    u8* const others = dst + rows.row_bytes();
    if (finds_index && rows.wide) {
        for (size_t at = 0; at < 3 * rows.row_bytes(); at += 4)
            write_as(others + at, (read_as<u32>(others + at) + 0x100) & 0xF00);
    } else {
        std::memset(others, 0, 3 * rows.row_bytes());
    }
    finish_arithmetic(tensix, thread, op);
    return true;
}

constexpr Instruction kMaxPoolRows[] = {
    row<gmpool>(0x33, "GMPOOL", Unit::kMatrix, kArithmeticReads, kArithmeticWrites, {1, 5, 256, true}),
};

}  // namespace

Rows max_pool_rows() { return kMaxPoolRows; }

}  // namespace ttcpu::tensix
