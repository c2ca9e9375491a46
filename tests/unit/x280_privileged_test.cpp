// What of the X280's privileged architecture qemu cannot show. tests/x280 holds the rest against it.
#include <chrono>
#include <map>
#include <thread>

#include "l2cpu/tile_group.h"
#include "support/card_test.h"

namespace ttcpu::test {
namespace {

/// Hart 0 is given pieces of code, and rests in a wfi after each, or in its handler's.
class X280Privileged : public testing::Test, public CardRig {
protected:
    using Cause = x280::Cause;
    using Leaf = x280::Leaf;
    using Mode = x280::Mode;

    static constexpr Coordinate kTile{8, 3}, kArc{8, 0};
    static constexpr u32 kLim = 0x0800'0000, kHandler = kLim, kCode = kLim + 0x1000, kRoot = kLim + 0x1'0000;
    static constexpr u64 kFrame = 0x4000'4000'0000, kPage = 0x40'5000, kPageBytes = x280::kPageBytes;
    static constexpr u8 kAnyUse = 0xCF;  // valid, with all rights, accessed and dirty
    static constexpr u32 kEcall = 0x73, kWfi = 0x1050'0073, kMnret = 0x7020'0073, kNop = 0x13;
    static constexpr u32 kSatp = 0x180, kMip = 0x344, kMcountinhibit = 0x320, kMcycle = 0xB00, kMinstret = 0xB02;
    static constexpr u32 kSie = 0x104, kPmpcfg = 0x3A0, kPmpaddr = 0x3B0;
    static constexpr u32 kPasses = 20'000;  // so that a loop is compiled

