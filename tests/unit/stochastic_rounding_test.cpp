// Stochastic rounding in the matrix unit and the packers: unbiased, seeded, and the same on every SIMD path.
#include <cmath>

#include "support/tensix_test.h"

namespace ttcpu::test {
namespace {

using Samples = std::vector<float>;
constexpr u32 kMatrixBit = 1, kEarlyBit = 2, kBlockBit = 4, kSamples = 4096;

float from_bf16(u32 cell) { return std::bit_cast<float>(cell << 16); }

Samples computed_samples(TensixRig& rig, u32 word, float a, float b) {
    rig.give_src(0, [&](u32 row, u32) { return word == op(MVMUL) && row > 0 ? 0 : a; });
    rig.give_src(1, [&](u32, u32) { return b; });
    rig.configure_bits(1, kMatrixBit);
    Samples samples;
    while (samples.size() < kSamples) {
        rig.run({op(ZEROACC, 3 << 19), word});
        for (u32 n = 0; n < 128; ++n) samples.push_back(from_bf16(rig.cell(n / 16, n % 16)));
    }
    return samples;
}

/// Packs a 32-bit Dst that is full of `datum`.
template <class Read>
Samples packed_samples(TensixRig& rig, u32 datum, Format through, Format out, u32 bit, Read read) {
    for (u32 n = 0; n < 64; ++n) rig.set_dst(n / 16, n % 16, datum);
    rig.configure_packer(through, out);
    rig.configure(rig.layout.packer + 6, 1);
    rig.configure_bits(1, bit);
    Samples samples;
    while (samples.size() < kSamples) {
        rig.push(op(PACR, 1));
        for (u32 n = 0; n < 64; ++n) samples.push_back(read(n));
    }
    return samples;
}

struct RoundingCase {
    const char* name;
    float low, high, mean;
    Samples (*run)(TensixRig& rig);
};

const RoundingCase kRoundingCases[] = {
    {"ELWADD", 1, 1 + 0x1p-7F, 1 + 0x1p-9F,
     [](TensixRig& rig) { return computed_samples(rig, op(ELWADD), 1, 0x1p-9F); }},
    {"MVMUL", -1.078125F, -1.0859375F, -1.0625F * 1.015625F,
     [](TensixRig& rig) { return computed_samples(rig, op(MVMUL), -1.0625F, 1.015625F); }},
    {"an exact sum", 3, 3, 3, [](TensixRig& rig) { return computed_samples(rig, op(ELWADD), 1, 2); }},
    {"to BF16", -1, -1 - 0x1p-7F, -1 - 0x7p-10F,
     [](TensixRig& rig) {
         return packed_samples(rig, bits_of(-1 - 0x7p-10F), Format::kBf16, Format::kBf16, kEarlyBit,
                               [&](u32 n) { return from_bf16(rig.peek<u16>(rig.kOutput, n)); });
     }},
    {"to BFP8", 64, 65, 64.5F,
     [](TensixRig& rig) {
         return packed_samples(rig, bits_of(64.5F), Format::kFp32, Format::kBfp8, kBlockBit,
                               [&](u32 n) { return float(rig.peek<u8>(rig.kOutput + 16, n)); });
     }},
    {"to INT8", 5, 6, 5.25F,
     [](TensixRig& rig) {
         rig.configure(rig.layout.int_descale, 1);
         rig.configure(rig.layout.int_descale_values, 2);
         return packed_samples(rig, 21, Format::kInt8, Format::kInt8, kEarlyBit,
                               [&](u32 n) { return float(rig.peek<u8>(rig.kOutput, n)); });
     }},
};

struct StochasticRounding : OnBothChips {
    static Samples samples_of(const RoundingCase& rounding, u32 seed, SimdPath path = choose_simd_path("")) {
        TensixRig rig(GetParam() ? kBlackhole : kWormhole, path);
        rig.configure(rig.layout.prng_seed, seed);
        return rounding.run(rig);
    }
};
TTCPU_ON_BOTH_CHIPS(StochasticRounding);

TEST_P(StochasticRounding, GivesTheTwoNeighboursWithoutBias) {
    for (const RoundingCase& rounding : kRoundingCases) {
        double sum = 0;
        for (const float sample : samples_of(rounding, 1)) {
            ASSERT_TRUE(sample == rounding.low || sample == rounding.high) << rounding.name << ": " << sample;
            sum += sample;
        }
        // Four standard deviations at the most.
        EXPECT_NEAR(sum / kSamples, rounding.mean, std::abs(rounding.high - rounding.low) / 32) << rounding.name;
    }
}

TEST_P(StochasticRounding, DependsOnTheSeedAndNotOnTheSimdPath) {
    for (const RoundingCase& rounding : kRoundingCases) {
        const Samples first = samples_of(rounding, 1);
        for (const SimdPath path : usable_simd_paths())
            EXPECT_TRUE(samples_of(rounding, 1, path) == first) << rounding.name << " on " << name_of(path);
        EXPECT_EQ(samples_of(rounding, 2) == first, rounding.low == rounding.high) << rounding.name;
    }
}

}  // namespace
}  // namespace ttcpu::test
