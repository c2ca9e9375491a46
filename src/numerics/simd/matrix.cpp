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

constexpr u8 kGreatestExponent = 171;  // with two of these, a float still holds 2^7 times the anchor
constexpr i32 kBScaleBits = 8;         // keeps products that matter from being denormal
constexpr float kBScale = (1 << kBScaleBits) * kShade;

/// How many bits too large products of digits are. An anchor is then the same in all phases of fidelity.
constexpr i32 kScaleBits = 4 + 6 + kBScaleBits;
constexpr i32 kLongestPhaseShift = 12;

// Exponents are bytes, four to a lane: those of the two groups, for each of two rows of SrcB. SrcA's less SrcB's, with
// saturation, is the exponent of a product's anchor, or zero if either factor is.
constexpr u8 kAOffset = kGreatestExponent - 127 + 13 + kScaleBits;
constexpr u8 kAbsentAnchor = kLeastOrdinary + 13 + kScaleBits, kLeastAnchor = kAbsentAnchor + kLongestPhaseShift;

using BlockA = ProductCache::Block<16>;
using BlockB = ProductCache::Block<8>;
using LeadingExponents = std::array<WordRow, 4>;

template <class Lanes>
Lanes exponent_bytes(const u32* low, const u32* high) {
    return (get<Lanes>(low) >> 23 & 0xFF) | (get<Lanes>(high) >> 15 & 0xFF00);
}

void judge(Bytes greatest, u32 block, ProductCache::Known& known) {
    known.exponents |= u8(1U << block);
    known.too_great |= u8(u32(any(Ints(less_or_zero(greatest, Bytes{} + kGreatestExponent)))) << block);
    known.all_zero |= u8(u32(!any(Ints(greatest))) << block);
}

[[gnu::noinline]] void learn_a_exponents(const u32* __restrict src, u32 block, ProductCache& cache) {
    Bytes greatest{};
#pragma GCC unroll 8
    for (u32 n = 0; n < 128; n += kWidth) {
        const auto pairs = exponent_bytes<Words>(&src[n], &src[n + 128]);
        const auto exponents = Bytes(pairs | pairs << 16);
        greatest = larger(greatest, exponents);
        put(&cache.a[block].exponents[n], exponents != 0 ? exponents + kAOffset : exponents);
    }
    judge(greatest, block, cache.known[0]);
}

[[gnu::noinline]] void learn_b_exponents(const u32* __restrict src, u32 block, ProductCache& cache) {
    Bytes greatest{};
#pragma GCC unroll 8
    for (u32 n = 0; n < 32; n += kWidth) {
        const u32* const row = &src[n / 8 * 32 + n % 8];
#if TTCPU_WIDTH == 16
        const auto pairs = [&](u32 at) {
            const auto one = get<__m512i>(row + at), other = get<__m512i>(row + at + 32);
            return (Words(_mm512_shuffle_i32x4(one, other, 0x44)) >> 23 & 0xFF) |
                   (Words(_mm512_shuffle_i32x4(one, other, 0xEE)) >> 15 & 0xFF00);
        };
#else
        const auto pairs = [&](u32 at) { return exponent_bytes<Words>(row + at, row + at + 8); };
#endif
        const auto exponents = Bytes(pairs(0) | pairs(kRowDatums) << 16);
        greatest = larger(greatest, exponents);
        put(&cache.b[block].exponents[n], exponents != 0 ? kGreatestExponent - exponents : ~Bytes{});
    }
    judge(greatest, block, cache.known[1]);
}

inline float scaled(u32 digits, u32 word) {
    return float(i32(digits)) * std::bit_cast<float>(word & (kSignBit | kExponentMask));
}

template <bool kLow>
[[gnu::noinline]] void learn_digits(const u32* __restrict src, u32 mask, BlockA& __restrict out) {
    float* const digits = out.digits[kLow][0].data();
    for (u32 n = 0; n < 256; ++n) digits[n] = scaled(a_digits(kLow ? src[n] & mask : src[n], kLow), src[n]);
}

template <bool kLow>
[[gnu::noinline]] void learn_digits(const u32* __restrict src, u32 mask, BlockB& __restrict out) {
    float* const digits = out.digits[kLow][0].data();
    for (u32 n = 0; n < 128; ++n) digits[n] = scaled(b_digits(kLow ? src[n] & mask : src[n], kLow), src[n]) * kBScale;
}

template <class Block>
[[gnu::always_inline]] inline void need_digits(const WordRow* src, u32 mask, bool low, u32 block,
                                               ProductCache::Known& known, Block& out) {
    if (low && known.format_mask != mask) {  // all formats hold the high digits
        known.format_mask = mask;
        known.digits[1] = 0;
    }
    if (flag(known.digits[low], block)) return;
    known.digits[low] |= u8(1U << block);
    low ? learn_digits<true>(src->data(), mask, out) : learn_digits<false>(src->data(), mask, out);
}

