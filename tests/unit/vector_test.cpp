// The vector unit: its instructions, lane flags, and the schedule of SFPLOADMACRO.
#include "support/tensix_test.h"

namespace ttcpu::test {
namespace {

constexpr u32 kZero = 9, kOne = 10, kLaneTimesTwo = 15;  // constant LRegs
constexpr u32 kBf16 = 2, kFp32 = 3, kUnsigned16 = 2;     // formats

struct Vector : TensixTest {
    Lanes& lreg(u32 index) { return tensix.vector.lreg[index]; }

    /// A bit for each lane that an instruction would write.
    u32 enabled_lanes() {
        lreg(6).fill(0);
        push(sfp_transfer(SFPLOADI, 6, kUnsigned16, 1));
        u32 lanes = 0;
        for (u32 n = 0; n < kLanes; ++n) lanes |= lreg(6)[n] << n;
        return lanes;
    }
    void keep_lanes_below(u32 lane) { push(sfp(SFPIADD, -2 * lane, kLaneTimesTwo, 5, 1)); }

    struct Case {
        u32 word, l0, l1, l2, wanted;  // the result goes to LReg 0
    };
    void check(std::initializer_list<Case> cases) {
        for (const auto& [word, l0, l1, l2, wanted] : cases) {
            lreg(0).fill(l0);
            lreg(1).fill(l1);
            lreg(2).fill(l2);
            push(word);
            EXPECT_EQ(lreg(0)[0], wanted) << std::hex << word;
            EXPECT_EQ(lreg(0)[31], wanted) << std::hex << word;
        }
    }
};
TTCPU_ON_BOTH_CHIPS(Vector);

TEST_P(Vector, LoadsImmediates) {
    check({{sfp_transfer(SFPLOADI, 0, 0, 0x4049), 0, 0, 0, 0x4049'0000},
           {sfp_transfer(SFPLOADI, 0, 1, 0xBE00), 0, 0, 0, bits_of(-1.5F)},
           {sfp_transfer(SFPLOADI, 0, 2, 0x8001), ~0U, 0, 0, 0x8001},
           {sfp_transfer(SFPLOADI, 0, 4, 0x8001), 0, 0, 0, 0xFFFF'8001},
           {sfp_transfer(SFPLOADI, 0, 8, 0xABCD), 0x1111'2222, 0, 0, 0xABCD'2222},
           {sfp_transfer(SFPLOADI, 0, 10, 0xABCD), 0x1111'2222, 0, 0, 0x1111'ABCD}});
}

TEST_P(Vector, WorksOnIntegers) {
    check({{sfp(SFPIADD, 0, 1, 0, 4), 5, 7, 0, 12},
           {sfp(SFPIADD, 0, 1, 0, 6), 5, 7, 0, 2},
           {sfp(SFPIADD, -9, 1, 0, 5), 5, 7, 0, u32(-2)},
           {sfp(SFPAND, 0, 1, 0, 0), 12, 10, 0, 8},
           {sfp(SFPOR, 0, 1, 0, 0), 12, 10, 0, 14},
           {sfp(SFPXOR, 0, 1, 0, 0), 12, 10, 0, 6},
           {sfp(SFPNOT, 0, 1, 0, 0), 0, 10, 0, ~10U},
           {sfp(SFPLZ, 0, 1, 0, 0), 0, 0x100, 0, 23},
           {sfp(SFPABS, 0, 1, 0, 0), 0, u32(-4), 0, 4},
           {sfp(SFPSHFT, 0, 1, 0, 0), 3, 4, 0, 48},
           {sfp(SFPSHFT, -4, 0, 0, 1), kSignBit, 0, 0, 0x0800'0000},
           {sfp(SFPSHFT2, 2, 1, 0, 5), 0, u32(-1), 6, 3}});
}

TEST_P(Vector, WorksOnTheFieldsOfFloats) {
    check({{sfp(SFPEXEXP, 0, 1, 0, 0), 0, bits_of(0.25F), 0, u32(-2)},
           {sfp(SFPEXEXP, 0, 1, 0, 1), 0, bits_of(0.25F), 0, 125},
           {sfp(SFPEXMAN, 0, 1, 0, 0), 0, bits_of(-3), 0, 0xC0'0000},
           {sfp(SFPSETEXP, 130, 1, 0, 1), 0, bits_of(-1.5F), 0, bits_of(-12)},
           {sfp(SFPSETMAN, 0, 1, 0, 0), 0x40'0000, bits_of(4), 0, bits_of(6)},
           {sfp(SFPSETSGN, 1, 1, 0, 1), 0, bits_of(4), 0, bits_of(-4)},
           {sfp(SFPDIVP2, 0xFE, 1, 0, 1), 0, bits_of(12), 0, bits_of(3)},
           {sfp(SFPABS, 0, 1, 0, 1), 0, bits_of(-4), 0, bits_of(4)},
           {sfp(SFPMOV, 0, 1, 0, 1), 0, bits_of(4), 0, bits_of(-4)}});
}

TEST_P(Vector, MultipliesRoundsAndCasts) {
    check({{sfp3(SFPMAD, 0, 1, 2, 0), bits_of(2), bits_of(3), bits_of(4), bits_of(10)},
           {sfp3(SFPADD, kOne, 1, 2, 0), 0, bits_of(3), bits_of(4), bits_of(7)},
           {sfp3(SFPMUL, 1, 2, kZero, 0), 0, bits_of(3), bits_of(4), bits_of(12)},
           {sfp_wide(SFPMULI, bf16(3), 0, 0), bits_of(5), 0, 0, bits_of(15)},
           {sfp_wide(SFPADDI, bf16(3), 0, 0), bits_of(5), 0, 0, bits_of(8)},
           {sfp(SFPCAST, 0, 1, 0, 0), 0, kSignBit | 7, 0, bits_of(-7)},
           {sfp(SFPSTOCHRND, 0, 1, 0, 1), 0, 0x3F80'8000, 0, 0x3F81'0000},
           {sfp(SFPSTOCHRND, 0, 1, 0, 2), 0, bits_of(300), 0, 255},
           {sfp(SFPSTOCHRND, 0, 1, 0, 3), 0, bits_of(-2.5F), 0, kSignBit | 3}});
}

TEST_P(Vector, OnlyBlackholeHasTheNewInstructions) {
    if (!is_blackhole()) {
        for (const Opcode opcode : {SFPLE, SFPGT, SFPMUL24, SFPARECIP})
            EXPECT_EQ(fault_from(op(opcode)), FaultKind::kIllegalInstruction);
        return;
    }
    check({{sfp(SFPGT, 0, 1, 0, 8), bits_of(2), bits_of(-3), 0, ~0U},
           {sfp(SFPLE, 0, 1, 0, 8), bits_of(2), bits_of(-3), 0, 0},
           {sfp3(SFPMUL24, 1, 2, kZero, 0), 0, 1000, 3000, 3'000'000},
           {sfp(SFPARECIP, 0, 1, 0, 0), 0, bits_of(-1), 0, bits_of(-0.99609375F)},
           {sfp3(SFPMAD, 0, 1, 2, 0, 1), bits_of(2), bits_of(3), bits_of(4), bits_of(-2)},
           {sfp(SFPSHFT, -4, 0, 0, 3), kSignBit, 0, 0, 0xF800'0000}});
}

TEST_P(Vector, LooksUpALineByTheInputsRange) {
    for (u32 n = 0; n < 3; ++n) {
        lreg(n).fill(bits_of(float(n + 2)));
        lreg(4 + n).fill(bits_of(float(10 * n)));
    }
    lreg(3) = {{bits_of(0.5F), bits_of(-1.5F), bits_of(4)}};
    push(sfp(SFPLUTFP32, 0, 0, 7, 0));
    EXPECT_EQ(lreg(7)[0], bits_of(1));
    EXPECT_EQ(lreg(7)[1], bits_of(14.5F));
    EXPECT_EQ(lreg(7)[2], bits_of(36));
}

TEST_P(Vector, SwapsTransposesAndRotates) {
    lreg(0) = {{bits_of(5), bits_of(-5)}};
    push(sfp(SFPSWAP, 0, 1, 0, 1));
    EXPECT_EQ(lreg(1)[0], bits_of(5));
    EXPECT_EQ(lreg(0)[1], bits_of(-5));

    for (u32 n = 0; n < 4 * kLanes; ++n) lreg(n / kLanes)[n % kLanes] = n;
    push(op(SFPTRANSP));
    for (u32 n = 0; n < 4 * kLanes; ++n) ASSERT_EQ(lreg(n / 8 % 4)[n / kLanes * 8 + n % 8], n);

    push(sfp(SFPSHFT2, 0, kLaneTimesTwo, 4, 3));
    EXPECT_EQ(lreg(4)[8], 2 * 15U);
    EXPECT_EQ(lreg(4)[9], 2 * 8U);
}

TEST_P(Vector, ConstantsChangeOnlyThroughSfpconfig) {
    run({sfp_transfer(SFPLOADI, 11, kUnsigned16, 7), sfp_transfer(SFPLOADI, 0, kUnsigned16, 9)});
    EXPECT_EQ(lreg(11)[0], bits_of(-1));
    push(sfp_wide(SFPCONFIG, 0, 11, 0));
    EXPECT_EQ(lreg(11)[31], 9U);
}

TEST_P(Vector, LoadsAndStoresAlternateColumnsOfFourRows) {
    for (u32 n = 0; n < 64; ++n) set_dst(4 + n / 16, n % 16, bf16(float(n)));
    run({sfp_transfer(SFPLOAD, 0, kBf16, 4), sfp_transfer(SFPLOAD, 1, kBf16, 6), sfp_transfer(SFPSTORE, 1, kFp32, 32)});
    for (u32 n = 0; n < kLanes; ++n) {
        ASSERT_EQ(lreg(0)[n], bits_of(float(2 * n)));
        ASSERT_EQ(dst<u32>(32 + n / 8, n % 8 * 2), bits_of(float(2 * n + 1)));
        ASSERT_EQ(dst<u32>(32 + n / 8, n % 8 * 2 + 1), 0U);
    }
}

TEST_P(Vector, FlagsNestLikeIfAndElse) {
    keep_lanes_below(0);
    push(sfp(SFPENCC, 3, 0, 0, 10));
    keep_lanes_below(16);
    EXPECT_EQ(enabled_lanes(), 0x0000'FFFFU);
    push(op(SFPPUSHC));
    keep_lanes_below(4);
    EXPECT_EQ(enabled_lanes(), 0x0000'000FU);
    push(op(SFPCOMPC));
    EXPECT_EQ(enabled_lanes(), 0x0000'FFF0U);
    run({op(SFPPOPC), sfp(SFPSETCC, 0, kLaneTimesTwo, 0, 2)});
    EXPECT_EQ(enabled_lanes(), 0x0000'FFFEU);
    push(sfp(SFPENCC, 0, 0, 0, 2));
    EXPECT_EQ(enabled_lanes(), ~0U);
}

TEST_P(Vector, TheStackOfFlagsHoldsEight) {
    EXPECT_EQ(fault_from(op(SFPPOPC)), FaultKind::kUndefinedBehaviour);
    for (u32 n = 0; n < 8; ++n) push(op(SFPPUSHC));
    EXPECT_EQ(fault_from(op(SFPPUSHC)), FaultKind::kUndefinedBehaviour);
}

TEST_P(Vector, WormholeShiftsInWhatItLastRotated) {
    run({sfp(SFPSHFT2, 0, kLaneTimesTwo, 0, 3), sfp(SFPSHFT2, 0, kOne, 1, 4)});
    EXPECT_EQ(lreg(1)[8], is_blackhole() ? 0U : 30U);
    EXPECT_EQ(lreg(1)[9], bits_of(1));
    run({sfp(SFPSHFT2, 0, kZero, kZero, 3), sfp(SFPSHFT2, 0, kOne, 1, 4)});  // the manual's way round
    EXPECT_EQ(lreg(1)[8], 0U);
}

TEST_P(Vector, BlackholesThreadCanChooseTheFormatOfALoad) {
    configure(1, u32(Format::kFp16) << 21);
    set_dst(0, 0, u16(cell_from_fp16(0x3C00)));
    run({setc16(4, u32(Format::kBf16) << 1 | 1), sfp_transfer(SFPLOAD, 0, 0, 0)});
    EXPECT_EQ(lreg(0)[0], is_blackhole() ? cell_from_fp16(0x3C00) << 16 : bits_of(1));
    if (!is_blackhole()) return;
    EXPECT_EQ(fault_from(sfp_transfer(SFPSTORE, 0, 0, 0)), FaultKind::kUnimplemented);
}

struct LoadMacro : Vector {
    // A sequence's byte for one sub-unit.
    static constexpr u32 kStore = 3, kTemplate = 4, kToLReg16 = 0x40;
    static constexpr u32 delay(u32 cycles) { return cycles << 3; }

    void define(u32 simple, u32 multiplier, u32 store) {
        lreg(0).fill(store << 24 | multiplier << 8 | simple);
        run({sfp_wide(SFPCONFIG, 0, 4, 0), sfp_wide(SFPCONFIG, kBf16, 8, 1)});
        for (u32 row = 0; row < 16; row += 4) set_dst(row, 0, bf16(float(row + 1)));
    }
    void idle(u32 cycles) {
        for (u32 n = 0; n < cycles; ++n) push(op(SFPNOP));
    }
    static constexpr u32 macro(u32 vd, u32 row) { return sfp_transfer(SFPLOADMACRO, vd, kBf16, row); }
};
TTCPU_ON_BOTH_CHIPS(LoadMacro);

TEST_P(LoadMacro, RunsEachInstructionAfterItsDelay) {
    push(sfp(SFPMOV, 0, 0, 12, 1));  // template 0 negates
    define(kTemplate | delay(1), 0, kStore | delay(2));
    run({macro(1, 0), op(SFPNOP)});
    EXPECT_EQ(lreg(1)[0], bits_of(1));
    idle(1);
    EXPECT_EQ(lreg(1)[0], bits_of(-1));
    EXPECT_EQ(cell(0, 0), bf16(1));
    idle(1);
    EXPECT_EQ(cell(0, 0), bf16(-1));
}

TEST_P(LoadMacro, InstructionsOfOneCycleReadTheOldRegisters) {
    push(sfp(SFPMOV, 0, 0, 12, 1));
    define(kTemplate, 0, kStore);
    run({macro(1, 0), op(SFPNOP)});
    EXPECT_EQ(lreg(1)[0], bits_of(-1));
    EXPECT_EQ(cell(0, 0), bf16(1));
}

TEST_P(LoadMacro, MacrosOverlapInAPipeline) {
    push(sfp_wide(SFPMULI, bf16(3), 12, 0));
    define(0, kTemplate, kStore | delay(2));  // a product takes two cycles
    run({macro(0, 0), macro(1, 4), macro(2, 8), macro(3, 12)});
    idle(3);
    for (u32 row = 0; row < 16; row += 4) EXPECT_EQ(cell(row, 0), bf16(float(3 * (row + 1))));
}

TEST_P(LoadMacro, AMacroThatStoresNothingLeavesAnEarlierStoreScheduled) {
    define(0, 0, kStore | delay(1));
    push(sfp_transfer(SFPLOADMACRO, 1, kBf16, 0));
    lreg(1).fill(bits_of(7));
    push(sfp_transfer(SFPLOADMACRO, 4 | 2, kBf16, 4));  // macro 1, whose sequence is empty
    idle(2);
    EXPECT_EQ(cell(0, 0), bf16(7));
}

TEST_P(LoadMacro, AnEmptyChoiceWithADelayCancelsWhatWasDueThen) {
    define(0, 0, kStore | delay(2));
    lreg(0).fill(delay(1) << 24);
    run({sfp_wide(SFPCONFIG, 0, 5, 0), macro(1, 0)});
    lreg(1).fill(bits_of(7));
    push(macro(4 | 2, 4));
    idle(3);
    EXPECT_EQ(cell(0, 0), bf16(1));
}

TEST_P(LoadMacro, OnlyAnIssuedInstructionWaitsForAnIssuedProduct) {
    define(0, 0, kStore | delay(1));
    run({macro(1, 4), sfp_wide(SFPMULI, bf16(3), 1, 0), sfp(SFPMOV, 0, 1, 2, 0)});
    EXPECT_EQ(cell(4, 0), bf16(5));
    EXPECT_EQ(lreg(2)[0], bits_of(15));
    run({macro(1, 8), sfp_wide(SFPMULI, bf16(3), 1, 0), sfp_wide(SFPMULI, bf16(2), 1, 0)});
    EXPECT_EQ(cell(8, 0), bf16(9));
    EXPECT_EQ(lreg(1)[0], bits_of(54));
}

TEST_P(LoadMacro, ADelayThatCountsInstructionsOutlastsAWait) {
    push(sfp(SFPMOV, 0, 0, 12, 1));
    define(kTemplate, 0, kStore | delay(2));
    push(sfp_wide(SFPCONFIG, 0x800 | kBf16, 8, 1));
    run({macro(1, 0), op(STALLWAIT, 1 << 15 | (is_blackhole() ? 1 << 11 : 1 << 14))});
    EXPECT_EQ(cell(0, 0), bf16(1));
    EXPECT_FALSE(tensix.is_idle(0));
    idle(3);
    EXPECT_EQ(cell(0, 0), bf16(-1));
    EXPECT_TRUE(tensix.is_idle(0));
}

TEST_P(LoadMacro, TheAddressInDstGivesTheHighBitOfVd) {
    define(0, 0, 0);
    run({setc16(1, 1), macro(1, 4), macro(2, 7)});
    EXPECT_EQ(lreg(5)[0], bits_of(5));
    EXPECT_EQ(lreg(2)[0], bits_of(9));
}

TEST_P(LoadMacro, AnotherThreadDoesNotMoveTheSchedule) {
    define(0, 0, kStore | delay(1));
    push(macro(1, 0));
    for (const u32 word : {op(NOP), op(NOP), op(STALLWAIT)}) push(word, 1);
    lreg(1).fill(bits_of(7));
    idle(2);
    EXPECT_EQ(cell(0, 0), bf16(7));
}

TEST_P(LoadMacro, LReg16LeavesTheLoadedRegisterAlone) {
    push(sfp(SFPMOV, 0, 0, 12, 1));
    define(kTemplate | kToLReg16, 0, kStore | delay(1) | kToLReg16);
    push(macro(1, 4));
    idle(2);
    EXPECT_EQ(lreg(1)[0], bits_of(5));
    EXPECT_EQ(cell(4, 0), bf16(-5));
}

TEST_P(LoadMacro, AScheduledInstructionDisplacesAnIssuedOne) {
    push(sfp(SFPMOV, 0, 0, 12, 1));
    define(kTemplate, 0, 0);
    run({macro(1, 0), sfp(SFPMOV, 0, kOne, 2, 0)});
    EXPECT_EQ(lreg(1)[0], bits_of(-1));
    EXPECT_EQ(lreg(2)[0], 0U);
}

TEST_P(LoadMacro, AWaitLetsTheScheduleFinish) {
    push(sfp(SFPMOV, 0, 0, 12, 1));
    define(kTemplate, 0, kStore | delay(6));
    run({macro(1, 0), op(STALLWAIT, 1 << 15 | (is_blackhole() ? 1 << 11 : 1 << 14))});
    EXPECT_EQ(cell(0, 0), bf16(-1));
}

}  // namespace
}  // namespace ttcpu::test
