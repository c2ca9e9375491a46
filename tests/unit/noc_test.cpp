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

TEST_P(Noc, AMaskedWriteTouchesOnlyEnabledBytes) {
    poke(self, kData, 0x4433'2211);
    poke(self, kData + 4, 0x8877'6655);
    for (const u32 at : {0, 4}) poke(other, kResults + at, ~0U);
    issue(program, {kNocWrite | kByteEnables, {self, kData}, {other, kResults}, 0b0010'1001});
    run(self, program);
    EXPECT_EQ(peek(other, kResults), 0x44FF'FF11U);
    EXPECT_EQ(peek(other, kResults + 4), 0xFFFF'66FFU);
}

TEST_P(Noc, ARegisterIgnoresByteEnables) {
    poke(self, kData, 0x1234);
    issue(program, {kNocWrite | kByteEnables, {self, kData}, {other, kStreams}, 0b10});
    run(self, program);
    EXPECT_EQ(peek(other, kStreams), 0x1234U);
}

TEST_P(Noc, OnlyWormholeWritesInlineToL1) {
    poke(other, kResults, ~0U);
    issue(program, {kNocWrite | kInline, {other, kResults + 4}, {self, 0}, 0xF0, 0x1234'5678});
    if (is_blackhole) {
        EXPECT_EQ(fault_from(program).kind, FaultKind::kBadNocRequest);
        return;
    }
    run(self, program);
    EXPECT_EQ(peek(other, kResults), ~0U);
    EXPECT_EQ(peek(other, kResults + 4), 0x1234'5678U);
}

TEST_P(Noc, OnlyBlackholeHasZaamo) {
    poke(other, kData + 4, 0b1100);
    poke(other, kData + 8, 1);
    issue(program, {kNocAtomic, {other, kData + 4}, {self, 0}, 0xA900 | 1, 0b1010});  // amoxor.w
    issue(program, {kNocAtomic, {other, kData + 8}, {self, 0}, 0xA300 | 2, 7});       // swap
    if (!is_blackhole) {
        EXPECT_EQ(fault_from(program).kind, FaultKind::kBadNocRequest);
        return;
    }
    run(self, program);
    EXPECT_EQ(peek(other, kData + 4), 0b0110U);
    EXPECT_EQ(peek(other, kData + 8), 7U);
}

TEST_P(Noc, AcknowledgementsGoToTheTileInTheTargetAddress) {
    constexpr u32 kOutstanding = kNiu + 0x240;
    const Coordinate third = worker(5);
    Program listener;
    listener.wait_until(kWriteAcks, 5);
    listener.store(kResults, 1);
    run(third, listener);
    number(self, 1);
    const u32 control = kNocWrite | kAcknowledged;
    issue(program, {control, {third, kData}, {other, kResults}, 4});
    issue(program, {control, {third, kData}, {kDram, 0}, 4});
    issue(program, {control, {third, kData}, {self, kResults}, 32});
    issue(program, {control | kBroadcast, {third, kData}, {worker(4), third, kData}, 4});
    run(self, program);
    EXPECT_EQ(peek(other, kResults), 100U) << "the data is still the sender's";
    EXPECT_EQ(peek(third, kResults), 1U);
    EXPECT_EQ(peek(third, kOutstanding), 256U - 5);
    EXPECT_EQ(peek(self, kWriteAcks), 0U);
    EXPECT_EQ(peek(self, kOutstanding), 4U);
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

TEST_P(Noc, ARequestsOwnFieldsDecideWhetherItIsLegal) {
    using enum FaultKind;
    struct Case {
        const char* what;
        NocRequest request;
        std::optional<FaultKind> fault;
    };
    const auto on_blackhole = [&](FaultKind kind) { return is_blackhole ? std::optional(kind) : std::nullopt; };
    const auto on_wormhole = [&](FaultKind kind) { return is_blackhole ? std::nullopt : std::optional(kind); };
    const auto channel = [](u32 number) { return 1 << 7 | number << 13; };
    const auto tagged = [](u32 tag, NocRequest request) {
        request.tag = tag;
        return request;
    };
    const NocAddress here{self, kData}, there{other, kData}, both{self, other, kData}, stream{other, kStreams};
    const NocAddress host_memory{machine.spec().pcie, machine.spec().host_link.host_window};
    const u32 acknowledged = kNocWrite | kAcknowledged, masked = kNocWrite | kByteEnables;
    const Case cases[] = {
        {"no such tile", {kNocWrite, here, {{40, 40}, kData}, 4}, kBadNocTarget},
        {"no length", {kNocWrite, here, there, 0}, kBadNocRequest},
        {"reserved type", {3, here, there, 4}, kBadNocRequest},
        {"multicast read", {kNocRead | kBroadcast, both, here, 4}, kBadNocRequest},
        {"unicast on channel 3", {kNocWrite | channel(3), here, there, 4}, {}},
        {"unicast on channel 4", {kNocWrite | channel(4), here, there, 4}, kBadNocRequest},
        {"multicast on channel 5", {kNocWrite | kBroadcast | channel(5), here, both, 4}, {}},
        {"multicast on channel 1", {kNocWrite | kBroadcast | channel(1), here, both, 4}, kBadNocRequest},
        {"multicast on channel 6", {kNocWrite | kBroadcast | channel(6), here, both, 4}, kBadNocRequest},
        {"equal modulo 16", {kNocWrite, {self, kData + 3}, {other, kData + 19}, 5}, {}},
        {"write off by 4", {kNocWrite, here, {other, kData + 4}, 4}, kMisalignedNoc},
        {"read off by 8", {kNocRead, {other, kData + 8}, here, 4}, kMisalignedNoc},
        {"multicast off by 4", {kNocWrite | kBroadcast, {self, kData + 4}, both, 4}, kMisalignedNoc},
        {"DRAM write off by 16", {kNocWrite, here, {kDram, 16}, 64}, {}},
        {"DRAM write off by 8", {kNocWrite, here, {kDram, 8}, 64}, kMisalignedNoc},
        {"DRAM read off by 16", {kNocRead, {kDram, 16}, here, 64}, kMisalignedNoc},
        {"DRAM read off by 32", {kNocRead, {kDram, 32}, here, 64}, on_blackhole(kMisalignedNoc)},
        {"host read off by 16", {kNocRead, host_memory, {self, kData + 16}, 64}, kMisalignedNoc},
        {"split write", {kNocWrite, {self, kData + 16}, {other, kData + 16}, 20000}, kMisalignedNoc},
        {"from the stack", {kNocWrite, {self, 0xFFB0'0104}, there, 4}, kL1OutOfBounds},
        {"two registers written", {kNocWrite, here, stream, 8}, kBadNocRequest},
        {"register written off by 4", {kNocWrite, {self, kData + 4}, stream, 4}, kMisalignedNoc},
        {"half a register read", {kNocRead, {other, kStreams + 2}, {self, kData + 6}, 2}, {}},
        {"two registers read", {kNocRead, stream, here, 8}, kBadNocRequest},
        {"register read off by 2", {kNocRead, stream, {self, kData + 2}, 2}, kMisalignedNoc},
        {"byte enables off by 16", {masked, here, {other, kData + 16}, 1}, kMisalignedNoc},
        {"inline to DRAM", {kNocWrite | kInline, {kDram, 0}, here, 0xF}, kBadNocTarget},
        {"inline to half a register", {kNocWrite | kInline, {other, kStreams + 2}, here, 0xF}, kMisalignedNoc},
        {"inline multicast to L1", {kNocWrite | kInline | kBroadcast, both, here, 0xF}, on_blackhole(kBadNocRequest)},
        {"atomic on DRAM", {kNocAtomic, {kDram, 0}, here, kIncrement}, kBadNocTarget},
        {"atomic on a register", {kNocAtomic, stream, here, kIncrement}, kBadNocRequest},
        {"answer off by 2", {kNocAtomic | kAcknowledged, there, {self, kData + 2}, kIncrement}, kMisalignedNoc},
        {"answer to a register", {kNocAtomic | kAcknowledged, there, {self, kStreams}, kIncrement}, kBadNocRequest},
        {"unknown atomic", {kNocAtomic, there, here, 5 << 12}, kUnimplemented},
        {"acknowledgement to DRAM", {acknowledged, {kDram, kData}, there, 4}, kBadNocTarget},
        {"host write with an id", tagged(3 << 10, {acknowledged, here, host_memory, 4}), on_wormhole(kBadNocRequest)},
        {"delivery to the overlay", tagged(1 << 6, {kNocWrite, here, there, 16}), kUnimplemented},
        {"header store", tagged(1 << 9, {kNocWrite, here, there, 16}), kUnimplemented},
        {"header store is for posted writes", tagged(1 << 9, {acknowledged, here, there, 16}), {}},
    };
    for (const auto& [what, request, wanted] : cases) {
        SCOPED_TRACE(what);
        CardRig card(floorplan.card().name);
        Program sender;
        const u32 pc = issue(sender, request);
        if (!wanted) {
            EXPECT_NO_THROW(card.run(self, sender));
            continue;
        }
        const Fault fault = fault_of([&] { card.run(self, sender); });
        EXPECT_EQ(fault.kind, *wanted) << fault.what_happened;
        EXPECT_EQ(fault.pc, pc);
    }
}

}  // namespace
}  // namespace ttcpu::test
