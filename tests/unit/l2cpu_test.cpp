// The L2CPU tiles in a whole card. tests/x280 holds their instructions against qemu.
#include "l2cpu/tile_group.h"
#include "support/card_test.h"

namespace ttcpu::test {
namespace {

class L2cpu : public testing::Test, public CardRig {
protected:
    static constexpr Coordinate kTile{8, 3}, kArc{8, 0}, kOwnBank{9, 2};
    static constexpr u32 kLim = 0x0800'0000, kOut = kLim + 0x8000, kFlag = kOut + 0x100, kHandler = kLim + 0x1000;
    static constexpr u32 kBank = 0x3000'0000, kVectors = 0x2001'0000, kRest = 0x2001'0100, kTriggers = 0x2001'0414;
    static constexpr u32 kReset = 0x8003'0014, kFlush = 0x0201'0200, kClock = 0x0200'BFF8, kDeadline = 0x0200'4000;
    static constexpr u32 kWfi = 0x1050'0073, kMnret = 0x7020'0073, kMie = 0x304, kMtvec = 0x305, kMcause = 0x342;
    static constexpr u64 kCached = u64{1} << 46, kWindow = 0x4'3000'0000;

    L2cpu() : CardRig("p150") {}

    void load(Program code) {
        code.emit(kWfi);
        machine.poke(kTile, code.origin, code.words.data(), 4 * u32(code.words.size()));
    }

    /// The first `harts` run the program.
    void boot(u32 harts = 1) {
        load(program);
        poke(kTile, kRest, kWfi);
        for (u32 hart = 0; hart < 4; ++hart) poke(kTile, kVectors + 8 * hart, hart < harts ? kLim : kRest);
        poke(kArc, kReset, 1 << 4);
    }

