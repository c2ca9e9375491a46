// Requests that programs send through a tile's NoC interface. Manual: NoC/.
#include "support/card_test.h"

namespace ttcpu::test {
namespace {

constexpr u32 kIncrement = 1 << 12 | 31 << 2;

struct Noc : CardTest {
    void number(Coordinate tile, u32 words) {
        for (u32 n = 0; n < words; ++n) poke(tile, kData + 4 * n, 100 + n);
    }
};
TTCPU_ON_BOTH_CHIPS(Noc);

TEST_P(Noc, WritesOnEitherNoc) {
    number(self, 9);
    issue(program, {kNocWrite | kAcknowledged, {self, kData}, {other, kResults}, 32});
    issue(program, {kNocWrite, {self, kData}, {other, kResults + 64}, 4, 0, 1});
    run(self, program);
    EXPECT_EQ(peek(other, kResults + 28), 107U);
    EXPECT_EQ(peek(other, kResults + 32), 0U);
    EXPECT_EQ(peek(other, kResults + 64), 100U);
    EXPECT_EQ(peek(self, kWriteAcks), 1U);
    EXPECT_EQ(peek(self, kPostedWritesSent), 0U);
    EXPECT_EQ(peek(self, kPostedWritesSent + 0x1'0000), 1U);
}

TEST_P(Noc, CountsEachPacketOfALongWrite) {
    poke(self, kData + 0x8000, 9);
    issue(program, {kNocWrite | kAcknowledged, {self, kData}, {other, kData}, 0x8004});
    run(self, program);
    EXPECT_EQ(peek(other, kData + 0x8000), 9U);
    EXPECT_EQ(peek(self, kWritesSent), is_blackhole ? 3U : 5U);
}

TEST_P(Noc, EachReceiverOfAMulticastAcknowledges) {
    number(self, 1);
    const u32 control = kNocWrite | kAcknowledged | kBroadcast;
    const Coordinate start = worker(0), end{worker(2).x, u8(start.y + 1)};
    issue(program, {control, {self, kData}, {start, end, kResults}, 4});
    program.copy(kData + 16, kWriteAcks);
    issue(program, {control | kIncludesSender, {self, kData}, {start, end, kResults + 16}, 4});
    run(self, program);
    EXPECT_EQ(peek(self, kData + 16), 5U);
    EXPECT_EQ(peek(self, kWriteAcks), 11U);
    EXPECT_EQ(peek(self, kWritesSent), 2U);
    EXPECT_EQ(peek(end, kResults), 100U);
    EXPECT_EQ(peek(worker(3), kResults), 0U);
    EXPECT_EQ(peek(self, kResults), 0U);
    EXPECT_EQ(peek(self, kResults + 16), 100U);
}

TEST_P(Noc, AMulticastOnNoc1NamesItsCornersTheOtherWayRound) {
    number(self, 1);
    issue(program, {kNocWrite | kBroadcast, {self, kData}, {worker(5), worker(3), kResults}, 4, 0, 1});
    run(self, program);
    for (u32 n = 0; n < 8; ++n) EXPECT_EQ(peek(worker(n), kResults), n >= 3 && n <= 5 ? 100U : 0U) << n;
}

TEST_P(Noc, ReadsL1AndDram) {
    number(other, 4);
    poke(kDram, 0x4000'0000, 55);
    issue(program, {kNocRead, {other, kData}, {self, kData}, 16});
    issue(program, {kNocRead, {kDram, 0x4000'0000}, {self, kData + 64}, 4});
    program.wait_until(kReadResponses, 2);
    program.copy(kResults, kData + 12);
    program.copy(kResults + 4, kData + 64);
    run(self, program);
    EXPECT_EQ(peek(self, kResults), 103U);
    EXPECT_EQ(peek(self, kResults + 4), 55U);
}

TEST_P(Noc, AReadOfDramSeesTheTilesOwnWrite) {
    number(self, 1);
    issue(program, {kNocWrite | kAcknowledged, {self, kData}, {kDram, 0x1000}, 4});
    program.wait_until(kWriteAcks, 1);
    program.store(kData, 0);
    issue(program, {kNocRead, {kDram, 0x1000}, {self, kData + 64}, 4});
    program.wait_until(kReadResponses, 1);
    program.copy(kResults, kData + 64);
    run(self, program);
    EXPECT_EQ(peek(self, kResults), 100U);
}

TEST_P(Noc, AtomicsReturnTheOldValue) {
    struct Case {
        const char* what;
        u32 operation, operand, old, wanted;
    };
    constexpr Case kCases[] = {{"increment", kIncrement, 5, 100, 105},
                               {"increment of four bits", 1 << 12 | 3 << 2, 3, 0xAE, 0xA1},
                               {"compare and swap", 4 << 12 | 9 << 6 | 2 << 2, 0, 2, 9},
                               {"failing compare and swap", 4 << 12 | 9 << 6 | 2 << 2, 0, 3, 3},
                               {"masked swap", 3 << 12 | 0b10 << 2, 0xAAAA'BBBB, 0x1111'2222, 0xAAAA'2222},
                               {"swap", 7 << 12, 8, 1, 8}};
    for (u32 at = 0; const Case& atomic : kCases) {
        poke(other, kData + at, atomic.old);
        issue(
            program,
            {kNocAtomic | kAcknowledged, {other, kData + at}, {self, kResults + at}, atomic.operation, atomic.operand});
        at += 16;
    }
    run(self, program);
    for (u32 at = 0; const Case& atomic : kCases) {
        EXPECT_EQ(peek(other, kData + at), atomic.wanted) << atomic.what;
        EXPECT_EQ(peek(self, kResults + at), atomic.old) << atomic.what;
        at += 16;
    }
    EXPECT_EQ(peek(self, kAtomicResponses), std::size(kCases));
}

TEST_P(Noc, InlineAndMaskedWritesTouchOnlyEnabledBytes) {
    poke(self, kData, 0x4433'2211);
    poke(self, kData + 4, 0x8877'6655);
    for (const u32 at : {0, 4, 64, 68}) poke(other, kResults + at, ~0U);
    issue(program, {kNocWrite | kByteEnables, {self, kData}, {other, kResults}, 0b0010'1001});
    issue(program, {kNocWrite | kInline, {other, kResults + 68}, {self, 0}, 0xF0, 0x1234'5678});
    run(self, program);
    EXPECT_EQ(peek(other, kResults), 0x44FF'FF11U);
    EXPECT_EQ(peek(other, kResults + 4), 0xFFFF'66FFU);
    EXPECT_EQ(peek(other, kResults + 64), ~0U);
    EXPECT_EQ(peek(other, kResults + 68), 0x1234'5678U);
}

TEST_P(Noc, AddingToAStreamsCounterWakesItsReader) {
    const u32 stream = kStreams + 5 * 0x1000, size = stream + 4 * (is_blackhole ? 10 : 4);
    const u32 space = stream + 4 * (is_blackhole ? 297 : 64), update = stream + 4 * (is_blackhole ? 270 : 34);
    Program reader;
    reader.store(size, 10);
    reader.wait_until(space, 7);
    reader.store(kResults, 1);
    run(other, reader);
    EXPECT_EQ(peek(other, kResults), 0U);
    issue(program, {kNocWrite | kInline, {other, update}, {self, 0}, 0xF, u32(-3) << 6});
    run(self, program);
    EXPECT_EQ(peek(other, kResults), 1U);
}

TEST_P(Noc, APacketThatGoesWrongIsBlamedOnItsSender) {
    Program sender(kResetPc[kNcrisc]);
    const u32 pc = issue(sender, {kNocWrite, {self, kData}, {other, 0x20'0000}, 4});
    const Fault fault = fault_from(sender);
    EXPECT_EQ(fault.kind, FaultKind::kL1OutOfBounds);
    EXPECT_TRUE(fault.core == self);
    EXPECT_EQ(fault.processor, "NCRISC");
    EXPECT_EQ(fault.pc, pc);
    EXPECT_EQ(fault.address, 0x20'0000U);
}

TEST_P(Noc, AWritePastADramBankFaults) {
    const u64 end = machine.spec().dram_bank_bytes;
    const u32 pc = issue(program, {kNocWrite, {self, kData}, {kDram, end - 32}, 64});
    const Fault fault = fault_from(program);
    EXPECT_EQ(fault.address, end - 32);
    EXPECT_EQ(fault.pc, pc);
}

TEST_P(Noc, BadRequestsFault) {
    const NocRequest requests[] = {{kNocWrite, {self, kData}, {{40, 40}, kData}, 4},
                                   {kNocWrite, {self, kData}, {other, kData}, 0},
                                   {kNocRead | kBroadcast, {self, other, kData}, {self, kData}, 4},
                                   {kNocAtomic, {kDram, 0}, {self, kData}, kIncrement}};
    for (const NocRequest& request : requests) {
        CardRig card(floorplan.card().name);
        Program sender;
        const u32 pc = issue(sender, request);
        const Fault fault = fault_of([&] { card.run(self, sender); });
        const bool is_misaimed = &request == requests || &request == &requests[3];
        EXPECT_EQ(fault.kind, is_misaimed ? FaultKind::kBadNocTarget : FaultKind::kBadNocRequest);
        EXPECT_EQ(fault.pc, pc);
    }
}

}  // namespace
}  // namespace ttcpu::test
