// The matrix unit's element-wise instructions.
#include "numerics/simd/build.h"

#if TTCPU_WIDTH > 1
#include "numerics/simd/dst_sums.h"

namespace ttcpu::TTCPU_BUILD {
namespace {

struct Pair {
    Words first, second;
};

[[gnu::always_inline]] inline Pair operands(const MatrixMode& mode, ElementwiseOp op, const WordRow* a,
                                            const WordRow* b, u32 i, u32 j) {
    const u32 negation = op.operation == Elementwise::kSubtract ? kSignBit : 0;
    const WordRow& b_row = b[op.broadcasts_row ? 0 : i];
    return {get<Words>(&a[i][j]) & mode.a_mask,
            ((op.broadcasts_column ? words(b_row[0]) : get<Words>(&b_row[j])) ^ negation) & mode.b_mask};
}

[[gnu::always_inline]] inline Sums product_of(const MatrixMode& mode, Words a, Words b) {
    const Words a_part = flag(mode.phase, 0) ? a >> 14 & 31 : 16 | (a >> 19 & 15);
    const Words b_part = flag(mode.phase, 1) ? b >> 10 & 0x78 : 64 | (b >> 17 & 63);
    const Ints least = smaller(exponents_of(a), exponents_of(b) | (mode.flushes_b ? 0 : 1));
    const Ints exponent = least != 0 ? larger(exponents_of(a) + exponents_of(b) - mode.product_bias(), Ints{}) : Ints{};
    const Ints magnitude = exponent != 0 ? Ints(Words(Shorts(a_part) * Shorts(b_part)) << 14) : Ints{};
    return {Ints(a ^ b) < 0 ? -magnitude : magnitude, exponent};
}

[[gnu::always_inline]] inline Sums sum_of(const MatrixMode& mode, Words a, Words b) {
    const Ints top = larger(exponents_of(a), exponents_of(b));
    const auto term = [&](Words word, u32 counts_if) {
        const Ints doubled = (word & counts_if) != 0 ? Ints((word >> 12 & 0x7FE) | 0x800) : Ints{};
        const Ints magnitude = (shift_right(doubled, top - exponents_of(word)) + 1) >> 1;
        return Ints(word) < 0 ? -magnitude : magnitude;
    };
    return {Ints(Words(term(a, kExponentMask) + term(b, mode.flushes_b ? kExponentMask : ~0U)) << 14), top};
}

template <bool kWide, bool kMultiplies, bool kAccumulates>
[[gnu::noinline]] void combine_integers(const MatrixMode mode, const ElementwiseOp op, const WordRow* a,
                                        const WordRow* b, void* __restrict dst) {
    for (u32 i = 0; i < 8; ++i)
        for (u32 j = 0; j < kRowDatums; j += kWidth) {
            const auto [first, second] = operands(mode, op, a, b, i, j);
            const Sums sums = kMultiplies ? product_of(mode, first, second) : sum_of(mode, first, second);
            Ints common = sums.exponent, total = sums.value >> (kWide ? 1 : 14);
            if constexpr (kAccumulates) {
                const Words old = read_dst<kWide>(dst, i * 16 + j);
                common = larger(common, exponents_of(old));
                total = aligned<kWide>(sums.value, common - sums.exponent) +
                        aligned_dst<kWide>(old, exponents_of(old), common);
            }
            write_dst<kWide>(dst, i * 16 + j, kMultiplies || mode.flushes_b ? total : (common != 0 ? total : Ints{}),
                             common, mode.errata);
        }
}

/// The bits of `kept` that are not in `dropped`, as the value that they stand for.
[[gnu::always_inline]] inline Floats digits(Words value, u32 kept, u32 dropped) {
    return Floats(value & kept) - Floats(value & dropped);
}

/// False, with Dst as it was, unless all values are ordinary.
template <bool kWide, bool kMultiplies, bool kAccumulates, bool kErrata>
[[gnu::noinline, gnu::flatten]] bool combine_floats(const MatrixMode& mode, const ElementwiseOp op, const WordRow* a,
                                                    const WordRow* b, void* __restrict dst) {
    constexpr u32 kAHigh = 0xFFF8'0000, kABoth = 0xFFFF'C000, kBHigh = 0xFFFE'0000, kBBoth = 0xFFFF'E000;
    const bool a_low = flag(mode.phase, 0), b_low = flag(mode.phase, 1);
    const u32 a_kept = mode.a_mask & (a_low ? kABoth : kAHigh), a_dropped = a_low ? kAHigh : 0;
    const u32 b_kept = mode.b_mask & (b_low ? kBBoth : kBHigh), b_dropped = b_low ? kBHigh : 0;
    const float b_factor = op.operation == Elementwise::kSubtract ? -kShade : kShade;
    const auto phase_weight = Floats(words(u32(127 - mode.phase_shift()) << 23));
    if (kAccumulates && !is_ordinary<kWide, 8>(dst)) return false;
    const FloatSums sums(0);
    const size_t b_step = op.broadcasts_row ? 0 : 1;
    alignas(64) WordRow spread[8];
    if (op.broadcasts_column) {
        for (u32 n = 0; n < 8 * kChunks; ++n)
            put(&spread[n / kChunks][n % kChunks * kWidth], words(b[n / kChunks * b_step][0]));
        b = spread;
    }
    Words least = words(~0U), greatest{};
    std::conditional_t<kWide, Floats, Cells> results[8 * kChunks];
#pragma GCC unroll 8
    for (u32 n = 0; n < 8 * kChunks; ++n) {
        const u32 i = n / kChunks, j = n % kChunks * kWidth;
        const auto first = get<Words>(&a[i][j]), second = get<Words>(&b[i * b_step][j]);
        const Words exponent =
            kMultiplies ? Words(Floats(first & kExponentMask) * Floats(second & kExponentMask) * phase_weight)
                        : larger(first & kExponentMask, second & kExponentMask);
        least = smaller(least, exponent - 1);
        greatest = larger(greatest, exponent);
        // What has no exponent at all is rounded away.
        const Words anchor = sums.anchor_of(larger(exponent, words(kLeastOrdinary << 23)));
        Floats sum;
        if constexpr (kMultiplies) {
            sum = digits(first, a_kept, a_dropped) * digits(second, b_kept, b_dropped);
            sum = exponent != 0 ? sum : Floats{};
        } else {
            sum = times_plus(Floats(first & mode.a_mask), floats(kShade), Floats(anchor));
            sum = times_plus(Floats(second & mode.b_mask), floats(b_factor), sum) - Floats(anchor);
        }
        if constexpr (kAccumulates) {
            const Words old = read_dst<kWide>(dst, n * kWidth);
            const FloatSums::Term term{sum, anchor};
            sum = kWide ? sums.plus_wide_dst(kErrata, old, term) : sums.plus_narrow_dst(old, term);
        }
        if constexpr (kWide) {
            results[n] = sum;
        } else {
            results[n] = rounded_cells(sum);
        }
    }
    if (any((least < (kLeastOrdinary << 23) - 1) | (greatest > kGreatestOrdinary << 23))) return false;
#pragma GCC unroll 32  // GCC makes a memcpy of this size `rep movs`, which is slow to start
    for (u32 n = 0; n < 8 * kChunks; ++n) put(static_cast<u8*>(dst) + n * sizeof results[n], results[n]);
    return true;
}

template <bool kWide, bool kMultiplies, bool kAccumulates>
void combine_as(const MatrixMode& mode, ElementwiseOp op, const WordRow* a, const WordRow* b, void* dst) {
    constexpr bool kMayErr = kWide && kAccumulates;
    const auto in_floats = [&] {
        return kMayErr && mode.errata ? combine_floats<kWide, kMultiplies, kAccumulates, kMayErr>(mode, op, a, b, dst)
                                      : combine_floats<kWide, kMultiplies, kAccumulates, false>(mode, op, a, b, dst);
    };
    if ((mode.flushes_b || !kMultiplies) && in_floats()) return;
    combine_integers<kWide, kMultiplies, kAccumulates>(mode, op, a, b, dst);
}

template <bool kWide>
void combine_into(const MatrixMode& mode, ElementwiseOp op, const WordRow* a, const WordRow* b, void* dst) {
    if (op.operation == Elementwise::kMultiply) return combine_as<kWide, true, true>(mode, op, a, b, dst);
    if (mode.phase != 0) return combine_rows(mode, op, a, b, dst);  // a scaled sum, which no kernel wants
    op.accumulates ? combine_as<kWide, false, true>(mode, op, a, b, dst)
                   : combine_as<kWide, false, false>(mode, op, a, b, dst);
}

}  // namespace

void combine(const MatrixMode& mode, ElementwiseOp op, const WordRow* a, const WordRow* b, void* dst) {
    mode.wide_dst ? combine_into<true>(mode, op, a, b, dst) : combine_into<false>(mode, op, a, b, dst);
}

}  // namespace ttcpu::TTCPU_BUILD
#endif
