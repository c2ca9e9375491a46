// The matrix unit's multiply in the host's floats, with the card's bits.
//
// The card rounds each product to a whole multiple of a unit that the largest exponent in its group of eight sets.
// A float accumulator that starts at 1.5 * 2^23 units rounds just so, except that the card sends ties away from zero.
// SrcB is therefore made a shade too large: enough to break a tie, and too little to change anything else.
#include "numerics/simd/build.h"

#if TTCPU_WIDTH > 1
#include "numerics/simd/dst_sums.h"
#endif

namespace ttcpu::TTCPU_BUILD {

#if TTCPU_WIDTH == 1
void add_matrix_kernels(Kernels& /*kernels*/) {}
#else
namespace {

constexpr u32 kPresent = 512;           // added to every exponent but zero's, so that a zero factor never leads
constexpr u32 kGreatestExponent = 175;  // with two of these, the accumulator is the largest that a float holds
constexpr i32 kBScaleBits = 8;          // keeps products that matter from being denormal
constexpr float kBScale = (1 << kBScaleBits) * kShade;

constexpr u32 exponent_code(u32 word) { return exponent_of(word) != 0 ? exponent_of(word) + kPresent : 0; }
inline float scaled(u32 digits, u32 word) {
    return float(i32(digits)) * std::bit_cast<float>(word & (kSignBit | kExponentMask));
}

template <u32 kRows>
void judge(Prepared<kRows>& out) {
    Shorts top{};
    for (u32 n = 0; n < out.exponent_pairs.size(); n += kWidth) top = larger(top, get<Shorts>(&out.exponent_pairs[n]));
    out.usable = !any(Ints(top > i16(kPresent + kGreatestExponent)));
    out.all_zero = !any(Ints(top));
}

// A 32-bit lane pairs the exponents of the two groups, so that one addition and one maximum serve both.
template <bool kLow>
void prepare_a(const u32* __restrict src, u32 mask, PreparedA& __restrict out) {
    float* const values = out.values[0].data();
    for (u32 n = 0; n < 256; ++n) values[n] = scaled(a_digits(src[n] & mask, kLow), src[n]);
    for (u32 n = 0; n < 128; ++n) out.exponent_pairs[n] = exponent_code(src[n]) | exponent_code(src[n + 128]) << 16;
    judge(out);
}

template <bool kLow>
void prepare_b(const u32* __restrict src, u32 mask, PreparedB& __restrict out) {
    using Eight = u32 __attribute__((vector_size(4 * (kWidth < 8 ? kWidth : 8))));
    float* const values = out.values[0].data();
    for (u32 n = 0; n < 128; ++n) values[n] = scaled(b_digits(src[n] & mask, kLow), src[n]) * kBScale;
    const auto codes = [&](u32 at) {
        const Eight exponents = get<Eight>(&src[at]) >> 23 & 0xFF;
        return exponents != 0 ? exponents + kPresent : exponents;
    };
    for (u32 n = 0; n < 64; n += sizeof(Eight) / 4) {
        const u32 at = n / 8 * 16 + n % 8;
        put(&out.exponent_pairs[n], codes(at) | codes(at + 8) << 16);
    }
    judge(out);
}

/// Registers of Dst that are worked on together, so that their chains of additions overlap.
constexpr u32 kTogether = 4;

/// The two groups' exponents and sums. A sum still holds its anchor.
struct Products {
    Shorts exponents;
    Floats first, second;

