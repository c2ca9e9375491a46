// The matrix unit in the host's floats, with the card's bits.
//
// The card rounds each product to a whole multiple of a unit that the largest exponent in its group of eight sets.
// A float accumulator that starts at 1.5 * 2^23 units rounds just so, except that the card sends ties away from zero.
// SrcB is therefore made a shade too large: enough to break a tie, and too little to change anything else.
#include "numerics/simd/build.h"

#if TTCPU_WIDTH > 1
#include <bit>

#include "numerics/simd/registers.h"
#endif

namespace ttcpu::TTCPU_BUILD {

#if TTCPU_WIDTH == 1
void add_matrix_kernels(Kernels& /*kernels*/) {}
#else
namespace {

constexpr u32 kChunks = kRowDatums / kWidth;
constexpr u32 kPresent = 512;           // added to every exponent but zero's, so that a zero factor never leads
constexpr u32 kGreatestExponent = 175;  // with two of these, the accumulator is the largest that a float holds
constexpr i32 kBScaleBits = 8;          // keeps products that matter from being denormal
constexpr float kBScale = (1 << kBScaleBits) * (1 + 0x1p-16F);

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

/// A partial sum whose 1.0 is 1 << 24: one bit more than Dst keeps, for rounding.
struct Sums {
    Ints value, exponent;
};

template <bool kWide>
Words read_dst(const void* dst, u32 index) {
    if constexpr (kWide) return get<Words>(static_cast<const u32*>(dst) + index);
    return widened(static_cast<const u16*>(dst) + index) << 16;
}

template <bool kWide>
Ints aligned(Ints value, Ints by) {
    // A 16-bit Dst rounds twice, first as a 32-bit one does.
    return kWide ? (shift_right(value, by) + 1) >> 1 : (shift_right(value, by) + 0x2001) >> 14;
}

template <bool kWide>
Ints aligned_dst(Words old, Ints exponent, Ints common) {
    const Ints significand = exponent != 0 ? Ints((old << 1 & 0xFF'FFFF) | 0x100'0000) : Ints{};
    const Ints magnitude = aligned<kWide>(significand, common - exponent);
    return Ints(old) < 0 ? -magnitude : magnitude;
}

template <bool kWide>
[[gnu::always_inline]] inline void write_dst(void* dst, u32 index, Ints total, Ints common, bool errata) {
    if constexpr (kWide) {
        // Conversion breaks ties to even. A low bit, where it will be dropped anyway, breaks them upwards.
        const Ints magnitude = magnitude_of(total), doubled = magnitude + magnitude;
        auto bits = Ints(to_floats(magnitude >= 1 << 24 ? doubled + 1 : doubled));
        if (errata) bits = total == -1 ? ints((151 + 4) << 23) : bits;
        const Ints offset = common - 151;
        const Words result = smaller(Words(bits) + (Words(offset) << 23), words(kExponentMask));
        const Ints live = total != 0 ? (bits >> 23) + offset : Ints{};
        put(static_cast<u32*>(dst) + index, live > 0 ? result | (Words(total) & kSignBit) : Words{});
    } else {
        const Ints bits = ((Ints(to_floats(magnitude_of(total))) + (0x8000 - (137 << 23))) >> 16) + (common << 7);
        const Ints live = total != 0 ? bits : Ints{};
        const Ints result = smaller(bits, ints(0x7F80)) | (total >> 16 & 0x8000);
        put(static_cast<u16*>(dst) + index, narrowed(Words(live >= 0x80 ? result : Ints{})));
    }
}

template <bool kWide, bool kErrata>
void multiply(const MatrixMode& mode, const PreparedA& __restrict a, const PreparedB& __restrict b, u32 rows,
              void* __restrict dst) {
    const i32 bias = mode.product_bias();
    const Shorts floor = Shorts{} + i16(2 * kPresent + bias);
    const Words start = words(u32(bias - 254 + kBScaleBits + 23 + 127) << 23 | 1 << 22);
    for (u32 i = 0; i < rows; ++i) {
        Shorts top[kChunks];
        Floats first[kChunks], second[kChunks];
#pragma GCC unroll 8
        for (u32 k = 0; k < 8; ++k)
            for (u32 c = 0; c < kChunks; ++c) {
                const Words sums = get<Words>(&a.exponent_pairs[k * 16 + c * kWidth]) + b.exponent_pairs[i * 8 + k];
                top[c] = larger(k == 0 ? floor : top[c], Shorts(sums));
            }
        for (u32 c = 0; c < kChunks; ++c) {
            top[c] -= floor;
            first[c] = Floats((Words(top[c]) << 23) + start);
            second[c] = Floats((Words(top[c]) >> 16 << 23) + start);
        }
#pragma GCC unroll 8
        for (u32 k = 0; k < 8; ++k)
            for (u32 c = 0; c < kChunks; ++c) {
                first[c] = times_plus(get<Floats>(&a.values[k][c * kWidth]), floats(b.values[i][k]), first[c]);
                second[c] =
                    times_plus(get<Floats>(&a.values[k + 8][c * kWidth]), floats(b.values[i][k + 8]), second[c]);
            }
#pragma GCC unroll 4
        for (u32 c = 0; c < kChunks; ++c) {
            // Shifting an accumulator drops where it started from and leaves the sum.
            const auto sums = [](Floats accumulator, Ints exponent) {
                return Sums{exponent != 0 ? Ints(Words(accumulator) << 14) : Ints{}, exponent};
            };
            const Sums x = sums(first[c], Ints(top[c]) & 0xFFFF), y = sums(second[c], Ints(top[c]) >> 16);
            const Words old = read_dst<kWide>(dst, i * 16 + c * kWidth);
            const Ints old_exponent = exponents_of(old), common = larger(larger(x.exponent, y.exponent), old_exponent);
            const Ints total = aligned<kWide>(x.value, common - x.exponent) +
                               aligned<kWide>(y.value, common - y.exponent) +
                               aligned_dst<kWide>(old, old_exponent, common);
            write_dst<kWide>(dst, i * 16 + c * kWidth, total, common, kErrata);
        }
    }
}

Sums product_of(const MatrixMode& mode, Words a, Words b) {
    const Words a_part = flag(mode.phase, 0) ? a >> 14 & 31 : 16 | (a >> 19 & 15);
    const Words b_part = flag(mode.phase, 1) ? b >> 10 & 0x78 : 64 | (b >> 17 & 63);
    const Ints least = smaller(exponents_of(a), exponents_of(b) | (mode.flushes_b ? 0 : 1));
    const Ints exponent = least != 0 ? larger(exponents_of(a) + exponents_of(b) - mode.product_bias(), Ints{}) : Ints{};
    const Ints magnitude = exponent != 0 ? Ints(Words(Shorts(a_part) * Shorts(b_part)) << 14) : Ints{};
    return {Ints(a ^ b) < 0 ? -magnitude : magnitude, exponent};
}

Sums sum_of(const MatrixMode& mode, Words a, Words b) {
    const Ints top = larger(exponents_of(a), exponents_of(b));
    const auto term = [&](Words word, u32 counts_if) {
        const Ints doubled = (word & counts_if) != 0 ? Ints((word >> 12 & 0x7FE) | 0x800) : Ints{};
        const Ints magnitude = (shift_right(doubled, top - exponents_of(word)) + 1) >> 1;
        return Ints(word) < 0 ? -magnitude : magnitude;
    };
    return {Ints(Words(term(a, kExponentMask) + term(b, mode.flushes_b ? kExponentMask : ~0U)) << 14), top};
}

template <bool kWide, bool kMultiplies, bool kAccumulates>
void combine(const MatrixMode mode, const ElementwiseOp op, const WordRow* a, const WordRow* b, void* __restrict dst) {
    const u32 negation = op.operation == Elementwise::kSubtract ? kSignBit : 0;
    for (u32 i = 0; i < 8; ++i)
        for (u32 j = 0; j < kRowDatums; j += kWidth) {
            const WordRow& b_row = b[op.broadcasts_row ? 0 : i];
            const Words first = get<Words>(&a[i][j]) & mode.a_mask;
            const Words second =
                ((op.broadcasts_column ? words(b_row[0]) : get<Words>(&b_row[j])) ^ negation) & mode.b_mask;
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

template <bool kWide>
void combine(const MatrixMode& mode, ElementwiseOp op, const WordRow* a, const WordRow* b, void* dst) {
    if (op.operation == Elementwise::kMultiply) return combine<kWide, true, true>(mode, op, a, b, dst);
    if (mode.phase != 0) return combine_rows(mode, op, a, b, dst);  // a scaled sum, which no kernel wants
    op.accumulates ? combine<kWide, false, true>(mode, op, a, b, dst)
                   : combine<kWide, false, false>(mode, op, a, b, dst);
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
    .multiply =
        [](const MatrixMode& mode, const PreparedA& a, const PreparedB& b, u32 rows, void* dst) {
            if (!mode.wide_dst) return multiply<false, false>(mode, a, b, rows, dst);
            mode.errata ? multiply<true, true>(mode, a, b, rows, dst) : multiply<true, false>(mode, a, b, rows, dst);
        },
    .combine =
        [](const MatrixMode& mode, ElementwiseOp op, const WordRow* a, const WordRow* b, void* dst) {
            mode.wide_dst ? combine<true>(mode, op, a, b, dst) : combine<false>(mode, op, a, b, dst);
        },
};

}  // namespace

void add_matrix_kernels(Kernels& kernels) { kernels.matrix = &kMatrixKernels; }
#endif

}  // namespace ttcpu::TTCPU_BUILD
