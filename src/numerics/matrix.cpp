#include "numerics/matrix.h"

#include <algorithm>
#include <bit>

namespace ttcpu {
namespace {

/// A partial sum in fixed point, in which 1 << 10 stands for 1.0 times two to the exponent.
struct Sum {
    i32 exponent = 0, value = 0;
};

/// Halves round towards plus infinity.
i32 shift_rounded(i32 value, i32 by) { return by > 30 ? 0 : i32((2 * i64(value) + (i64{1} << by)) >> (by + 1)); }
i32 with_sign(u32 word, i32 magnitude) { return i32(word) < 0 ? -magnitude : magnitude; }

i32 round_result(const MatrixMode& mode, u32 magnitude, i32 dropped_bits) {
    if (mode.noise == nullptr) return shift_rounded(i32(magnitude), dropped_bits);
    return i32((magnitude + mode.noise->below_bit(u32(dropped_bits))) >> dropped_bits);
}

u32 normalise(const MatrixMode& mode, i32 total, i32 common) {
    if (total == 0) return 0;
    const u32 sign = u32(total) & kSignBit, magnitude = u32(std::abs(total));
    const bool half = mode.style == MatrixStyle::kNarrowExponent && !mode.wide_dst;
    const i32 narrow_mantissa_bits = half ? 10 : 7, mantissa_bits = mode.wide_dst ? 23 : narrow_mantissa_bits;
    const i32 top = i32(std::bit_width(magnitude)) - 1, drop = top - mantissa_bits;
    const i32 significand = drop > 0 ? round_result(mode, magnitude, drop) : i32(magnitude << -drop);
    i32 exponent = common + top - 23 + (significand >> (mantissa_bits + 1));
    if (mode.errata && total == -1) exponent = common + 4;  // counting the leading ones of -1 goes wrong
    if (exponent <= 0) return 0;
    if (exponent > (half ? 31 : 254)) return sign | (half ? kSrcFp16Mask & ~kSignBit : kExponentMask);
    return sign | u32(exponent) << 23 | (u32(significand) << (23 - mantissa_bits) & kMantissaMask);
}

u32 accumulate(const MatrixMode& mode, Sum first, Sum second, u32 old) {
    const auto old_exponent = i32(exponent_of(old));
    const i32 common = std::max({first.exponent, second.exponent, old_exponent});
    if (common <= 0) return 0;
    // For a 16-bit Dst the manual rounds a term once. ttsim, whose bits the tests hold, rounds it twice.
    const auto align = [&](i32 value, i32 exponent) {
        const i32 aligned = shift_rounded(value, common - exponent);
        return mode.wide_dst ? aligned : shift_rounded(aligned, 13) * 8192;
    };
    const i32 kept = old_exponent == 0 ? 0 : align(i32((old & kMantissaMask) | kHiddenBit), old_exponent);
    return normalise(
        mode,
        align(first.value * 8192, first.exponent) + align(second.value * 8192, second.exponent) + with_sign(old, kept),
        common);
}

Sum sum_of_products(const MatrixMode& mode, const u32* a, const u32* b, u32 count, bool flushes_b) {
    const auto is_zero = [&](u32 k) { return exponent_of(a[k]) == 0 || (flushes_b && exponent_of(b[k]) == 0); };
    const auto exponent = [&](u32 k) { return i32(exponent_of(a[k]) + exponent_of(b[k])) - mode.product_bias(); };
    Sum sum{.exponent = std::max(-mode.product_bias(), 0)};
    for (u32 k = 0; k < count; ++k)
        if (!is_zero(k)) sum.exponent = std::max(sum.exponent, exponent(k));
    for (u32 k = 0; k < count && sum.exponent > 0; ++k) {
        const auto product = i32(a_digits(a[k], flag(mode.phase, 0)) * b_digits(b[k], flag(mode.phase, 1)));
        if (!is_zero(k)) sum.value += with_sign(a[k] ^ b[k], shift_rounded(product, sum.exponent - exponent(k)));
    }
    return sum;
}

Sum sum_of_two(const MatrixMode& mode, u32 a, u32 b) {
    a = flush_to_plus_zero(a);
    if (mode.flushes_b) b = flush_to_plus_zero(b);
    const auto top = i32(std::max(exponent_of(a), exponent_of(b)));
    const auto term = [&](u32 word) {
        const auto significand = i32(0x400 | field(word, 13, 10));
        return word == 0 ? 0 : with_sign(word, shift_rounded(significand, top - i32(exponent_of(word))));
    };
    Sum sum{top - mode.phase_shift(), term(a) + term(b)};
    if (mode.style == MatrixStyle::kNarrowExponent && mode.wide_dst) sum.exponent += top != 0 ? 127 - 15 : 127 - 30;
    return sum.exponent < 0 ? Sum{} : sum;
}

i32 integer_of(u32 word, u32 magnitude_mask, bool flushes) {
    return flushes && exponent_of(word) == 0 ? 0 : with_sign(word, i32(word >> 13 & magnitude_mask));
}

i32 integer_product(const MatrixMode& mode, u32 a, u32 b) {
    return integer_of(a, flag(mode.phase, 0) ? 0x1F : 0xE0, true) *
           integer_of(b, flag(mode.phase, 1) ? 0x00F : 0x3F0, mode.flushes_b);
}

u32 add_saturating(u32 old, i32 value) {
    return to_sign_magnitude(u32(std::clamp<i64>(i64(i32(to_twos_complement(old))) + value, -INT32_MAX, INT32_MAX)));
}

/// Replaces a datum of Dst, which `change` sees in the layout of a Src word.
template <class Change>
void update(const MatrixMode& mode, void* dst, u32 index, Change change) {
    if (mode.wide_dst) {
        u32& word = static_cast<u32*>(dst)[index];
        word = change(word);
        return;
    }
    u16& cell = static_cast<u16*>(dst)[index];
    cell = u16(mode.style == MatrixStyle::kWideExponent
                   ? change(u32(cell) << 16) >> 16
                   : cell_from_fp16(fp16_from_src(change(src_from_fp16(fp16_from_cell(cell))))));
}

u32 combine(const MatrixMode& mode, bool multiplies, u32 a, u32 b, u32 old) {
    if (mode.style == MatrixStyle::kInteger)
        return add_saturating(old, multiplies ? integer_product(mode, a, b)
                                              : integer_of(a, 0x3FF, true) + integer_of(b, 0x3FF, mode.flushes_b));
    return accumulate(mode, multiplies ? sum_of_products(mode, &a, &b, 1, mode.flushes_b) : sum_of_two(mode, a, b), {},
                      old);
}

}  // namespace

void multiply_row(const MatrixMode& mode, const WordRow* a, const WordRow& b, void* dst_row) {
    WordRow row{}, column{};
    for (u32 k = 0; k < kRowDatums; ++k) row[k] = b[k] & mode.b_mask;
    for (u32 j = 0; j < kRowDatums; ++j) {
        for (u32 k = 0; k < kRowDatums; ++k) column[k] = a[k][j] & mode.a_mask;
        update(mode, dst_row, j, [&](u32 old) {
            if (mode.style != MatrixStyle::kInteger)
                return accumulate(mode, sum_of_products(mode, column.data(), row.data(), 8, true),
                                  sum_of_products(mode, &column[8], &row[8], 8, true), old);
            i32 sum = 0;
            for (u32 k = 0; k < kRowDatums; ++k) sum += integer_product(mode, column[k], row[k]);
            return add_saturating(old, sum);
        });
    }
}

void combine_rows(const MatrixMode& mode, ElementwiseOp op, const WordRow* a, const WordRow* b, void* dst) {
    const u32 negation = op.operation == Elementwise::kSubtract ? kSignBit : 0;
    for (u32 i = 0; i < 8; ++i)
        for (u32 j = 0; j < kRowDatums; ++j) {
            const u32 second = b[op.broadcasts_row ? 0 : i][op.broadcasts_column ? 0 : j] ^ negation;
            update(mode, dst, i * kRowDatums + j, [&](u32 old) {
                return combine(mode, op.operation == Elementwise::kMultiply, a[i][j] & mode.a_mask,
                               second & mode.b_mask, op.accumulates ? old : 0);
            });
        }
}

}  // namespace ttcpu
