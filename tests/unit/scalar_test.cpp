// The scalar unit, and the configuration and address counters that it feeds.
#include "support/tensix_test.h"

namespace ttcpu::test {
namespace {

using Scalar = TensixTest;
using Configuration = TensixTest;
TTCPU_ON_BOTH_CHIPS(Scalar);
TTCPU_ON_BOTH_CHIPS(Configuration);

TEST_P(Scalar, SetsHalvesOfItsOwnThreadsRegisters) {
    run({op(SETDMAREG, 0x5678 << 8 | 6), op(SETDMAREG, 0x1234 << 8 | 7)}, 1);
    EXPECT_EQ(gpr(3, 1), 0x1234'5678U);
    EXPECT_EQ(gpr(3, 0), 0U);
}

TEST_P(Scalar, Computes) {
    struct Case {
        Opcode opcode;
        u32 mode, wanted;
    };
    constexpr Case kCases[] = {{ADDDMAREG, 0, 0x1'0011},
                               {SUBDMAREG, 0, 0x1'0007},
                               {MULDMAREG, 0, 60},
                               {BITWOPDMAREG, 0, 4},
                               {BITWOPDMAREG, 1, 0x1'000D},
                               {BITWOPDMAREG, 2, 0x1'0009},
                               {SHIFTDMAREG, 0, 0x20'0180},
                               {SHIFTDMAREG, 1, 0x800},
                               {CMPDMAREG, 0, 1},
                               {CMPDMAREG, 1, 0},
                               {CMPDMAREG, 2, 0}};
    gpr(1) = 0x1'000C;
    gpr(2) = 5;
    for (const auto& [opcode, mode, wanted] : kCases) {
        run({op(opcode, mode << 18 | 3 << 12 | 2 << 6 | 1), op(opcode, 1 << 23 | mode << 18 | 4 << 12 | 5 << 6 | 1)});
        EXPECT_EQ(gpr(3), wanted) << int(opcode) << ' ' << mode;
        EXPECT_EQ(gpr(4), wanted) << int(opcode) << ' ' << mode << " with a constant";
    }
}

TEST_P(Scalar, LoadsAndStoresIndirectlyAndStepsTheOffset) {
    for (u32 n = 0; n < 4; ++n) poke(kInput, n, 0xA0 + n);
    gpr(1) = kInput / 16;
    gpr(2) = kOutput / 16;
    constexpr u32 kOffsetInGpr3 = 6 << 14, kStepFour = 2 << 12;
    run({op(LOADIND, kOffsetInGpr3 | kStepFour | 8 << 6 | 1),
         op(STOREIND, 1 << 23 | 1 << 21 | kOffsetInGpr3 | 11 << 6 | 2)});
    EXPECT_EQ(gpr(8), 0xA0U);
    EXPECT_EQ(gpr(3), 4U);
    EXPECT_EQ(peek<u32>(kOutput, 1), 0xA3U);
    EXPECT_EQ(peek<u32>(kOutput, 2), 0U);
}

TEST_P(Scalar, ReachesTheTilesRegisters) {
    gpr(5) = 77;
    run({op(STOREREG, 5 << 18 | 0x4'0028 / 4), op(LOADREG, 6 << 18 | 0x1'21F0 / 4)});
    EXPECT_EQ(last_register_write.address, 0xFFB4'0028U);
    EXPECT_EQ(last_register_write.value, 77U);
    EXPECT_EQ(gpr(6), ~0xFFB1'21F0U);  // the rig answers with the inverted address
}

TEST_P(Scalar, IncrementsAFieldAndSwapsHalves) {
    poke<u32>(kInput, 1, 0xABFE);
    gpr(1) = kInput / 16;
    gpr(2) = 3;
    push(op(ATINCGET, 7 << 14 | 1 << 12 | 2 << 6 | 1));
    EXPECT_EQ(gpr(2), 0xABFEU);
    EXPECT_EQ(peek<u32>(kInput, 1), 0xAB01U);
    gpr(5) = 0x1111'2222;
    push(op(ATSWAP, 0b1000 << 14 | 4 << 6 | 1));
    EXPECT_EQ(peek<u32>(kInput, 1), 0x1111'AB01U);
}

TEST_P(Scalar, CompareAndSetWaitsForItsValue) {
    gpr(1) = kInput / 16;
    run({op(ATCAS, 9 << 18 | 4 << 14 | 1), add_to_gpr(2, 1)});
    EXPECT_EQ(gpr(2), 0U);
    poke<u32>(kInput, 0, 4);
    tensix.resume();
    EXPECT_EQ(peek<u32>(kInput), 9U);
    EXPECT_EQ(gpr(2), 1U);
}

TEST_P(Scalar, AFifosReaderWaitsForItsWriter) {
    gpr(1, 0) = gpr(1, 1) = kInput / 16;
    push(op(ATINCGETPTR, 3 << 14 | 2 << 6 | 1));
    EXPECT_EQ(peek<u32>(kInput, 0), 0U);
    push(op(ATINCGETPTR, 3 << 14 | 1 << 12 | 2 << 6 | 1), 1);
    tensix.resume();
    EXPECT_EQ(peek<u32>(kInput, 0), 1U);
    EXPECT_EQ(peek<u32>(kInput, 1), 1U);
}

TEST_P(Configuration, IsWrittenAndReadThroughRegisters) {
    for (u32 n = 0; n < 4; ++n) gpr(4 + n) = 0x1111'1111 * (n + 1);
    run({op(WRCFG, 4 << 16 | 1 << 15 | 20), op(RMWCIB1, 0x0F << 16 | 0xAB << 8 | 22), op(RDCFG, 9 << 16 | 22)});
    EXPECT_EQ(tensix.config[0][23], 0x4444'4444U);
    EXPECT_EQ(gpr(9), 0x3333'3B33U);
}

TEST_P(Configuration, HasTwoBanksThatShareTheLastRegisters) {
    const u32 global = is_blackhole() ? 180 : 152;
    gpr(1) = 7;
    run({setc16(0, 1), op(WRCFG, 1 << 16 | 20), op(WRCFG, 1 << 16 | global)});
    EXPECT_EQ(tensix.config[0][20], 0U);
    EXPECT_EQ(tensix.config[1][20], 7U);
    EXPECT_EQ(tensix.config[0][global], 7U);

    tensix.write_config(1, 4, 1);  // STATE_RESET_EN
    EXPECT_EQ(tensix.config[1][20], 0U);
    EXPECT_EQ(tensix.config[1][global], 7U);
}

TEST_P(Configuration, FaultsOutOfRange) {
    EXPECT_EQ(fault_from(op(WRCFG, is_blackhole() ? 224 : 188)), FaultKind::kUndefinedBehaviour);
    EXPECT_EQ(fault_from(setc16(is_blackhole() ? 68 : 57, 0)), FaultKind::kUndefinedBehaviour);
}

TEST_P(Configuration, BlackholeAddsAScratchRegisterInPlace) {
    const u32 add = op(CFGSHIFTMASK, 1 << 23 | 3 << 20 | 31 << 15 | 76);
    if (!is_blackhole()) {
        EXPECT_EQ(fault_from(add), FaultKind::kIllegalInstruction);
        return;
    }
    configure(209, 0x80);
    configure(76, 0x1000);
    run({add, add});
    EXPECT_EQ(tensix.config[0][76], 0x1100U);
}

TEST_P(Configuration, AddressCountersReturnToTheirCarriage) {
    const auto& y = tensix.threads[0].address_counters[1][0][tensix::kY];
    run({op(SETADC, 2 << 21 | 1 << 18 | 10), op(INCADCXY, 2 << 21 | 5 << 9)});
    EXPECT_EQ(y.value, 15U);
    push(op(ADDRCRXY, 2 << 21 | 2 << 9 | 2));
    EXPECT_EQ(y.value, 12U);
    EXPECT_EQ(tensix.threads[0].address_counters[0][0][tensix::kY].value, 0U);
}

}  // namespace
}  // namespace ttcpu::test
