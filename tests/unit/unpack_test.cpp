// The unpackers. Manual: UNPACR_Regular.md.
#include "support/tensix_test.h"

namespace ttcpu::test {
namespace {

constexpr u32 kHandsOver = 1 << 6, kSecondUnpacker = 1 << 23;
constexpr u32 kTransposes = 1 << 8, kTileizes = 1 << 9, kToDst = 1 << 11;

struct Unpack : TensixTest {
    /// BF16 datums that tell their place.
    void number_input() {
        for (u32 n = 0; n < 1024; ++n) poke(kInput, n, u16(0x4000 + n));
    }
    u32 number_at(u32 row, u32 column, u32 file = 0) { return (src(file, row, column) >> 16) - 0x4000; }
};
TTCPU_ON_BOTH_CHIPS(Unpack);

TEST_P(Unpack, ConvertsEachFormat) {
    using enum Format;
    struct Case {
        Format in, out;
        u32 datum, exponent, wanted;
    };
    const Case cases[] = {
        {kBf16, kBf16, 0xC049, 0, 0xC049'0000},
        {kFp16, kFp16, 0xBE01, 0, kSignBit | 15 << 23 | 0x201 << 13},
        {kFp32, kTf32, 0x4049'3FFF, 0, 0x4049'2000},
        {kFp32, kBf16, 0x4049'FFFF, 0, 0x4049'0000},
        {kFp32, kFp16, bits_of(1.5F), 0, 15 << 23 | 0x200 << 13},
        {kFp8, kFp8, 0x3E, 0, 15 << 23 | 0x200 << 13},
        {kInt8, kInt8, 0x85, 0, kSignBit | 16 << 23 | 5 << 13},
        {kBfp8, kBfp8, 0x60, 127, bits_of(1.5F)},
        {kBfp8, kBfp8, 0x83, 130, bits_of(-0.375F)},
        {kBfp8, kBfp8, 0x80, 127, 0xFF80'0000},
        {kBfp4, kBfp4, 0xB, 127, bits_of(-0.75F)},
        {kBfp2, kBfp2, 0x1, 128, bits_of(2)},
        {kBfp8a, kBfp8a, 0x30, 15, 14 << 23 | 0x200 << 13},
    };
    for (const auto& [in, out, datum, exponent, wanted] : cases) {
        poke(kInput, 0, is_block_float(in) ? exponent : datum);
        poke(kInput + 16, 0, datum);
        for (u32 unpacker = 0; unpacker < 2; ++unpacker) {
            configure_unpacker(unpacker, in, out);
            push(op(UNPACR, unpacker << 23));
            EXPECT_EQ(src(unpacker, 0, 0), wanted) << "format " << u32(in) << ", datum " << datum;
        }
    }
}

TEST_P(Unpack, EachRowOfABlockFormatHasItsOwnExponent) {
    for (u32 row = 0; row < 16; ++row) poke(kInput, row, u8(120 + row));
    for (u32 n = 0; n < 256; ++n) poke(kInput + 16, n, u8{0x40});
    configure_unpacker(0, Format::kBfp8, Format::kBfp8);
    push(op(UNPACR));
    for (u32 row = 0; row < 16; ++row) EXPECT_EQ(src(0, row, 15), (120 + row) << 23);
}

TEST_P(Unpack, FillsAFaceInOrder) {
    number_input();
    configure_unpacker(0, Format::kBf16, Format::kBf16);
    push(op(UNPACR));
    for (u32 n = 0; n < 256; ++n) ASSERT_EQ(number_at(n / 16, n % 16), n);
    EXPECT_EQ(src(0, 16, 0), 0U);
}

TEST_P(Unpack, TakesPartOfARow) {
    number_input();
    configure_unpacker(1, Format::kBf16, Format::kBf16);
    run({set_x_range(2, 5, 7), op(UNPACR, kSecondUnpacker)});
    EXPECT_EQ(number_at(0, 0, 1), 5U);
    EXPECT_EQ(number_at(0, 2, 1), 7U);
    EXPECT_EQ(src(1, 0, 3), 0U);
}

TEST_P(Unpack, StepsToTheNextFace) {
    number_input();
    configure_unpacker(0, Format::kBf16, Format::kBf16);
    run({op(UNPACR, 1 << 15), op(UNPACR)});
    EXPECT_EQ(number_at(0, 0), 256U);
}

TEST_P(Unpack, Transposes) {
    number_input();
    configure_unpacker(0, Format::kBf16, Format::kBf16, kTransposes);
    push(op(UNPACR));
    for (u32 n = 0; n < 256; ++n) ASSERT_EQ(number_at(n % 16, n / 16), n);
}

TEST_P(Unpack, TileizingSkipsToTheNextRowOfTheMatrix) {
    number_input();
    configure_unpacker(0, Format::kBf16, Format::kBf16, kTileizes | 128 / 16 << 16);
    push(op(UNPACR));
    const u32 run_length = is_blackhole() ? 32 : 16;
    for (u32 n = 0; n < 256; ++n) ASSERT_EQ(number_at(n / 16, n % 16), n / run_length * 64 + n % run_length);
}

TEST_P(Unpack, WritesWholeWordsToDst) {
    for (u32 n = 0; n < 256; ++n) poke(kInput, n, 0x4049'0F00 + n);
    configure_unpacker(0, Format::kFp32, Format::kFp32, kToDst);
    push(op(UNPACR));
    for (u32 n = 0; n < 256; ++n) ASSERT_EQ(dst<u32>(n / 16, n % 16), 0x4049'0F00 + n);
    EXPECT_EQ(src(0, 0, 0), 0U);
}

TEST_P(Unpack, WritesCellsToDst) {
    number_input();
    configure_unpacker(0, Format::kBf16, Format::kBf16, kToDst);
    push(op(UNPACR));
    for (u32 n = 0; n < 256; ++n) ASSERT_EQ(cell(n / 16, n % 16), 0x4000 + n);
}

TEST_P(Unpack, WaitsWhileTheMatrixUnitHoldsBothBanks) {
    number_input();
    configure_unpacker(0, Format::kBf16, Format::kBf16);
    for (u32 face = 0; face < 3; ++face) push(op(UNPACR, kHandsOver | 1 << 15));
    EXPECT_EQ(number_at(0, 0), 0U);
    EXPECT_EQ(src(0, 0, 0, 1), 0x4100'0000U);
    push(op(CLEARDVALID, 1 << 22), 1);
    EXPECT_EQ(number_at(0, 0), 512U);
}

TEST_P(Unpack, ItsNopClearsABank) {
    number_input();
    configure_unpacker(0, Format::kBf16, Format::kBf16);
    run({op(UNPACR), op(UNPACR_NOP, 1)});
    EXPECT_EQ(src(0, 15, 15), 0U);
}

TEST_P(Unpack, FaultsOnMismatchedFormatsAndPastL1) {
    configure_unpacker(0, Format::kBf16, Format::kFp16);
    EXPECT_EQ(fault_from(op(UNPACR)), FaultKind::kUndefinedBehaviour);
    configure_unpacker(0, Format::kBf16, Format::kBf16);
    configure(layout.thcon + 12, l1.size() / 16 - 2);
    EXPECT_EQ(fault_from(op(UNPACR)), FaultKind::kL1OutOfBounds);
}

TEST_P(Unpack, RowSearchReadsFromOneBlobToTheEndOfAnother) {
    constexpr u32 kRowSearch = 1 << 2;
    number_input();
    configure_unpacker(0, Format::kBf16, Format::kBf16);
    configure_bits(layout.thcon, 3 << 8);           // three blobs,
    configure_bits(layout.thcon + 2, 0x520 << 16);  // which start at rows 0, 2 and 5
    const auto unpack_blobs = [&](u32 first, u32 last) {
        run({op(ZEROSRC, 1), op(SETADCXY, 1 << 21 | first << 9 | last << 6 | 3), op(UNPACR, kRowSearch)});
    };
    unpack_blobs(1, 1);
    EXPECT_EQ(number_at(0, 0), 32U);
    EXPECT_EQ(number_at(2, 15), 79U);
    EXPECT_EQ(src(0, 3, 0), 0U);
    unpack_blobs(1, 2);
    EXPECT_EQ(number_at(13, 15), 255U);
    EXPECT_EQ(src(0, 14, 0), 0U);
}

}  // namespace
}  // namespace ttcpu::test