    X280Privileged() : CardRig("p150") {
        poke(kTile, kHandler, kWfi);
        for (u32 n = 0; n < x280::kHarts; ++n) poke(kTile, 0x2001'0000 + 8 * n, kHandler);
        poke(kArc, 0x8003'0014, 1 << 4);
        settle();
        hart().mtvec = kHandler;
        write_csr(kPmpaddr + 7, ~u64{0});
        write_csr(kPmpcfg, u64{0x1F} << 56);
    }

    l2cpu::TileGroup& group() { return *machine.l2cpus(0); }
    x280::Core& core() { return group().tile(0).core(0); }
    x280::Hart& hart() { return core().hart; }
    void poke64(u64 address, u64 value) { machine.poke(kTile, address, &value, sizeof value); }

    /// Each piece gets a place of its own, so that no fence.i is needed.
    u32 place(Program code) {
        code.emit(kEcall);
        const u32 start = next_code_;
        machine.poke(kTile, start, code.words.data(), 4 * u32(code.words.size()));
        next_code_ += 64 * (u32(code.words.size()) / 16 + 1);
        return start;
    }
    /// It drops no shortcut, so that only the hart's own instructions do.
    void start_at(u64 pc, Mode mode, u64 status = 0) {
        hart().pc = pc;
        hart().mode = mode;
        hart().mstatus = status;
        hart().activity = x280::Activity::kRunning;
        core().mmu.follow_mode();
        core().window.is_stale = true;
        group().tile(0).recheck_polls();
    }
    Cause run_at(u64 pc, Mode mode, u64 status = 0) {
        start_at(pc, mode, status);
        settle();
        return Cause(hart().mcause);
    }
    void execute(std::initializer_list<u32> words) {
        Program code;
        code.words = words;
        EXPECT_EQ(run_at(place(code), Mode::kMachine), Cause::kEnvironmentCall);
    }

    static constexpr u32 csrr(u32 rd, u32 number) { return number << 20 | rd << 7 | 0x2073; }
    static constexpr u32 csrw(u32 number, u32 rs) { return number << 20 | rs << 15 | 0x1073; }
    void write_csr(u32 number, u64 value) {
        hart().x[a1] = value;
        execute({csrw(number, a1)});
    }
    u64 read_csr(u32 number) {
        execute({csrr(a0, number)});
        return hart().x[a0];
    }

    // Sv57.
    void enter_space(u16 asid) { write_csr(kSatp, u64{10} << 60 | u64{asid} << 44 | kRoot / kPageBytes); }
    static constexpr u64 span(u32 level) { return kPageBytes << 9 * level; }
    u64 entry_of(u64 address, u32 level) {
        u64 table = kRoot;
        for (u32 at = 4;; --at) {
            const u64 entry = table + 8 * (address / span(at) % 512);
            if (at == level) return entry;
            table = tables_.try_emplace(entry, kRoot + kPageBytes * (tables_.size() + 1)).first->second;
            poke64(entry, table >> 2 | Leaf::kValid);
        }
    }
    void map(u64 address, u64 frame, u8 flags = kAnyUse, u32 level = 0) {
        poke64(entry_of(address, level), frame / span(level) * span(level) >> 2 | flags);
    }
    void unmap(u64 address, u32 level = 0) { map(address, 0, 0, level); }
    void fence(std::optional<u64> address, std::optional<u64> asid) {
        hart().x[a1] = address.value_or(0);
        hart().x[a2] = asid.value_or(0);
        execute({0x1200'0073U | (address ? a1 << 15 : 0) | (asid ? a2 << 20 : 0)});
    }

    /// Many times over, by MPRV, so that no fetch uses the TLB.
    Cause access(u64 address, bool stores, Mode mode = Mode::kSupervisor, u64 status = 0) {
        u32& start = loops_[stores];
        if (start == 0) {
            Program code;
            code.repeat(a3, kPasses, [&] { stores ? code.sw(a0, a1) : code.lw(a0, a1); });
            start = place(code);
        }
        hart().x[a1] = address;
        return run_at(start, Mode::kMachine, x280::with_previous_mode(status | x280::kMprv, mode));
    }
    bool loads(u64 address, Mode mode = Mode::kSupervisor, u64 status = 0) {
        return access(address, false, mode, status) == Cause::kEnvironmentCall;
    }
    bool stores(u64 address) { return access(address, true) == Cause::kEnvironmentCall; }

    /// The TLB is left with the only translation.
    void make_stale(u64 address, u8 flags = kAnyUse) {
        map(address, kFrame, flags);
        EXPECT_TRUE(loads(address));
        unmap(address);
    }

    /// The hart sleeps until its timer, whose interrupt it does not take.
    void sleep_for(u64 ticks) {
        poke64(0x0200'4000, group().now() / l2cpu::TileGroup::kPicosecondsPerTick + ticks);
        hart().mie = x280::kTimerInterrupt;
        hart().mcause = 0;
        Program code;
        code.emit(kWfi);
        code.emit(csrw(0x304, zero));  // mie
        start_at(place(code), Mode::kMachine);
    }

private:
    u32 next_code_ = kCode;
    std::array<u32, 2> loops_{};
    std::map<u64, u64> tables_;  // by the entry that points to each
};

TEST_F(X280Privileged, TheTlbKeepsAnEntryUntilAFenceNamesIt) {
    struct Row {
        std::optional<u64> address, asid;
        bool drops, drops_global;
    };
    constexpr u16 kAsid = 0x8005;
    enter_space(kAsid);
    for (const auto& [address, asid, drops, drops_global] : std::initializer_list<Row>{
             {{}, {}, true, true},
             {kPage + 0xFF8, {}, true, true},
             {kPage + kPageBytes, {}, false, false},
             {kPage + x280::Mmu::kEntries * kPageBytes, {}, false, false},
             {{}, kAsid, true, false},
             {{}, 0x1'0000 + kAsid, true, false},
             {{}, 5, false, false},
             {{}, 0, false, false},
             {0, {}, false, false},
             {kPage, kAsid, true, false},
             {kPage, 5, false, false},
             {kPage + kPageBytes, kAsid, false, false},
         })
        for (const bool is_global : {false, true}) {
            SCOPED_TRACE(testing::PrintToString(std::tuple(address, asid, is_global)));
            fence({}, {});
            make_stale(kPage, is_global ? kAnyUse | Leaf::kGlobal : kAnyUse);
            fence(address, asid);
            const bool is_kept = !(is_global ? drops_global : drops);
            EXPECT_EQ(loads(kPage), is_kept);
            EXPECT_EQ(stores(kPage), is_kept);
        }
}

TEST_F(X280Privileged, AFenceOfAnyPartOfASuperpageDropsAllOfIt) {
    enter_space(1);
    for (u32 level = 1; level <= 4; ++level) {
        SCOPED_TRACE(level);
        const u64 start = 2 * span(level), part = start + kFrame % span(level), other = part + 7 * kPageBytes;
        map(start, kFrame, kAnyUse, level);
        EXPECT_TRUE(loads(part) && loads(other));
        unmap(start, level);
        fence(start + span(level), {});
        fence(start - 1, {});
        EXPECT_TRUE(loads(part) && loads(other));
        fence(start + span(level) - 1, {});
        EXPECT_FALSE(loads(part));
        EXPECT_FALSE(loads(other));
        fence({}, {});
    }
}

TEST_F(X280Privileged, AnotherAddressSpaceSeesOnlyGlobalEntries) {
    constexpr u64 kGlobalPage = kPage + kPageBytes;
    enter_space(1);
    make_stale(kPage);
    make_stale(kGlobalPage, kAnyUse | Leaf::kGlobal);
    enter_space(2);
    EXPECT_FALSE(loads(kPage));
    EXPECT_TRUE(loads(kGlobalPage));
    enter_space(1);
    EXPECT_TRUE(loads(kPage));
}

TEST_F(X280Privileged, AFenceBringsInTheNewFrameAndRights) {
    poke(kTile, kFrame, 1);
    poke(kTile, kFrame + kPageBytes, 2);
    enter_space(1);
    map(kPage, kFrame, kAnyUse & ~Leaf::kDirty);
    EXPECT_TRUE(loads(kPage));
    map(kPage, kFrame + kPageBytes);
    EXPECT_TRUE(loads(kPage));
    EXPECT_EQ(hart().x[a0], 1);
    EXPECT_EQ(access(kPage, true), Cause::kStorePageFault);
    fence(kPage, {});
    EXPECT_TRUE(loads(kPage));
    EXPECT_EQ(hart().x[a0], 2);
    EXPECT_TRUE(stores(kPage));
}

TEST_F(X280Privileged, NoModesShortcutOutlivesAnEntryThatAnotherPagePushesOut) {
    constexpr u64 kRival = kPage + x280::Mmu::kEntries * kPageBytes;
    enter_space(1);
    make_stale(kPage);
    EXPECT_TRUE(loads(kPage, Mode::kSupervisor, x280::kSum));
    map(kRival, kFrame, kAnyUse | Leaf::kUser);
    EXPECT_TRUE(loads(kRival, Mode::kUser));
    unmap(kRival);
    EXPECT_FALSE(loads(kPage));
    EXPECT_FALSE(loads(kPage, Mode::kSupervisor, x280::kSum));
    map(kPage, kFrame);
    EXPECT_TRUE(loads(kPage));
    EXPECT_FALSE(loads(kRival, Mode::kUser));
}

TEST_F(X280Privileged, SumMxrAndThePmpNeedNoFence) {
    constexpr u64 kCodePage = kPage + kPageBytes;
    enter_space(1);
    map(kPage, kFrame, kAnyUse | Leaf::kUser);
    map(kCodePage, kFrame, kAnyUse & ~(Leaf::kReadable | Leaf::kWritable));
    for (const auto& [page, permit] : {std::pair{kPage, x280::kSum}, {kCodePage, x280::kMxr}}) {
        hart().x[a1] = page;
        hart().x[a2] = permit;
        Program code;
        code.repeat(a3, kPasses, [&] { code.lw(a0, a1); });
        code.emit(0x300 << 20 | a2 << 15 | 0x3073);  // csrc mstatus, a2
        const u32 last = code.lw(a0, a1), start = place(code);
        const u64 status = x280::with_previous_mode(x280::kMprv | permit, Mode::kSupervisor);
        EXPECT_EQ(run_at(start, Mode::kMachine, status), Cause::kLoadPageFault);
        EXPECT_EQ(hart().mepc, start + last);
    }
    EXPECT_TRUE(loads(kPage, Mode::kUser));
    write_csr(kPmpaddr, kFrame / 4);
    write_csr(kPmpcfg, read_csr(kPmpcfg) | 0x18);
    EXPECT_EQ(access(kPage, false, Mode::kUser), Cause::kLoadFault);
}

TEST_F(X280Privileged, CodeComesFromItsNewFrameRightAfterAFence) {
    const auto code_that_adds = [](i32 amount) {
        Program code;
        code.repeat(a3, kPasses, [&] { code.addi(a0, a0, 1); });
        code.emit(0x1200'0073 | a1 << 15);  // sfence.vma a1
        code.addi(a2, zero, amount);
        code.emit(kEcall);
        return code.words;
    };
    for (const i32 n : {0, 1}) {
        const auto words = code_that_adds(n);
        machine.poke(kTile, kFrame + n * kPageBytes, words.data(), 4 * u32(words.size()));
    }
    enter_space(1);
    map(kPage, kFrame);
    hart().x[a1] = 0;
    EXPECT_EQ(run_at(kPage, Mode::kSupervisor), Cause::kSupervisorCall);
    map(kPage, kFrame + kPageBytes);
    for (const u64 fenced : {u64{0}, kPage}) {
        hart().x[a1] = fenced;
        EXPECT_EQ(run_at(kPage, Mode::kSupervisor), Cause::kSupervisorCall);
        EXPECT_EQ(hart().x[a2], fenced == kPage ? 1 : 0);
    }
}

TEST_F(X280Privileged, WhatLeadsToNoMemoryIsAnAccessFault) {
    constexpr u64 kNothing = 0x180'0000;
    enter_space(1);
    for (const u64 frame : {kNothing, u64{1} << x280::kPhysicalBits | kFrame}) {
        map(kPage, frame);
        fence({}, {});
        EXPECT_EQ(run_at(kPage, Mode::kSupervisor), Cause::kFetchFault);
        EXPECT_EQ(hart().mtval, kPage);
        Program atomic;
        atomic.emit(a1 << 15 | 0x202F);  // amoadd.w
        hart().x[a1] = kPage;
        const u64 status = x280::with_previous_mode(x280::kMprv, Mode::kSupervisor);
        EXPECT_EQ(run_at(place(atomic), Mode::kMachine, status), Cause::kStoreFault);
    }
    poke64(entry_of(kPage, 1), kNothing >> 2 | Leaf::kValid);
    fence({}, {});
    EXPECT_EQ(access(kPage, false), Cause::kLoadFault);
    EXPECT_EQ(access(kPage, true), Cause::kStoreFault);
    EXPECT_EQ(hart().mtval, kPage);
}

TEST_F(X280Privileged, RegistersKeepOnlyLegalValues) {
    write_csr(kPmpaddr, ~u64{0});
    EXPECT_EQ(read_csr(kPmpaddr), 0x1FFF'FFFF'FC00);  // 47 bits, and a grain of 4 KiB
    write_csr(kPmpcfg, 0x76);                         // four bytes, writable but not readable, and reserved bits
    EXPECT_EQ(read_csr(kPmpcfg), 0x1C);
    write_csr(kPmpaddr, 0);
    EXPECT_EQ(read_csr(kPmpaddr), 0x1FF);
    write_csr(0x302, ~u64{0});
    EXPECT_EQ(read_csr(0x302), 0xB3FF);  // machine mode's ecall cannot be delegated
    write_csr(0x105, 0x1002);
    EXPECT_EQ(read_csr(0x105), 0x1000);
    hart().x[a1] = 2 << 11;
    execute({csrw(0x300, a1), csrr(a0, 0x300)});
    EXPECT_EQ(x280::previous_mode(hart().x[a0]), Mode::kUser);
}

TEST_F(X280Privileged, MretToALowerModeClearsMprv) {
    Program code;
    code.emit(0x3020'0073);
    const u32 start = place(code);
    for (const Mode mode : {Mode::kUser, Mode::kSupervisor, Mode::kMachine}) {
        hart().mepc = start + 4;
        run_at(start, Mode::kMachine, x280::with_previous_mode(x280::kMprv, mode));
        EXPECT_EQ(hart().mstatus & (x280::kMprv | x280::kMpp),
                  x280::with_previous_mode(mode == Mode::kMachine ? x280::kMprv : 0, mode));
    }
}

TEST_F(X280Privileged, EachContextOfThePlicHasItsOwnWire) {
    constexpr u32 kPlic = 0x0C00'0000, kSource = 10, kSignals = 0x2001'0404;
    poke(kTile, kPlic + 4 * kSource, 2);
    for (u32 context = 0; context < 2 * x280::kHarts; ++context) {
        SCOPED_TRACE(context);
        const u32 enables = kPlic + 0x2000 + 0x80 * context, threshold = kPlic + 0x20'0000 + 0x1000 * context;
        const auto expect_wire = [&](bool is_high) {
            const u64 wire = context % 2 == 0 ? x280::kExternalInterrupt : x280::kSupervisorExternalInterrupt;
            for (u32 n = 0; n < x280::kHarts; ++n)
                EXPECT_EQ(core().bus.interrupts(n), is_high && n == context / 2 ? wire : 0);
        };
        poke(kTile, kSignals, 1 << (kSource - 5));
        expect_wire(false);
        poke(kTile, enables, 1 << kSource);
        poke(kTile, threshold, 2);
        expect_wire(false);
        poke(kTile, threshold, 1);
        expect_wire(true);
        EXPECT_EQ(peek(kTile, threshold + 4), kSource);
        expect_wire(false);
        poke(kTile, threshold + 4, kSource);  // the signal is still high
        expect_wire(true);
        EXPECT_EQ(peek(kTile, threshold + 4), kSource);
        poke(kTile, kSignals, 0);
        poke(kTile, threshold + 4, kSource);
        expect_wire(false);
        poke(kTile, enables, 0);
    }
}

TEST_F(X280Privileged, AClaimIgnoresTheThresholdAndACompletionNeedsTheEnable) {
    constexpr u32 kPlic = 0x0C00'0000, kSource = 5, kEnables = kPlic + 0x2000, kClaim = kPlic + 0x20'0004;
    poke(kTile, kPlic + 4 * kSource, 1);
    poke(kTile, kClaim - 4, 7);
    poke(kTile, kEnables, 1 << kSource | 1);
    EXPECT_EQ(peek(kTile, kEnables), 1 << kSource);
    poke(kTile, 0x2001'0404, 1);
    EXPECT_EQ(peek(kTile, kClaim), kSource);
    poke(kTile, kEnables, 0);
    poke(kTile, kClaim, kSource);
    poke(kTile, kEnables, 1 << kSource);
    EXPECT_EQ(peek(kTile, kClaim), 0);
    poke(kTile, kClaim, kSource);
    EXPECT_EQ(peek(kTile, kClaim), kSource);
}

TEST_F(X280Privileged, ThePlicWakesASupervisorButDoesNotSetTheBitOfSoftware) {
    constexpr u32 kPlic = 0x0C00'0000, kSource = 5;
    poke(kTile, kPlic + 4 * kSource, 1);
    poke(kTile, kPlic + 0x2080, 1 << kSource);
    hart().mie = hart().mideleg = x280::kSupervisorExternalInterrupt;
    Program handler;
    handler.emit(csrw(kSie, zero));
    hart().stvec = place(handler);
    Program code;
    code.emit(kWfi);
    const u32 start = place(code);
    run_at(start, Mode::kSupervisor, x280::kSie);
    EXPECT_EQ(hart().scause, 0);
    poke(kTile, 0x2001'0404, 1);
    settle();
    EXPECT_EQ(hart().scause, x280::kTopBit | 9);
    EXPECT_EQ(hart().sepc, start + 4);

    execute({kMip << 20 | 2 << 15 | a0 << 7 | 0x6073});  // csrrsi a0, mip, 2
    EXPECT_EQ(hart().x[a0], x280::kSupervisorExternalInterrupt);
    EXPECT_EQ(peek(kTile, kPlic + 0x20'1004), kSource);
    EXPECT_EQ(read_csr(kMip), 2);
}

// A write takes effect after its instruction, which so is counted if it stops the counter, and not if it starts it.
TEST_F(X280Privileged, McountinhibitHoldsEachCounter) {
    hart().x[a1] = x280::kInstretCounter;
    execute({csrw(kMinstret, zero), kNop, csrw(kMcountinhibit, a1), kNop, csrr(a0, kMinstret)});
    EXPECT_EQ(hart().x[a0], 2);
    const u64 cycles = read_csr(kMcycle);
    EXPECT_EQ(read_csr(kMinstret), 2);
    EXPECT_GT(read_csr(kMcycle), cycles);
    execute({csrw(kMcountinhibit, zero), kNop, csrr(a0, kMinstret)});
    EXPECT_EQ(hart().x[a0], 3);
    EXPECT_EQ(read_csr(kMinstret), 5);  // with the handler's wfi, and without the ecall

    write_csr(kMcountinhibit, ~u64{0});
    EXPECT_EQ(read_csr(kMcountinhibit), x280::kCycleCounter | x280::kInstretCounter);
    write_csr(kMcycle, 1000);
    write_csr(kMinstret, 2000);
    EXPECT_TRUE(loads(kFrame));
    EXPECT_EQ(read_csr(kMcycle), 1000);
    EXPECT_EQ(read_csr(kMinstret), 2000);
    execute({csrw(kMcountinhibit, zero), kNop, kNop, kNop});
    EXPECT_NEAR(read_csr(kMcycle), 1010, 9);
}

TEST_F(X280Privileged, AnRnmiTakesAUserAndMnretGivesItBack) {
    constexpr u32 kTriggers = 0x2001'0414, kMnstatus = 0x353;
    Program user;
    user.bne(a0, zero, user.here());
    const u64 start = kPage + place(user) % kPageBytes;
    Program handler;
    handler.emit(csrr(a0, kMnstatus));  // zero for a user, which ends the loop
    handler.store(kTriggers, 0);        // by its physical address
    handler.emit(kMnret);
    poke(kTile, kTriggers + 4, place(handler));
    enter_space(1);
    map(kPage, kCode, kAnyUse | Leaf::kUser);
    hart().x[a0] = 1;
    run_at(start, Mode::kUser);
    EXPECT_EQ(hart().mode, Mode::kUser);
    poke(kTile, kTriggers, 1);
    settle();
    EXPECT_EQ(hart().mnepc, start);
    EXPECT_EQ(hart().mncause, x280::kTopBit | 2);
    EXPECT_EQ(Cause(hart().mcause), Cause::kUserCall);
    EXPECT_EQ(hart().mepc, start + 4);
    EXPECT_EQ(hart().mnstatus & x280::kNmie, x280::kNmie);

    Program forbidden;
    forbidden.emit(kMnret);
    EXPECT_EQ(run_at(kPage + place(forbidden) % kPageBytes, Mode::kUser), Cause::kIllegalInstruction);
}

TEST_F(X280Privileged, ASnapshotHoldsTheTlbAndReplaysAlike) {
    constexpr u64 kData = kPage + kPageBytes, kLater = kPage + 2 * kPageBytes;
    constexpr u32 kLongRun = 3'000'000;
    poke(kTile, kFrame, 3);
    enter_space(1);
    make_stale(kData);
    Program code;
    code.repeat(a3, kLongRun, [&] {
        code.lw(t0, a1);
        code.add(a0, a0, t0);
    });
    const u64 start = kPage + place(code) % kPageBytes;
    map(kPage, kCode);
    hart().x[a0] = 0;
    start_at(start, Mode::kSupervisor);
    ASSERT_FALSE(machine.clock());
    ASSERT_EQ(hart().mode, Mode::kSupervisor);
    const Snapshot midway = machine.save();
    settle();
    const x280::Hart first = hart();
    EXPECT_EQ(first.x[a0], 3 * kLongRun);

    fence({}, {});
    make_stale(kLater);
    machine.restore(midway);
    settle();
    EXPECT_TRUE(hart() == first);
    EXPECT_EQ(hart().retired, first.retired);
    EXPECT_FALSE(loads(kLater));
}

// Both bounds come from the host's own clock, so no delay of the host can break them.
TEST_F(X280Privileged, PacedIdleTimePassesAsTheHostsDoes) {
    using Clock = std::chrono::steady_clock;
    using Picoseconds = std::chrono::duration<u64, std::pico>;
    constexpr u64 kTicksPerSecond = 50'000'000, kHour = 3600;
    constexpr std::chrono::milliseconds kSleep{2};
    constexpr std::chrono::microseconds kWork{10};  // of the hart's few instructions
    const auto idle = [&] {
        const u64 before = group().now();
        for (int n = 0; n < 20; ++n) machine.clock();
        std::this_thread::sleep_for(kSleep);
        machine.clock();
        return Picoseconds(group().now() - before);
    };

    const Clock::time_point start = Clock::now();
    group().pace(0, true);
    sleep_for(kHour * kTicksPerSecond);
    const Picoseconds passed = idle();
    EXPECT_GE(passed, kSleep);
    EXPECT_LE(passed, Clock::now() - start + kWork);
    EXPECT_NEAR(group().idle_seconds().value_or(0), kHour / 2.0 + 1, kHour / 2.0);

    sleep_for(kTicksPerSecond / 1000);
    idle();
    settle();
    EXPECT_EQ(Cause(hart().mcause), Cause::kEnvironmentCall);
    EXPECT_EQ(group().idle_seconds(), std::nullopt);

    group().pace(0, false);
    sleep_for(kHour * kTicksPerSecond);
    EXPECT_GT(idle(), 50 * kSleep);
}

}  // namespace
}  // namespace ttcpu::test
