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

/// For each chunk of a row, the two groups' exponents and sums. A sum still holds its anchor.
struct Products {
    Words first_exponent[kChunks], second_exponent[kChunks];
    Floats first[kChunks], second[kChunks];
};

/// How many bits too large the products of prepared operands are.
i32 scale_bits(const MatrixMode& mode) { return mode.product_bias() - 127 + 4 + 6 + kBScaleBits; }

[[gnu::always_inline]] inline Products products_of(const PreparedA& __restrict a, const PreparedB& __restrict b, u32 i,
                                                   i32 bias, const FloatSums& sums) {
    const Shorts floor = Shorts{} + i16(2 * kPresent + bias);
    Shorts top[kChunks];
    Products out;
#pragma GCC unroll 8
    for (u32 k = 0; k < 8; ++k)
#pragma GCC unroll 4
        for (u32 c = 0; c < kChunks; ++c) {
            const Words pairs = get<Words>(&a.exponent_pairs[k * 16 + c * kWidth]) + b.exponent_pairs[i * 8 + k];
            top[c] = larger(k == 0 ? floor : top[c], Shorts(pairs));
        }
#pragma GCC unroll 4
    for (u32 c = 0; c < kChunks; ++c) {
        top[c] -= floor;
        out.first_exponent[c] = Words(top[c]) << 23;
        out.second_exponent[c] = Words(top[c]) >> 16 << 23;
        out.first[c] = sums.anchor_of(out.first_exponent[c]);
        out.second[c] = sums.anchor_of(out.second_exponent[c]);
    }
#pragma GCC unroll 8
    for (u32 k = 0; k < 8; ++k)
#pragma GCC unroll 4
        for (u32 c = 0; c < kChunks; ++c) {
            out.first[c] = times_plus(get<Floats>(&a.values[k][c * kWidth]), floats(b.values[i][k]), out.first[c]);
            out.second[c] =
                times_plus(get<Floats>(&a.values[k + 8][c * kWidth]), floats(b.values[i][k + 8]), out.second[c]);
        }
    return out;
}

template <bool kWide, bool kErrata>
[[gnu::noinline]] void multiply_integers(const MatrixMode& mode, const PreparedA& __restrict a,
                                         const PreparedB& __restrict b, u32 rows, void* __restrict dst) {
    const i32 bias = mode.product_bias();
    const FloatSums anchors(scale_bits(mode));
    // Shifting an accumulator drops its anchor and leaves the sum.
    const auto sums = [](Floats accumulator, Words exponent) {
        return Sums{exponent != 0 ? Ints(Words(accumulator) << 14) : Ints{}, Ints(exponent >> 23)};
    };
    for (u32 i = 0; i < rows; ++i) {
        const Products row = products_of(a, b, i, bias, anchors);
#pragma GCC unroll 4
        for (u32 c = 0; c < kChunks; ++c) {
            const Sums x = sums(row.first[c], row.first_exponent[c]), y = sums(row.second[c], row.second_exponent[c]);
            const Words old = read_dst<kWide>(dst, i * 16 + c * kWidth);
            const Ints old_exponent = exponents_of(old), common = larger(larger(x.exponent, y.exponent), old_exponent);
            const Ints total = aligned<kWide>(x.value, common - x.exponent) +
                               aligned<kWide>(y.value, common - y.exponent) +
                               aligned_dst<kWide>(old, old_exponent, common);
            write_dst<kWide>(dst, i * 16 + c * kWidth, total, common, kErrata);
        }
    }
}

/// For a 16-bit Dst. False, with Dst as it was, unless all values are ordinary.
template <u32 kRows>
bool multiply_floats(const MatrixMode& mode, const PreparedA& __restrict a, const PreparedB& __restrict b,
                     void* __restrict dst) {
    const i32 bias = mode.product_bias();
    FloatSums sums(scale_bits(mode));
    Cells results[kRows * kChunks];
    for (u32 i = 0; i < kRows; ++i) {
        const Products row = products_of(a, b, i, bias, sums);
#pragma GCC unroll 4
        for (u32 c = 0; c < kChunks; ++c) {
            const Words old = read_dst<false>(dst, i * 16 + c * kWidth);
            const Words x = row.first_exponent[c], y = row.second_exponent[c];
            const Floats anchor = sums.common_anchor(larger(larger(x, y), old & kExponentMask));
            const Floats total = sums.plus_dst(anchor, old) + sums.raised(row.first[c] - sums.anchor_of(x), x, anchor) +
                                 sums.raised(row.second[c] - sums.anchor_of(y), y, anchor);
            results[i * kChunks + c] = rounded_cells(sums.unscaled(total - anchor));
        }
    }
    if (!sums.were_ordinary()) return false;
    __builtin_memcpy(dst, results, sizeof results);
    return true;
}

bool holds_only_zeros(const void* dst, u32 bytes) {
    Ints bits{};
    for (u32 at = 0; at < bytes; at += sizeof bits) bits |= get<Ints>(static_cast<const u8*>(dst) + at);
    return !any(bits);
}

void multiply(const MatrixMode& mode, const PreparedA& a, const PreparedB& b, u32 rows, void* dst) {
    if ((a.all_zero || b.all_zero) && holds_only_zeros(dst, rows * (mode.wide_dst ? 64 : 32))) return;
    if (mode.wide_dst)
        return mode.errata ? multiply_integers<true, true>(mode, a, b, rows, dst)
                           : multiply_integers<true, false>(mode, a, b, rows, dst);
    if (!(rows == 8 ? multiply_floats<8>(mode, a, b, dst) : multiply_floats<4>(mode, a, b, dst)))
        multiply_integers<false, false>(mode, a, b, rows, dst);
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
