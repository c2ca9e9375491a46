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
template <bool kWide, bool kMultiplies, bool kAccumulates>
bool combine_floats(const MatrixMode mode, const ElementwiseOp op, const WordRow* a, const WordRow* b,
                    void* __restrict dst) {
    constexpr u32 kAHigh = 0xFFF8'0000, kABoth = 0xFFFF'C000, kBHigh = 0xFFFE'0000, kBBoth = 0xFFFF'E000;
    const bool a_low = flag(mode.phase, 0), b_low = flag(mode.phase, 1);
    const auto phase_weight = Floats(words(u32(127 - mode.phase_shift()) << 23));
    FloatSums sums(0);
    std::conditional_t<kWide, Floats, Cells> results[8 * kChunks];
    for (u32 n = 0; n < 8 * kChunks; ++n) {
        const auto [first, second] = operands(mode, op, a, b, n / kChunks, n % kChunks * kWidth);
        Words exponent;
        Floats sum;
        if constexpr (kMultiplies) {
            exponent = Words(Floats(first & kExponentMask) * Floats(second & kExponentMask) * phase_weight);
            sum = digits(first, a_low ? kABoth : kAHigh, a_low ? kAHigh : 0) *
                  digits(second, b_low ? kBBoth : kBHigh, b_low ? kBHigh : 0);
            sum = exponent != 0 ? sum : Floats{};
        } else {
            exponent = larger(first & kExponentMask, second & kExponentMask);
            const Floats anchor = sums.common_anchor(exponent);
            sum =
                times_plus(Floats(second), floats(kShade), times_plus(Floats(first), floats(kShade), anchor)) - anchor;
        }
        if constexpr (kAccumulates && kWide) {
            sum = sums.plus_wide_dst(mode.errata, exponent, read_dst<true>(dst, n * kWidth), sum);
        } else if constexpr (kAccumulates) {
            const Words old = read_dst<false>(dst, n * kWidth);
            const Floats anchor = sums.common_anchor(larger(exponent, old & kExponentMask));
            sum = sums.plus_dst(anchor + sums.raised(sum, exponent, anchor), old) - anchor;
        }
        if constexpr (kWide) {
            results[n] = sum;
        } else {
            results[n] = rounded_cells(sum);
        }
    }
    if (!sums.were_ordinary()) return false;
    __builtin_memcpy(dst, results, sizeof results);
    return true;
}

template <bool kWide, bool kMultiplies, bool kAccumulates>
void combine_as(const MatrixMode& mode, ElementwiseOp op, const WordRow* a, const WordRow* b, void* dst) {
    if ((mode.flushes_b || !kMultiplies) && combine_floats<kWide, kMultiplies, kAccumulates>(mode, op, a, b, dst))
        return;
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