    [[nodiscard]] Words first_exponent() const { return Words(exponents) << 23; }
    [[nodiscard]] Words second_exponent() const { return Words(exponents) >> 16 << 23; }
};

/// How many bits too large the products of prepared operands are.
i32 scale_bits(const MatrixMode& mode) { return mode.product_bias() - 127 + 4 + 6 + kBScaleBits; }

/// Calls `finish(products, index)` for each register's worth of Dst.
template <class Finish>
[[gnu::always_inline]] inline void for_each_sum(const MatrixMode& mode, const PreparedA& __restrict a,
                                                const PreparedB& __restrict b, u32 rows, const FloatSums& sums,
                                                Finish finish) {
    const Shorts floor = Shorts{} + i16(2 * kPresent + mode.product_bias());
#pragma GCC unroll 1
    for (size_t row = 0; row < rows; row += kTogether / kChunks) {
        Products out[kTogether];
        const auto each = [&](auto action) {
#pragma GCC unroll 4
            for (size_t n = 0; n < kTogether; ++n) action(out[n], row + n / kChunks, n % kChunks * kWidth);
        };
#pragma GCC unroll 8
        for (size_t k = 0; k < 8; ++k)
            each([&](Products& sum, size_t i, size_t j) {
                const Words pairs = get<Words>(&a.exponent_pairs[k * 16 + j]) + b.exponent_pairs[i * 8 + k];
                sum.exponents = larger(k == 0 ? floor : sum.exponents, Shorts(pairs));
            });
        each([&](Products& sum, size_t /*i*/, size_t /*j*/) {
            sum.exponents -= floor;
            sum.first = sums.anchor_of(sum.first_exponent());
            sum.second = sums.anchor_of(sum.second_exponent());
        });
#pragma GCC unroll 8
        for (size_t k = 0; k < 8; ++k)
            each([&](Products& sum, size_t i, size_t j) {
                sum.first = times_plus(get<Floats>(&a.values[k][j]), floats(b.values[i][k]), sum.first);
                sum.second = times_plus(get<Floats>(&a.values[k + 8][j]), floats(b.values[i][k + 8]), sum.second);
            });
        each([&](Products& sum, size_t i, size_t j) { finish(sum, u32(i * kRowDatums + j)); });
    }
}

template <bool kWide>
[[gnu::noinline, gnu::flatten]] void multiply_integers(const MatrixMode& mode, const PreparedA& __restrict a,
                                                       const PreparedB& __restrict b, u32 rows, void* __restrict dst) {
    // Shifting an accumulator drops its anchor and leaves the sum.
    const auto sums = [](Floats accumulator, Ints exponent) {
        return Sums{exponent != 0 ? Ints(Words(accumulator) << 14) : Ints{}, exponent};
    };
    for_each_sum(mode, a, b, rows, FloatSums(scale_bits(mode)), [&](const Products& sum, u32 index) {
        const Sums x = sums(sum.first, Ints(sum.exponents) & 0xFFFF), y = sums(sum.second, Ints(sum.exponents) >> 16);
        const Words old = read_dst<kWide>(dst, index);
        const Ints old_exponent = exponents_of(old), common = larger(larger(x.exponent, y.exponent), old_exponent);
        const Ints total = aligned<kWide>(x.value, common - x.exponent) + aligned<kWide>(y.value, common - y.exponent) +
                           aligned_dst<kWide>(old, old_exponent, common);
        write_dst<kWide>(dst, index, total, common, mode.errata);
    });
}

/// False, with Dst as it was, unless all values are ordinary.
template <bool kWide, bool kErrata>
[[gnu::flatten]] bool multiply_floats(const MatrixMode& mode, const PreparedA& __restrict a,
                                      const PreparedB& __restrict b, u32 rows, void* __restrict dst) {
    FloatSums sums(scale_bits(mode));
    std::conditional_t<kWide, Floats, Cells> results[8 * kChunks];
    for_each_sum(mode, a, b, rows, sums, [&](const Products& sum, u32 index) {
        const Words old = read_dst<kWide>(dst, index), x = sum.first_exponent(), y = sum.second_exponent();
        const Floats first = sum.first - sums.anchor_of(x), second = sum.second - sums.anchor_of(y);
        if constexpr (kWide) {
            results[index / kWidth] = sums.plus_wide_dst(kErrata, larger(x, y), old, first, second);
        } else {
            const Floats anchor = sums.common_anchor(larger(larger(x, y), old & kExponentMask));
            const Floats total =
                sums.plus_dst(anchor, old) + sums.raised(first, x, anchor) + sums.raised(second, y, anchor);
            results[index / kWidth] = rounded_cells(sums.unscaled(total - anchor));
        }
    });
    if (!sums.were_ordinary()) return false;
    rows == 8 ? __builtin_memcpy(dst, results, sizeof results) : __builtin_memcpy(dst, results, sizeof results / 2);
    return true;
}

bool holds_only_zeros(const void* dst, u32 bytes) {
    Ints bits{};
    for (u32 at = 0; at < bytes; at += sizeof bits) bits |= get<Ints>(static_cast<const u8*>(dst) + at);
    return !any(bits);
}

void multiply(const MatrixMode& mode, const PreparedA& a, const PreparedB& b, u32 rows, void* dst) {
    if ((a.all_zero || b.all_zero) && holds_only_zeros(dst, rows * (mode.wide_dst ? 64 : 32))) return;
    if (!mode.wide_dst) {
        if (!multiply_floats<false, false>(mode, a, b, rows, dst)) multiply_integers<false>(mode, a, b, rows, dst);
    } else if (!(mode.errata ? multiply_floats<true, true> : multiply_floats<true, false>)(mode, a, b, rows, dst)) {
        multiply_integers<true>(mode, a, b, rows, dst);
    }
}

constexpr MatrixKernels kMatrixKernels{
    .prepare_a =
        [](const WordRow* rows, u32 mask, bool low, PreparedA& out) {
            low ? prepare_a<true>(rows->data(), mask, out) : prepare_a<false>(rows->data(), mask, out);
        },
    .prepare_b =
        [](const WordRow* rows, u32 mask, bool low, PreparedB& out) {
            low ? prepare_b<true>(rows->data(), mask, out) : prepare_b<false>(rows->data(), mask, out);
        },
    .multiply = multiply,
    .combine = combine,
};

}  // namespace

void add_matrix_kernels(Kernels& kernels) { kernels.matrix = &kMatrixKernels; }
#endif

}  // namespace ttcpu::TTCPU_BUILD
