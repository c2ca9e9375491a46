// The matrix unit's instructions, its row counters, and the two views of Dst.
#include "support/tensix_test.h"

namespace ttcpu::test {
namespace {

/// Exact in BF16 for the first 16 rows.
float place(u32 row, u32 column) { return float(row % 16 * 16 + column); }
float small(u32 row, u32 column) { return float((3 * row + column) % 5) - 2; }
float one(u32 /*row*/, u32 /*column*/) { return 1; }

struct Matrix : TensixTest {
    void give(float (*a)(u32, u32), float (*b)(u32, u32)) {
        give_src(0, a);
        give_src(1, b);
    }
};
TTCPU_ON_BOTH_CHIPS(Matrix);

TEST_P(Matrix, MultipliesSrcBBySrcAAndAccumulates) {
    give(small, small);
    run({op(MVMUL, 8), op(MVMUL, 8)});
    for (u32 n = 0; n < 128; ++n) {
        float sum = 0;
        for (u32 k = 0; k < 16; ++k) sum += small(n / 16, k) * small(k, n % 16);
        ASSERT_EQ(cell(8 + n / 16, n % 16), bf16(2 * sum)) << n;
    }
    EXPECT_EQ(cell(0, 0), 0);
}

TEST_P(Matrix, MultipliesOperandsTooGreatForTheHostsFloats) {
    give([](u32, u32) { return 0x1p120F; }, [](u32, u32) { return 0x1p-100F; });
    use_fp32_dst();
    push(op(MVMUL));
    EXPECT_EQ(dst<u32>(7, 15), bits_of(0x1p24F));
}

TEST_P(Matrix, SeesNewOperandsAfterAFlipOrAWrite) {
    give(one, one);
    give([](u32, u32) { return 2.0F; }, one);
    run({op(MVMUL, 3 << 22), op(MVMUL, 8), op(ZEROSRC, 1 << 3 | 1), op(MVMUL, 16)});
    EXPECT_EQ(cell(0, 0), bf16(16));
    EXPECT_EQ(cell(8, 0), bf16(32));
    EXPECT_EQ(cell(16, 0), 0);
}

TEST_P(Matrix, WaitsForBothOperands) {
    give_src(0, one);
    push(op(ELWADD), 1);
    EXPECT_EQ(cell(0, 0), 0);
    give_src(1, one);
    EXPECT_EQ(cell(0, 0), bf16(2));
}

TEST_P(Matrix, CombinesElementsWithBroadcasts) {
    give(small, place);
    run({op(ELWADD), op(ELWSUB, 1 << 20 | 8), op(ELWMUL, 1 << 19 | 16)});
    for (u32 n = 0; n < 128; ++n) {
        const u32 i = n / 16, j = n % 16;
        ASSERT_EQ(cell(i, j), bf16(small(i, j) + place(i, j)));
        ASSERT_EQ(cell(8 + i, j), bf16(small(i, j) - place(0, j)));
        ASSERT_EQ(cell(16 + i, j), bf16(small(i, j) * place(i, 0) + 0.0F));
    }
}

TEST_P(Matrix, AddressModesStepTheRowsAndTheFidelityPhase) {
    give([](u32, u32) { return 1 + 0x1p-5F; }, one);
    run({setc16(spec.thread_config.dst_modes, 1 << 13), op(ELWMUL), op(ELWMUL)});
    EXPECT_EQ(cell(0, 0), bf16(1 + 0x1p-5F));

    run({setc16(spec.thread_config.dst_modes, 8), setc16(spec.thread_config.src_modes, 8 << 8 | 16), op(ELWADD)});
    const tensix::Thread& thread = tensix.threads[0];
    EXPECT_EQ(thread.dst_row.value, 8U);
    EXPECT_EQ(thread.src_row[0].value, 16U);
    EXPECT_EQ(thread.src_row[1].value, 8U);
    push(op(SETRWC, 15));
    EXPECT_EQ(thread.dst_row.value + thread.src_row[0].value + thread.fidelity, 0U);
}

TEST_P(Matrix, MovesSrcAToDst) {
    give(place, one);
    run({op(MOVA2D, 8 << 17 | 1 << 13 | 16), op(MOVA2D, 3 << 17 | 1)});
    for (u32 n = 0; n < 128; ++n) ASSERT_EQ(cell(16 + n / 16, n % 16), bf16(float(128 + n)));
    EXPECT_EQ(cell(1, 2), bf16(50));
    EXPECT_EQ(cell(2, 2), 0);
}

TEST_P(Matrix, MovesSrcBToDstWithBroadcasts) {
    give(one, place);
    const u32 how = is_blackhole() ? 11 : 12;
    run({op(MOVB2D, 2 << 17 | 2 << how), op(MOVB2D, 4 << 17 | 5 << how | 8)});
    EXPECT_EQ(cell(7, 5), bf16(place(2, 5)));
    EXPECT_EQ(cell(11, 9), bf16(place(7, 0)));
}

TEST_P(Matrix, MovesRowsBackToSrc) {
    give(one, place);
    set_dst(5, 3, bf16(-7));
    run({op(MOVB2A, 20 << 17 | 2), op(MOVD2A, 8 << 17 | 1 << 13 | 4), op(MOVD2B, 1 << 17 | 5)});
    EXPECT_EQ(src(0, 20, 4), bits_of(place(2, 4)));
    EXPECT_EQ(src(0, 9, 3), bits_of(-7));
    EXPECT_EQ(src(1, 1, 3), bits_of(-7));
}

TEST_P(Matrix, TransposesAndShiftsSrcB) {
    give(one, place);
    run({op(TRNSPSRCB), op(SHIFTXB, 1), op(SHIFTXB, 1 << 10 | 2)});
    for (u32 n = 0; n < 256; ++n) ASSERT_EQ(src(1, 16 + n % 16, n / 16), bits_of(float(n)));
    EXPECT_EQ(src(1, 1, 0), bits_of(17));
    EXPECT_EQ(src(1, 1, 15), bits_of(16));
    EXPECT_EQ(src(1, 2, 15), 0U);
}

TEST_P(Matrix, MaxPoolStartsFromMinusInfinityOnUndefinedRows) {
    give([](u32 row, u32 column) { return row == column ? -1 - float(column) : -100; }, one);
    set_dst(4, 3, bf16(-2));
    set_dst(4, 0, bf16(-2));
    run({op(ZEROACC, 0), op(GMPOOL, 1 << 19), op(GMPOOL, 1 << 19 | 4)});
    for (u32 column = 0; column < 16; ++column) EXPECT_EQ(cell(0, column), bf16(-1 - float(column)));
    EXPECT_EQ(cell(4, 0), bf16(-1));
    EXPECT_EQ(cell(4, 3), bf16(-2));
}

TEST_P(Matrix, MaxPoolScalesBySrcBsExponents) {
    give([](u32 row, u32) { return float(row); }, [](u32, u32 column) { return column == 3 ? 12.0F : 1.0F; });
    push(op(GMPOOL, 1 << 19));
    EXPECT_EQ(cell(0, 0), bf16(3 * 8));
}

TEST_P(Matrix, AveragePoolWritesFourRows) {
    give([](u32 row, u32) { return float(row); }, [](u32, u32) { return 0.0625F; });
    push(op(GAPOOL, 1 << 19));
    EXPECT_EQ(cell(3, 9), bf16(7.5F));
    EXPECT_EQ(cell(4, 9), 0);
}

TEST_P(Matrix, ZeroaccClearsABlockAHalfOrAll) {
    for (const u32 row : {15, 16, 31, 32, 600}) set_dst(row, 0, bf16(1));
    push(op(ZEROACC, 1 << 19 | 1));
    EXPECT_EQ(cell(16, 0) + cell(31, 0), 0);
    EXPECT_EQ(cell(15, 0) & cell(32, 0) & cell(600, 0), bf16(1));
    push(op(ZEROACC, 2 << 19 | 1));
    EXPECT_EQ(cell(600, 0), 0);
    EXPECT_EQ(cell(32, 0), bf16(1));
    push(op(ZEROACC, 3 << 19));
    EXPECT_EQ(cell(32, 0), 0);
}

TEST_P(Matrix, AWordOfDstIsTwoCellsEightRowsApart) {
    set_dst<u32>(9, 2, 0x3FC0'1234);
    EXPECT_EQ(tensix.dst.raw_cell(17, 2), 0x407FU);
    EXPECT_EQ(tensix.dst.raw_cell(25, 2), 0x1234U);
    set_dst(17, 2, bf16(-2));
    EXPECT_EQ(dst<u32>(9, 2), 0xC000'1234U);
}

struct ZeroAcc : Matrix {
    static constexpr u32 kSixteenRows = 1 << 19;

    /// The 16-bit rows that are undefined after `word`, at this offset into Dst.
    std::vector<u32> cleared_by(u32 word, u32 offset) {
        std::vector<u32> rows;
        for (u32 row = 0; row < tensix::Dst::kRows; ++row) tensix.dst.define({row, 1, false});
        run({setc16(1, offset), op(ZEROACC, word)});
        for (u32 row = 0; row < tensix::Dst::kRows; ++row)
            if (!tensix.dst.is_defined({row, 1, false})) rows.push_back(row);
        return rows;
    }
    u32 block_cleared_by(u32 block, u32 offset) { return cleared_by(kSixteenRows | block, offset).at(0) / 16; }
};
TTCPU_ON_BOTH_CHIPS(ZeroAcc);

// The first five are what Tenstorrent measured on a p150: llk_math_eltwise_binary.h.
TEST_P(ZeroAcc, BlackholePicksTheHalfByTheSumOfOffsetAndBlock) {
    const u32 half = is_blackhole() ? 32 : 0;
    EXPECT_EQ(block_cleared_by(31, 480), 31U);
    EXPECT_EQ(block_cleared_by(31, 488), 31 + half);
    EXPECT_EQ(block_cleared_by(31, 496), 31 + half);
    EXPECT_EQ(block_cleared_by(15, 496), 15U);
    EXPECT_EQ(block_cleared_by(16, 496), 16 + half);
    EXPECT_EQ(block_cleared_by(40, 512), is_blackhole() ? 8U : 40U);
    configure(6, 512);  // DEST_REGW_BASE
    EXPECT_EQ(block_cleared_by(1, 0), 1 + half);
}

TEST_P(ZeroAcc, BlockFFIsNone) {
    EXPECT_EQ(cleared_by(kSixteenRows | 0xFF, 0), std::vector<u32>{});
    EXPECT_EQ(cleared_by(kSixteenRows | 0xFF, 512), std::vector<u32>{});
}

TEST_P(ZeroAcc, OneRowGoesByTheInstructionOnBlackholeAndByTheFormatOnWormhole) {
    using Rows = std::vector<u32>;
    const u32 words = is_blackhole() ? 1 << 18 : 1 << 21;
    EXPECT_EQ(cleared_by(words | 4, 64), is_blackhole() ? Rows{132} : Rows{68});
    use_fp32_dst();
    EXPECT_EQ(cleared_by(4, 64), is_blackhole() ? Rows{68} : Rows{132});
    EXPECT_EQ(cleared_by(4, 128), is_blackhole() ? Rows{132} : Rows({132, 260}));  // Wormhole's erratum
}

TEST_P(ZeroAcc, ModesThatTheManualLeavesOpenAreFaults) {
    EXPECT_EQ(fault_from(op(ZEROACC, is_blackhole() ? 4 << 19 : kSixteenRows | 1 << 18)),
              FaultKind::kUndefinedBehaviour);
}

TEST_P(Matrix, UndefinedRowsShowTheirContentsWhenTheZeroFlagIsDisabled) {
    give(one, one);
    set_dst(0, 0, bf16(5));
    push(op(ZEROACC, 3 << 19));
    configure_bits(2, 1 << 1);
    push(op(MOVD2B, 8 << 17));
    EXPECT_EQ(src(1, 8, 0), bits_of(5));
    if (is_blackhole()) {
        push(op(ELWMUL));
        EXPECT_EQ(cell(0, 0), bf16(6));
    } else {
        EXPECT_EQ(fault_from(op(ELWMUL)), FaultKind::kUnimplemented);
    }
}

TEST_P(Matrix, OtherOperandWidthsAreRefused) {
    give(one, one);
    for (const u32 bit : {13, 14}) {
        configure(1, merge_bits(3 << 13, 1 << bit, tensix.config[0][1]));
        EXPECT_EQ(fault_from(op(MVMUL)), FaultKind::kUnimplemented);
    }
}

// The products sum to 8191 / 1024, which is just under half a unit of the accumulator. Rounded once, as in the manual,
// it would vanish. As in ttsim it becomes a unit, and so a tie for Dst's last bit with the other group's three units.
TEST_P(Matrix, ATermIsRoundedTwiceForASixteenBitDst) {
    give([](u32 row, u32) { return row < 4 || row == 8 ? 1.0F
                                   : row == 4          ? 0x1.Fp-1F
                                   : row == 5          ? 0x1.Fp-6F
                                                       : 0; },
         [](u32, u32 column) { return column < 4    ? 1.75F
                                      : column == 8 ? 48.0F
                                                    : 1.0F; });
    set_dst(0, 0, bf16(0x1p14F));
    push(op(MVMUL));
    EXPECT_EQ(cell(0, 0), bf16(0x1p14F) + 1);
}

}  // namespace
}  // namespace ttcpu::test
