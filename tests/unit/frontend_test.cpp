// What lies between a push and a unit: MOP, replay, the queue, the wait gate, semaphores and mutexes.
#include "support/tensix_test.h"

namespace ttcpu::test {
namespace {

/// An instruction that does nothing but show up in the trace as a letter.
constexpr u32 letter(char name) { return op(SETDMAREG, u32(name) << 8); }
constexpr u32 kNop = op(NOP), kBlocksScalarUnit = 1 << (15 + 5), kWhileEmpty = 1, kWhileFull = 2;
constexpr u32 semaphore(u32 index) { return 4U << index; }
constexpr u32 replay(u32 first, u32 count, u32 mode = 0) { return op(REPLAY, first << 14 | count << 4 | mode); }

struct Frontend : TensixTest, Listener {
    Frontend() {
        listeners.add(*this);
        tensix.listeners = &listeners;
    }
    [[nodiscard]] ProbeSet probes() const override { return {Probe::kTensix}; }
    void on_tensix_instruction(Origin /*origin*/, u32 /*thread*/, u32 word) override {
        if (word >> 24 == SETDMAREG) trace += char(word >> 8);
    }
    void configure_mop(const std::array<u32, 9>& words) { tensix.threads[0].frontend.mop_config = words; }

    Listeners listeners;
    std::string trace;
};
TTCPU_ON_BOTH_CHIPS(Frontend);

TEST_P(Frontend, MaskedMopTakesTheSkipInstructionsWhereABitIsSet) {
    configure_mop({0, 3, letter('B'), letter('0'), letter('1'), letter('2'), letter('3'), letter('a'), letter('b')});
    push(op(MOP, 2 << 16 | 0b010));
    EXPECT_EQ(trace, "0123Bab0123B");
}

TEST_P(Frontend, MopCfgGivesTheHighHalfOfTheMask) {
    configure_mop({0, 0, kNop, letter('.'), kNop, kNop, kNop, letter('x'), kNop});
    run({op(MOP_CFG, 0b10), op(MOP, 18 << 16 | 1)});
    EXPECT_EQ(trace, "x................x.");
}

TEST_P(Frontend, NestedMopReplacesTheLastInstructionOfEachLoop) {
    configure_mop({2, 3, letter('('), letter(')'), letter(';'), letter('a'), kNop, letter('Z'), letter('z')});
    push(op(MOP, 1 << 23));
    EXPECT_EQ(trace, "(aaz);(aaZ);");
}

TEST_P(Frontend, NestedMopAlternatesTwoInstructions) {
    configure_mop({1, 2, kNop, kNop, letter(';'), letter('a'), letter('b'), letter('Z'), letter('z')});
    push(op(MOP, 1 << 23));
    EXPECT_EQ(trace, "abaZ");
}

TEST_P(Frontend, ReplayRecordsWithOrWithoutRunningAndWraps) {
    run({replay(30, 3, 1), letter('a'), letter('b'), letter('c')});
    EXPECT_EQ(trace, "");
    run({replay(1, 1, 3), letter('d'), replay(31, 3), letter('e')});
    EXPECT_EQ(trace, "dbcde");
}

TEST_P(Frontend, AMopMayReplay) {
    run({replay(0, 2, 1), letter('a'), letter('b')});
    configure_mop({1, 3, kNop, kNop, kNop, replay(0, 2), kNop, letter('Z'), kNop});
    push(op(MOP, 1 << 23));
    EXPECT_EQ(trace, "ababZ");
}

TEST_P(Frontend, AMopResumesWhereItWaited) {
    const u32 wait = op(SEMWAIT, kBlocksScalarUnit | 1 << 16 | semaphore(0) | kWhileEmpty);
    configure_mop({2, 1, wait, op(SEMGET, semaphore(0)), kNop, kNop, kNop, letter('Z'), letter('z')});
    run({op(MOP, 1 << 23), letter('!')});
    EXPECT_TRUE(tensix.is_expanding_mop(0));
    push(op(SEMPOST, semaphore(0)), 1);
    EXPECT_EQ(trace, "z");
    push(op(SEMPOST, semaphore(0)), 1);
    EXPECT_EQ(trace, "zZ!");
    EXPECT_TRUE(tensix.is_idle(0));
}

TEST_P(Frontend, AWaitHoldsOnlyItsUnitsAndWhatFollowsThem) {
    run({op(SEMWAIT, kBlocksScalarUnit | semaphore(2) | kWhileEmpty), setc16(1, 8), letter('a'), setc16(1, 16)});
    EXPECT_EQ(tensix.threads[0].config[1], 8);
    run({letter('b'), op(SEMPOST, semaphore(3))}, 1);
    EXPECT_EQ(trace, "b");
    push(op(SEMPOST, semaphore(2)), 1);
    EXPECT_EQ(trace, "ba");
    EXPECT_EQ(tensix.threads[0].config[1], 16);
}

TEST_P(Frontend, AThreadWaitsWhileASemaphoreIsFull) {
    run({op(SEMINIT, 2 << 20 | 2 << 16 | semaphore(1)), op(SEMWAIT, kBlocksScalarUnit | semaphore(1) | kWhileFull),
         letter('a')});
    EXPECT_EQ(trace, "");
    push(op(SEMGET, semaphore(1)), 2);
    EXPECT_EQ(trace, "a");
}

TEST_P(Frontend, SemaphoresStopAtZeroAndFifteen) {
    push(op(SEMGET, semaphore(0)));
    for (u32 n = 0; n < 20; ++n) push(op(SEMPOST, semaphore(7)));
    EXPECT_EQ(tensix.semaphores[0].value, 0);
    EXPECT_EQ(tensix.semaphores[7].value, 15);
}

TEST_P(Frontend, StallwaitWaitsForSrcA) {
    run({op(STALLWAIT, kBlocksScalarUnit | (is_blackhole() ? 1 << 7 : 1 << 10)), letter('a')}, 1);
    push(op(SETDVALID, 2));
    EXPECT_EQ(trace, "");
    push(op(SETDVALID, 1));
    EXPECT_EQ(trace, "a");
}

TEST_P(Frontend, OnlyItsHolderReleasesAMutex) {
    run({op(ATGETM, 2), op(ATGETM, 2), letter('a')});
    run({op(ATGETM, 2), letter('b')}, 1);
    push(op(ATRELM, 2), 2);
    EXPECT_EQ(trace, "a");
    push(op(ATRELM, 2));
    EXPECT_EQ(trace, "ab");
    EXPECT_EQ(fault_from(op(ATGETM, 1)), FaultKind::kUndefinedBehaviour);
}

TEST_P(Frontend, AFullQueueRefusesAndLosesNothing) {
    push(op(SEMWAIT, kBlocksScalarUnit | semaphore(0) | kWhileEmpty));
    std::string accepted;
    for (char name = '0'; name < 'z' && push(letter(name)); ++name) accepted += name;
    EXPECT_EQ(accepted.size(), 32U);
    push(op(SEMPOST, semaphore(0)), 1);
    EXPECT_EQ(trace, accepted);
}

TEST_P(Frontend, UnknownAndRefusedInstructionsFault) {
    EXPECT_EQ(fault_from(0xFF00'0000), FaultKind::kIllegalInstruction);
    EXPECT_EQ(fault_from(op(SHIFTXA)), FaultKind::kUnimplemented);
}

}  // namespace
}  // namespace ttcpu::test
