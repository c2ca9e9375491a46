// The packers. Manual: PACR.md and Packers/.
#include "support/tensix_test.h"

namespace ttcpu::test {
namespace {

constexpr u32 kLast = 1;

struct Pack : TensixTest {
    /// BF16 cells that tell their place.
    void number_dst() {
        for (u32 n = 0; n < 256; ++n) set_dst(n / 16, n % 16, u16(0x4000 + n));
    }
    void pack_bf16(std::initializer_list<float> values) {
        for (u32 column = 0; const float value : values) set_dst(0, column++, bf16(value));
        push(op(PACR, kLast));
    }
    u16 half(u32 index) { return peek<u16>(kOutput, index); }
};
TTCPU_ON_BOTH_CHIPS(Pack);

TEST_P(Pack, WritesFourRowsInOrder) {
    number_dst();
    configure_packer(Format::kBf16, Format::kBf16);
    push(op(PACR, kLast));
    for (u32 n = 0; n < 64; ++n) ASSERT_EQ(half(n), 0x4000 + n);
    EXPECT_EQ(half(64), 0);
}

TEST_P(Pack, GoesOnUntilTheLastInstructionOfATile) {
    number_dst();
    configure_packer(Format::kBf16, Format::kBf16);
    run({setc16(spec.thread_config.pack_modes, 4), op(PACR), op(PACR, kLast)});
    for (u32 n = 0; n < 128; ++n) ASSERT_EQ(half(n), 0x4000 + n);
    push(op(PACR, kLast));
    EXPECT_EQ(half(0), 0x4000 + 128);
}

TEST_P(Pack, ConvertsFromAThirtyTwoBitDst) {
    using enum Format;
    struct Case {
        Format through, out;
        u32 datum, wanted;
    };
    const Case cases[] = {
        {kFp32, kFp32, 0x4049'0FDB, 0x4049'0FDB},
        {kInt32, kInt32, 0x8000'0005, 0x8000'0005},
        {kTf32, kTf32, 0x3F80'1000, 0x3F80'2000},
        {kBf16, kBf16, 0x3F80'8000, 0x3F81},  // the early conversion rounds ties away
        {kFp32, kBf16, 0x3F80'FFFF, 0x3F80},  // the late one truncates
        {kBf16, kBf16, 0x8040'0000, 0},
        {kFp32, kFp16, bits_of(-1.5F), 0xBE00},
        {kFp32, kFp8, bits_of(1.5F), 0x3E},
        {kInt8, kInt8, kSignBit | 300, 0xFF},
    };
    for (const auto& [through, out, datum, wanted] : cases) {
        configure_packer(through, out);
        configure(layout.packer + 6, 1);
        set_dst(0, 0, datum);
        push(op(PACR, kLast));
        EXPECT_EQ(peek<u32>(kOutput), wanted) << u32(through) << " to " << u32(out);
    }
}

TEST_P(Pack, BlockFormatsShareTheGreatestExponent) {
    configure_packer(Format::kBf16, Format::kBfp8);
    pack_bf16({4, -1.5F, 0.25F, -0.001F});
    EXPECT_EQ(peek<u8>(kOutput), 129);
    EXPECT_EQ(peek<u32>(kOutput + 16), 0x00'04'98'40U);
    configure_packer(Format::kBf16, Format::kBfp4);
    pack_bf16({4, -2, 1, 7});
    EXPECT_EQ(peek<u16>(kOutput + 16), 0x71A4);
}

TEST_P(Pack, AppliesEachKindOfRelu) {
    const float wanted[4][3] = {{-1, 1, 3}, {0, 1, 3}, {0, 0, 3}, {0, 1, 2}};
    configure_packer(Format::kBf16, Format::kBf16);
    for (u32 mode = 0; mode < 4; ++mode) {
        configure(2, mode << 2 | u32{bf16(2)} << 6);
        pack_bf16({-1, 1, 3});
        for (u32 n = 0; n < 3; ++n) EXPECT_EQ(half(n), bf16(wanted[mode][n])) << "mode " << mode;
    }
}

TEST_P(Pack, EdgeMasksGiveZeroOrMinusInfinity) {
    number_dst();
    configure_packer(Format::kBf16, Format::kBf16);
    for (const bool infinite : {false, true}) {
        configure(layout.packer + 12, 0x00FF | u32(infinite) << 16);
        push(op(PACR, kLast));
        const u32 masked = infinite ? 0xFF80 : 0;
        for (u32 n = 0; n < 64; ++n) ASSERT_EQ(half(n), n % 16 < 8 ? 0x4000 + n : masked);
    }
}

TEST_P(Pack, EachRowChoosesItsEdgeMask) {
    number_dst();
    configure_packer(Format::kBf16, Format::kBf16);
    configure(layout.packer + 8, 1 << 2 * 2);  // row 2 takes mask 1
    configure(layout.packer + 13, 0x0001);
    push(op(PACR, kLast));
    for (u32 n = 0; n < 64; ++n) ASSERT_EQ(half(n), n > 32 && n < 48 ? 0 : 0x4000 + n);
}

TEST_P(Pack, AccumulatesInL1) {
    configure(layout.thcon + 7, 1U << layout.pack_accumulate_bit);
    configure_packer(Format::kBf16, Format::kBf16);
    pack_bf16({1.5F, -4});
    pack_bf16({2, 1});
    EXPECT_EQ(half(0), bf16(3.5F));
    EXPECT_EQ(half(1), bf16(-3));

    configure_packer(Format::kInt32, Format::kInt32);
    poke<u32>(kOutput, 0, 5);
    set_dst<u32>(0, 0, kSignBit | 12);
    push(op(PACR, kLast));
    EXPECT_EQ(peek<u32>(kOutput), kSignBit | 7);
}

TEST_P(Pack, UndefinedRowsAreZero) {
    number_dst();
    configure_packer(Format::kBf16, Format::kBf16);
    run({op(PACR, kLast), op(ZEROACC, 1), op(PACR, kLast)});
    for (u32 n = 0; n < 64; ++n) ASSERT_EQ(half(n), n / 16 == 1 ? 0 : 0x4000 + n);
}

TEST_P(Pack, ItsMaskChoosesPortsOnBlackholeAndPackersOnWormhole) {
    number_dst();
    configure_packer(Format::kBf16, Format::kBf16);
    configure_packer(Format::kBf16, Format::kBf16, 2, kOutput + 0x400);
    configure(layout.first_global + 2, 8);  // packer 2 starts at row 8
    push(op(PACR, 0b0101 << 8 | kLast));
    EXPECT_EQ(half(0), 0x4000);
    EXPECT_EQ(half(16), is_blackhole() ? 0x4020 : 0x4010);
    EXPECT_EQ(half(0x200), is_blackhole() ? 0 : 0x4080);
}

TEST_P(Pack, FaultsPastL1) {
    configure_packer(Format::kBf16, Format::kBf16, 0, l1.size() - 16);
    EXPECT_EQ(fault_from(op(PACR, kLast)), FaultKind::kL1OutOfBounds);
}

}  // namespace
}  // namespace ttcpu::test