/// False if some group's products are too small for floats, yet not zero.
[[gnu::always_inline]] inline bool learn_leading_exponents(const BlockA& __restrict a, const BlockB& __restrict b,
                                                           LeadingExponents& __restrict out) {
    Bytes least = ~Bytes{};
#pragma GCC unroll 1
    for (size_t j = 0; j < kRowDatums; j += kWidth) {
        Bytes leading[4];
#pragma GCC unroll 8
        for (size_t k = 0; k < 8; ++k)
#pragma GCC unroll 4
            for (size_t n = 0; n < 4; ++n) {
                const Bytes product =
                    less_or_zero(get<Bytes>(&a.exponents[k * kRowDatums + j]), Bytes(words(b.exponents[n * 8 + k])));
                leading[n] = k == 0 ? product : larger(leading[n], product);
            }
#pragma GCC unroll 4
        for (size_t n = 0; n < 4; ++n) {
            least = smaller(least, leading[n] - 1);
            put(&out[n][j], larger(leading[n], Bytes{} + kAbsentAnchor));
        }
    }
    return !any(Ints(less_or_zero(Bytes{} + u8(kLeastAnchor - 1), least)));
}

/// Registers of Dst that are worked on together, so that their chains of additions overlap.
constexpr u32 kTogether = 4;

template <bool kWide, bool kErrata, u32 kRows>
[[gnu::noinline, gnu::flatten]] void multiply_floats(i32 phase_shift, const float* __restrict a,
                                                     const float* __restrict b, const LeadingExponents& leading,
                                                     void* __restrict dst) {
    const FloatSums sums(kScaleBits + phase_shift);
#pragma GCC unroll 1
    for (size_t row = 0; row < kRows; row += kTogether / kChunks) {
        FloatSums::Term first[kTogether], second[kTogether];
        const auto each = [&](auto action) {
#pragma GCC unroll 8
            for (size_t n = 0; n < kTogether; ++n) action(n, row + n / kChunks, n % kChunks * kWidth);
        };
        each([&](size_t n, size_t i, size_t j) {
            const auto bytes = get<Words>(&leading[i / 2][j]);
            const bool is_odd = (kTogether > kChunks ? n / kChunks : i) % 2 != 0;
            first[n].anchor = ((is_odd ? bytes << 7 : bytes << 23) & kExponentMask) | 1 << 22;
            second[n].anchor = ((is_odd ? bytes >> 1 : bytes << 15) & kExponentMask) | 1 << 22;
            first[n].sum = Floats(first[n].anchor);
            second[n].sum = Floats(second[n].anchor);
        });
        asm("" : "+r"(a));  // loading SrcA afresh is cheaper than the spills that keeping it would cause
#pragma GCC unroll 8
        for (size_t k = 0; k < 8; ++k)
            each([&](size_t n, size_t i, size_t j) {
                const auto add = [&](Floats& sum, size_t at) {
                    sum = times_plus(get<Floats>(&a[at * kRowDatums + j]), floats(b[i * kRowDatums + at]), sum);
                };
                add(first[n].sum, k);
                add(second[n].sum, k + 8);
            });
        each([&](size_t n, size_t i, size_t j) {
            const auto index = u32(i * kRowDatums + j);
            const Words old = read_dst<kWide>(dst, index);
            first[n].sum -= Floats(first[n].anchor);
            second[n].sum -= Floats(second[n].anchor);
            if constexpr (kWide) {
                put(static_cast<u32*>(dst) + index, sums.plus_wide_dst(kErrata, old, first[n], second[n]));
            } else {
                put(static_cast<u16*>(dst) + index, rounded_cells(sums.plus_narrow_dst(old, first[n], second[n])));
            }
        });
    }
}

/// Eight products, in the card's own integers.
[[gnu::always_inline]] inline Sums sum_of_products(const MatrixMode& mode, const WordRow* a, size_t j, const u32* b) {
    Ints exponents[8];
    Sums sums{};
    for (size_t k = 0; k < 8; ++k) {
        const Ints of_a = exponents_of(get<Words>(&a[k][j]));
        const i32 of_b = exponent_of(b[k]) != 0 ? i32(exponent_of(b[k])) - mode.product_bias() : -512;
        exponents[k] = of_a != 0 ? of_a + of_b : ints(-512);
        sums.exponent = larger(sums.exponent, exponents[k]);
    }
    for (size_t k = 0; k < 8; ++k) {
        const Words word = get<Words>(&a[k][j]) & mode.a_mask;
        const Words digits = flag(mode.phase, 0) ? word >> 14 & 31 : 16 | (word >> 19 & 15);
        const auto doubled =
            Ints(Shorts(digits) * Shorts(words(2 * b_digits(b[k] & mode.b_mask, flag(mode.phase, 1)))));
        const Ints magnitude = (shift_right(doubled, sums.exponent - exponents[k]) + 1) >> 1;
        sums.value += Ints(word ^ b[k]) < 0 ? -magnitude : magnitude;
    }
    return {sums.exponent != 0 ? Ints(Words(sums.value) << 14) : Ints{}, sums.exponent};
}