    /// Into a2. Its low half must be below 2^31.
    void point_at(u64 address) {
        program.li(a2, u32(address >> 32));
        program.emit(32 << 20 | a2 << 15 | a2 << 7 | 0x1013);  // slli
        program.li(t0, u32(address));
        program.add(a2, a2, t0);
    }
    void flush_a2() {
        program.li(t0, kFlush);
        program.emit(a2 << 20 | t0 << 15 | 0x3023);  // sd
    }
    void write_csr(u32 number, u32 value) {
        program.li(t1, value);
        program.emit(number << 20 | t1 << 15 | 0x1073);
    }
    static void read_csr(Program& code, u32 rd, u32 number) { code.emit(number << 20 | rd << 7 | 0x2073); }
    void await(u32 address) { program.beq(a0, zero, program.load(a0, address)); }
    void aim_window(u32 properties) { poke(kTile, 0x2000'0008, properties); }

    /// Four harts take 20,000 tickets each, and store their sums.
    void race_for_tickets() {
        program.li(a2, kFlag);
        program.li(a3, 20'000);
        program.li(t1, 1);
        const u32 loop = program.emit(t1 << 20 | a2 << 15 | a0 << 7 | 0x202F);  // amoadd.w
        program.add(a1, a1, a0);
        program.addi(a3, a3, -1);
        program.bne(a3, zero, loop);
        read_csr(program, a0, 0xF14);
        program.emit(0x10 << 25 | a2 << 20 | a0 << 15 | a2 << 7 | 0x4033);  // sh2add
        program.sw(a1, a2, 4);
        boot(4);
    }
    std::array<u32, 5> tickets() {
        settle();
        std::array<u32, 5> words{};
        machine.peek(kTile, kFlag, words.data(), sizeof words);
        return words;
    }

    Program program{kLim};
};

TEST_F(L2cpu, IsNotBuiltUntilItIsReached) {
    run(worker(0), Program());
    EXPECT_EQ(machine.l2cpus(0), nullptr);
}

TEST_F(L2cpu, LeavesResetOnlyOnce) {
    struct : Listener {
        [[nodiscard]] ProbeSet probes() const override { return {Probe::kX280Reset}; }
        void on_bad_release(l2cpu::Tile& /*tile*/, l2cpu::BadRelease how) override { heard.push_back(how); }
        std::vector<l2cpu::BadRelease> heard;
    } listener;
    machine.attach(listener);
    const auto& complaints = listener.heard;
    program.store(kOut, 1);
    boot();
    settle();
    EXPECT_EQ(peek(kTile, kOut), 1);
    poke(kTile, kOut, 0);
    poke(kArc, kReset, 0);
    poke(kArc, kReset, 1 << 4);
    settle();
    EXPECT_EQ(peek(kTile, kOut), 0);
    EXPECT_EQ(complaints, (std::vector{l2cpu::BadRelease::kTooFast, l2cpu::BadRelease::kSecond}));
}

TEST_F(L2cpu, ItsCacheIsCoherentWithTheNocButNotWithTheDramTile) {
    poke(kOwnBank, 4, 1);
    point_at(kCached | kBank);
    program.li(a1, 7);
    program.sw(a1, a2);
    await(kFlag);
    program.lw(a1, a2, 4);
    program.store_register(kOut, a1);
    flush_a2();
    boot();
    settle();
    EXPECT_EQ(peek(kTile, kCached | kBank), 7);
    EXPECT_EQ(peek(kOwnBank, 0), 0);
    poke(kOwnBank, 4, 2);
    poke(kTile, kFlag, 1);
    settle();
    EXPECT_EQ(peek(kTile, kOut), 1);
    EXPECT_EQ(peek(kOwnBank, 0), 7);
    EXPECT_EQ(peek(kOwnBank, 4), 1);  // the whole line was written back
}

TEST_F(L2cpu, WritesBackALineThatAnotherPushesOut) {
    poke(kTile, kCached | kBank, 7);
    EXPECT_EQ(peek(kOwnBank, 0), 0);
    peek(kTile, (kCached | kBank) + l2cpu::Cache::kWayBytes);  // there is one way after reset
    EXPECT_EQ(peek(kOwnBank, 0), 7);
}

TEST_F(L2cpu, LimShrinksAsWaysAreEnabledAndNeverGrows) {
    poke(kTile, 0x0201'0008, 14);
    poke(kTile, 0x0201'0008, 0);
    EXPECT_EQ(peek(kTile, kLim + 0x1'FFFC), 0);
    EXPECT_EQ(fault_of([&] { peek(kTile, kLim + 0x2'0000); }).kind, FaultKind::kWildAddress);
}

TEST_F(L2cpu, AnswersATensixCoreThroughAWindow) {
    aim_window(packed(worker(1)));
    await(kFlag);
    point_at(kWindow + kData);
    program.addi(a0, a0, 1);
    program.sw(a0, a2);
    boot();
    Program kernel;
    kernel.store(kResults, 41);
    issue(kernel, {.control = kNocWrite, .target = {worker(1), kResults}, .back = {kTile, kFlag}, .length = 4});
    kernel.beq(a0, zero, kernel.load(a0, kData));
    kernel.store_register(kResults, a0);
    run(worker(1), kernel);
    EXPECT_EQ(peek(worker(1), kResults), 42);
}

TEST_F(L2cpu, MulticastsThroughAWindow) {
    aim_window(1 << 24 | packed(worker(1)) << 12 | packed(worker(2)));
    point_at(kWindow + kData);
    program.li(a0, 5);
    program.sw(a0, a2);
    boot();
    settle();
    for (u32 n = 0; n < 4; ++n) EXPECT_EQ(peek(worker(n), kData), n == 1 || n == 2 ? 5 : 0);
}

TEST_F(L2cpu, AWindowOnNothingIsAFaultOfItsHart) {
    aim_window(packed({40, 40}));
    point_at(kWindow);
    program.lw(a0, a2);
    boot();
    const Fault fault = fault_of([&] { settle(); });
    EXPECT_EQ(fault.kind, FaultKind::kBadNocTarget);
    EXPECT_EQ(fault.core, kTile);
    EXPECT_EQ(fault.hart, 0);
}

TEST_F(L2cpu, WindowsThatLeadInACircleAreAFault) {
    aim_window(packed(kTile));
    poke(kTile, 0x2000'0000, u32(kWindow >> 21));
    EXPECT_EQ(fault_of([&] { peek(kTile, kWindow); }).kind, FaultKind::kUndefinedBehaviour);
}

TEST_F(L2cpu, AnRnmiTakesASpinningHartAndGivesItBack) {
    await(kFlag);
    program.store(kOut + 4, 1);
    Program handler(kHandler);
    read_csr(handler, a1, 0x352);
    handler.store_register(kOut, a1);
    handler.store(kTriggers, 0);
    handler.store(kFlag, 1);
    handler.li(t0, kFlag);
    handler.emit(kMnret);
    load(handler);
    poke(kTile, kTriggers + 4, kHandler);
    boot();
    settle();
    poke(kTile, kTriggers, 1);
    settle();
    EXPECT_EQ(peek(kTile, kOut), 2);
    EXPECT_EQ(peek(kTile, kOut + 4), 1);
}

TEST_F(L2cpu, ItsTimerInterruptsOnTime) {
    Program handler(kHandler);
    handler.copy(kOut, kClock);
    read_csr(handler, a0, kMcause);
    handler.store_register(kOut + 4, a0);
    handler.emit(kMie << 20 | 0x1073);
    load(handler);
    program.store(kDeadline, 50'000);
    program.store(kDeadline + 4, 0);
    write_csr(kMtvec, kHandler);
    write_csr(kMie, 1 << 7);
    write_csr(0x300, 1 << 3);
    boot();
    settle();
    EXPECT_NEAR(peek(kTile, kOut), 50'005, 5);
    EXPECT_EQ(peek(kTile, kOut + 4), 7);
}

TEST_F(L2cpu, AMessageRaisesItsInterruptUntilItIsTaken) {
    constexpr u32 kCatcher = 0x2006'0000, kPlic = 0x0C00'0000, kClaim = kPlic + 0x20'0004, kSource = 6;
    program.store(kPlic + 4 * kSource, 1);
    program.store(kPlic + 0x2000, 1 << kSource);
    write_csr(kMie, 1 << 11);
    program.emit(kWfi);
    program.copy(kOut, kClaim);
    program.copy(kOut + 4, kCatcher);
    program.store(kClaim, kSource);
    boot();
    settle();
    EXPECT_EQ(peek(kTile, kOut), 0);
    poke(kTile, kCatcher, 77);
    settle();
    EXPECT_EQ(peek(kTile, kOut), kSource);
    EXPECT_EQ(peek(kTile, kOut + 4), 77);
    EXPECT_EQ(peek(kTile, kPlic + 0x1000), 0);
}

TEST_F(L2cpu, RunsOldCodeUntilFenceI) {
    const u32 start = program.addi(a1, a1, 1);
    program.store_register(kOut, a1);
    await(kFlag);
    program.sw(zero, t0);
    program.addi(a0, a0, -1);
    program.beq(a0, zero, start);
    program.emit(0x100F);
    program.jump(start);
    boot();
    settle();
    poke(kTile, start, program.words[0] + (99 << 20));
    for (const auto& [command, sum] : {std::pair{1, 2}, {2, 102}}) {
        poke(kTile, kFlag, command);
        settle();
        EXPECT_EQ(peek(kTile, kOut), sum);
    }
}

TEST_F(L2cpu, AHartThatPollsCostsNothing) {
    await(kFlag);
    boot();
    settle();
    const x280::Hart& hart = machine.l2cpus(0)->tile(0).core(0).hart;
    const u64 retired = hart.retired;
    for (int n = 0; n < 10; ++n) EXPECT_TRUE(machine.clock());
    EXPECT_EQ(hart.retired, retired);
}

TEST_F(L2cpu, APollIsProvedAgainOnlyIfItsWordChangesOrLeavesTheCache) {
    point_at(kCached | kBank);
    program.beq(a0, zero, program.lw(a0, a2));
    program.store_register(kOut, a0);
    boot();
    settle();
    const x280::Hart& hart = machine.l2cpus(0)->tile(0).core(0).hart;
    const u64 retired = hart.retired, line = kCached | kBank;
    poke(kTile, kFlag, 1);
    settle();
    EXPECT_EQ(hart.retired, retired);

    machine.poke(kTile, kFlush, &line, sizeof line);  // too early: the hart fetches the old value again
    settle();
    poke(kOwnBank, 0, 5);
    poke(kTile, kFlag, 2);
    settle();
    EXPECT_EQ(peek(kTile, kOut), 0);

    const u32 news = 7;
    machine.poke(kTile, line, &news, sizeof news);
    settle();
    EXPECT_EQ(peek(kTile, kOut), 7);
}

TEST_F(L2cpu, ASnapshotReplaysAShuffledRace) {
    struct : Policy {
        [[nodiscard]] std::optional<u64> x280_seed() const override { return seed; }
        u64 seed = 1;
    } policy;
    machine.set_policy(&policy);
    const Snapshot untouched = machine.save();
    race_for_tickets();
    const Snapshot booted = machine.save();
    const auto first = tickets();
    EXPECT_EQ(first[0], 80'000);
    machine.restore(untouched);
    EXPECT_EQ(machine.l2cpus(0), nullptr);
    machine.restore(booted);
    EXPECT_EQ(peek(kTile, kFlag), 0);
    EXPECT_EQ(tickets(), first);

    machine.restore(untouched);
    policy.seed = 2;
    boot(4);
    EXPECT_NE(tickets(), first);
}

TEST_F(L2cpu, ASnapshotHoldsDirtyLines) {
    poke(kTile, kCached | kBank, 7);
    const Snapshot dirty = machine.save();
    poke(kTile, kCached | kBank, 8);
    machine.restore(dirty);
    const u64 line = kCached | kBank;
    machine.poke(kTile, kFlush, &line, sizeof line);
    EXPECT_EQ(peek(kOwnBank, 0), 7);
}

}  // namespace
}  // namespace ttcpu::test
