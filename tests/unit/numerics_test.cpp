// Data formats and the scalar arithmetic that defines the card's bits.
#include <bit>

#include "numerics/kernels.h"
#include "numerics/multiply_add.h"
#include "support/checks.h"
#include "support/random.h"

namespace ttcpu::test {
namespace {

constexpr u32 bits(float value) { return std::bit_cast<u32>(value); }
constexpr u32 kOne = bits(1), kInfinity = 0x7F80'0000, kNan = 0x7FC0'0000;

TEST(Formats, HaveTheirSizes) {
    constexpr std::array<u32, 16> kBits{32, 16, 8, 4, 32, 16, 8, 4, 32, 16, 8, 2, 0, 0, 8, 2};
    for (u32 code = 0; code < 16; ++code) {
        if (kBits[code] == 0) continue;
        EXPECT_EQ(datum_bits(Format(code)), kBits[code]) << code;
        EXPECT_EQ(is_block_float(Format(code)), kBits[code] < 8 || code == 2 || code == 6) << code;
    }
}

TEST(Formats, DstKeepsExponentsInItsLowBits) {
    EXPECT_EQ(raw_from_cell(0xBFC0), 0xC07FU);                  // BF16 -1.5
    EXPECT_EQ(raw_from_cell(cell_from_fp16(0x3E00)), 0x400FU);  // FP16 1.5
    EXPECT_EQ(raw_from_word(0x3FC0'1234), 0x407F'1234U);
    for (u32 half = 0; half < 0x1'0000; ++half)
        ASSERT_TRUE(cell_from_raw(raw_from_cell(half)) == half && fp16_from_cell(cell_from_fp16(half)) == half &&
                    fp16_from_src(src_from_fp16(half)) == half)
            << half;
}

TEST(Formats, Fp16TruncatesAndSaturates) {
    EXPECT_EQ(fp16_from_fp32(0x3F80'3FFF), 0x3C01U);
    EXPECT_EQ(fp16_from_fp32(bits(65536)), 0x7C00U);  // a number here, not infinity
    EXPECT_EQ(fp16_from_fp32(bits(-1e9F)), 0xFFFFU);
    EXPECT_EQ(fp16_from_fp32(bits(1e-9F)), 0U);
}

TEST(Formats, SignMagnitudeIntegersConvertAndOrder) {
    EXPECT_EQ(to_twos_complement(kSignBit | 5), u32(-5));
    EXPECT_EQ(to_sign_magnitude(u32(-5)), kSignBit | 5);
    EXPECT_LT(total_order(kSignBit), total_order(0));
    EXPECT_LT(total_order(bits(-2)), total_order(bits(-1)));
}

struct MultiplyAddCase {
    const char* what;
    u32 x, y, z, blackhole, wormhole;
};

TEST(MultiplyAdd, FollowsTheManualsCases) {
    constexpr MultiplyAddCase kCases[] = {
        {"exact", bits(3), bits(5), bits(-1), bits(14), bits(14)},
        {"a tie goes down to even", kOne, kOne, bits(0x1p-24F), kOne, kOne},
        {"a tie goes up to even", kOne + 1, kOne, bits(0x1p-24F), kOne + 2, kOne + 2},
        {"just above a tie", kOne, kOne, bits(0x1.8p-24F), kOne + 1, kOne + 1},
        {"cancellation", bits(2), bits(3), bits(-6), 0, 0},
        {"only a sticky bit is left of 2^-46", kOne + 1, kOne + 1, kSignBit | (kOne + 2), bits(0x1p-26F),
         bits(0x1p-26F)},
        {"negative zeros", kSignBit, kOne, kSignBit, kSignBit, 0},
        {"denormal factor", 0x007F'FFFF, bits(0x1p100F), 0, 0, 0},
        {"denormal result", bits(-0x1p-126F), bits(0.5F), kSignBit, kSignBit, 0},
        {"the product alone overflows", bits(0x1p127F), bits(2), bits(-0x1p127F), kInfinity, kInfinity},
        {"infinite addend", kOne, kOne, kSignBit | kInfinity, kSignBit | kInfinity, kSignBit | kInfinity},
    };
    for (const auto& [what, x, y, z, blackhole, wormhole] : kCases) {
        EXPECT_EQ(multiply_add(x, y, z, false), blackhole) << what;
        EXPECT_EQ(multiply_add(x, y, z, true), wormhole) << what;
    }
}

TEST(MultiplyAdd, NansAreCanonicalOnlyOnBlackhole) {
    constexpr u32 kCases[][3] = {{kInfinity, 0, kOne},
                                 {kInfinity, kOne, kSignBit | kInfinity},
                                 {0xFFC1'2345, kOne, kOne},
                                 {kOne, kOne, 0x7F80'0001}};
    for (const auto& [x, y, z] : kCases) {
        EXPECT_EQ(multiply_add(x, y, z, false), kNan);
        EXPECT_EQ(multiply_add(x, y, z, true) & 0x7F80'0001, 0x7F80'0001U);
    }
}

TEST(MultiplyAdd, OverflowAgainstInfinityIsNanOnlyOnWormhole) {
    const u32 huge = bits(0x1p100F), minus_infinity = kSignBit | kInfinity;
    EXPECT_EQ(multiply_add(huge, huge, minus_infinity, false), minus_infinity);
    EXPECT_EQ(multiply_add(huge, huge, minus_infinity, true) & 0x7F80'0001, 0x7F80'0001U);
}

TEST(MultiplyAdd, LoneSumsAndProductsAreIeeeOnBlackhole) {
    Random random(1);
    for (u32 trial = 0; trial < 50'000; ++trial) {
        const u32 x = random.float_with_exponent(110, 140), y = random.float_with_exponent(110, 140);
        const auto a = std::bit_cast<float>(x), b = std::bit_cast<float>(y);
        ASSERT_EQ(multiply_add(x, y, 0, false), bits(a * b)) << a << " * " << b;
        ASSERT_EQ(multiply_add(x, kOne, y, false), bits(a + b)) << a << " + " << b;
    }
}

struct MatrixArithmetic : testing::Test {
    /// Adds the dot product of two columns of words to a 32-bit datum of Dst.
    [[nodiscard]] u32 dot(const WordRow& column, const WordRow& b, u32 old = 0) const {
        std::array<WordRow, 16> a{};
        for (u32 k = 0; k < 16; ++k) a[k][0] = column[k];
        WordRow dst{old};
        multiply_row(mode, a.data(), b, dst.data());
        return dst[0];
    }
    template <class Datum>
    [[nodiscard]] Datum combine(Elementwise operation, u32 first, u32 second) const {
        const std::array<WordRow, 8> a{{{first}}}, b{{{second}}};
        std::array<Datum, 128> dst{};
        combine_rows(mode, {.operation = operation}, a.data(), b.data(), dst.data());
        return dst[0];
    }

    MatrixMode mode{.a_mask = kTf32Mask,
                    .b_mask = kTf32Mask,
                    .style = MatrixStyle::kWideExponent,
                    .wide_dst = true,
                    .flushes_b = true};
};

TEST_F(MatrixArithmetic, AddsProductsToDst) {
    EXPECT_EQ(dot({bits(2), bits(-3)}, {bits(5), bits(7)}, bits(100)), bits(89));
}

TEST_F(MatrixArithmetic, EachPhaseMultipliesItsOwnBits) {
    const float parts[] = {1, 0x1p-5F, 0x1p-7F, 0x1p-12F};
    for (mode.phase = 0; mode.phase < 4; ++mode.phase)
        EXPECT_EQ(dot({bits(1 + 0x1p-5F)}, {bits(1 + 0x1p-7F)}), bits(parts[mode.phase])) << int(mode.phase);
}

TEST_F(MatrixArithmetic, ASmallProductIsLostOnlyInItsOwnGroupOfEight) {
    WordRow ones{}, near{kOne, bits(0x1p-12F)}, far{kOne};
    ones.fill(kOne);
    far[8] = bits(0x1p-12F);
    EXPECT_EQ(dot(near, ones), kOne);
    EXPECT_EQ(dot(far, ones), bits(1 + 0x1p-12F));
}

TEST_F(MatrixArithmetic, DenormalsVanishAndOverflowIsInfinite) {
    EXPECT_EQ(dot({0x0040'0000}, {bits(0x1p120F)}), 0U);
    EXPECT_EQ(dot({bits(0x1p-100F)}, {bits(0x1p-100F)}), 0U);
    EXPECT_EQ(dot({bits(-0x1p100F)}, {bits(0x1p100F)}), kSignBit | kInfinity);
}

TEST_F(MatrixArithmetic, ASixteenBitDstRoundsTiesAwayFromZero) {
    mode.wide_dst = false;
    EXPECT_EQ(combine<u16>(Elementwise::kAdd, kOne, bits(0x1p-8F)), 0x3F81);
    EXPECT_EQ(combine<u16>(Elementwise::kSubtract, bits(-1), bits(0x1p-8F)), 0xBF81);
}

TEST_F(MatrixArithmetic, Fp16GoesToEitherWidthOfDst) {
    mode.style = MatrixStyle::kNarrowExponent;
    const u32 two = src_from_fp16(0x4000), three = src_from_fp16(0x4200);
    EXPECT_EQ(dot({two}, {three}), bits(6));
    mode.wide_dst = false;
    EXPECT_EQ(fp16_from_cell(combine<u16>(Elementwise::kAdd, two, three)), 0x4500U);
}

TEST_F(MatrixArithmetic, IntegersAreExactOverFourPhasesAndSaturate) {
    mode.style = MatrixStyle::kInteger;
    const auto integer = [](u32 magnitude) { return 16 << 23 | magnitude << 13; };
    u32 sum = 0;
    for (mode.phase = 0; mode.phase < 4; ++mode.phase) sum = dot({kSignBit | integer(117)}, {integer(93)}, sum);
    EXPECT_EQ(sum, kSignBit | 117 * 93);
    mode.phase = 0;
    EXPECT_EQ(dot({integer(64)}, {integer(64)}, 0x7FFF'FFF0), 0x7FFF'FFFFU);
}

}  // namespace
}  // namespace ttcpu::test