template <bool kWide>
[[gnu::noinline, gnu::flatten]] void multiply_integers(const MatrixMode& mode, const WordRow* a, const WordRow* b,
                                                       u32 rows, void* __restrict dst) {
    for (u32 index = 0; index < rows * kRowDatums; index += kWidth) {
        const u32 *const row = b[index / kRowDatums].data(), j = index % kRowDatums;
        const Sums x = sum_of_products(mode, a, j, row), y = sum_of_products(mode, a + 8, j, row + 8);
        const Words old = read_dst<kWide>(dst, index);
        const Ints old_exponent = exponents_of(old), common = larger(larger(x.exponent, y.exponent), old_exponent);
        const Ints total = aligned<kWide>(x.value, common - x.exponent) + aligned<kWide>(y.value, common - y.exponent) +
                           aligned_dst<kWide>(old, old_exponent, common);
        write_dst<kWide>(dst, index, total, common, mode.errata);
    }
}

bool holds_only_zeros(const void* dst, size_t bytes) {
    Ints bits{};
    for (u32 at = 0; at < bytes; at += sizeof bits) bits |= get<Ints>(static_cast<const u8*>(dst) + at);
    return !any(bits);
}

constexpr u32 pair_of(const Product& product) { return product.a_row / 8 * ProductCache::kBlocks + product.b_row / 8; }

template <bool kWide, u32 kRows>
[[gnu::always_inline]] inline void multiply_known(const MatrixMode& mode, const Product& product,
                                                  const ProductCache& cache, void* dst) {
    if (!is_ordinary<kWide, kRows>(dst))
        return multiply_integers<kWide>(mode, product.a_bank + product.a_row, product.b_bank + product.b_row, kRows,
                                        dst);
    const float* const a = cache.a[product.a_row / 8].digits[mode.phase & 1][0].data();
    const float* const b = cache.b[product.b_row / 8].digits[mode.phase >> 1][0].data();
    const LeadingExponents& leading = cache.leading_exponents[pair_of(product)];
    if (kWide && mode.errata) return multiply_floats<kWide, kWide, kRows>(mode.phase_shift(), a, b, leading, dst);
    multiply_floats<kWide, false, kRows>(mode.phase_shift(), a, b, leading, dst);
}

template <bool kWide, u32 kRows>
[[gnu::noinline]] void learn_and_multiply(const MatrixMode& mode, const Product& product, ProductCache& cache,
                                          void* dst) {
    const WordRow *const a = product.a_bank + product.a_row, *const b = product.b_bank + product.b_row;
    const u32 i = product.a_row / 8, j = product.b_row / 8, pair = pair_of(product);
    auto& [of_a, of_b] = cache.known;
    if ((cache.known_pairs >> pair & 1) == 0) {
        if (!flag(of_a.exponents, i)) learn_a_exponents(a->data(), i, cache);
        if (!flag(of_b.exponents, j)) learn_b_exponents(b->data(), j, cache);
        if ((flag(of_a.all_zero, i) || flag(of_b.all_zero, j)) &&
            holds_only_zeros(dst, kRows * (kWide ? sizeof(WordRow) : sizeof(CellRow))))
            return;
        if (flag(of_a.too_great, i) || flag(of_b.too_great, j) ||
            !learn_leading_exponents(cache.a[i], cache.b[j], cache.leading_exponents[pair]))
            return multiply_integers<kWide>(mode, a, b, kRows, dst);
        cache.known_pairs |= u64{1} << pair;
    }
    need_digits(a, mode.a_mask, flag(mode.phase, 0), i, of_a, cache.a[i]);
    need_digits(b, mode.b_mask, flag(mode.phase, 1), j, of_b, cache.b[j]);
    multiply_known<kWide, kRows>(mode, product, cache, dst);
}

bool has_digits(const ProductCache::Known& known, u32 mask, bool low, u32 row) {
    return flag(known.digits[low], row / 8) && (!low || known.format_mask == mask);
}

template <bool kWide, u32 kRows>
[[gnu::always_inline]] inline void multiply_as(const MatrixMode& mode, const Product& product, ProductCache& cache,
                                               void* dst) {
    if ((cache.known_pairs >> pair_of(product) & 1) == 0 ||
        !has_digits(cache.known[0], mode.a_mask, flag(mode.phase, 0), product.a_row) ||
        !has_digits(cache.known[1], mode.b_mask, flag(mode.phase, 1), product.b_row))
        return learn_and_multiply<kWide, kRows>(mode, product, cache, dst);
    multiply_known<kWide, kRows>(mode, product, cache, dst);
}

void multiply(const MatrixMode& mode, const Product& product, ProductCache& cache, void* dst) {
    if (product.rows == 8)
        return mode.wide_dst ? multiply_as<true, 8>(mode, product, cache, dst)
                             : multiply_as<false, 8>(mode, product, cache, dst);
    mode.wide_dst ? multiply_as<true, 4>(mode, product, cache, dst) : multiply_as<false, 4>(mode, product, cache, dst);
}

constexpr MatrixKernels kMatrixKernels{.multiply = multiply, .combine = combine};

}  // namespace

void add_matrix_kernels(Kernels& kernels) { kernels.matrix = &kMatrixKernels; }
#endif

}  // namespace ttcpu::TTCPU_BUILD
