// The timing model's parts, against the figures in the manual. bench/calibrate compares the whole with real cards.
#include <map>
#include <numeric>

#include "support/cards.h"
#include "support/hart_rig.h"
#include "support/random.h"
#include "support/tensix_test.h"
#include "tools/timing/network.h"
#include "tools/timing/poll_pass.h"
#include "tools/timing/tensix_clock.h"

namespace ttcpu::test {
namespace {

using timing::Event;
using timing::Pipeline;

struct TimedHart : testing::Test {
    /// The cycles of the program's second run, when its code is cached and its jumps are known.
    u64 warm_cycles() {
        program.halt();
        u64 before = 0;
        for (u32 pass = 0; pass < 2; ++pass) {
            before = pipeline.time;
            rig.start(program);
            pipeline.run_locally(rig.core, {.until = ~u64{0} / 2, .retired = ~u64{0}});
        }
        return pipeline.time - before;
    }

    HartRig rig{false};
    Program program;
    Pipeline pipeline{kBlackhole.costs.hart, 0};
};

TEST_F(TimedHart, TheUseOfALoadFromL1WaitsForIt) {
    program.lw(a0, zero, 0x400);
    program.add(a1, a0, a0);
    EXPECT_EQ(warm_cycles(), 8U + 1);
}

TEST_F(TimedHart, OtherInstructionsHideALoad) {
    program.lw(a0, zero, 0x400);
    for (u32 n = 0; n < 7; ++n) program.addi(a2, a2, 1);
    program.add(a1, a0, a0);
    EXPECT_EQ(warm_cycles(), 9U);
}

TEST_F(TimedHart, ALoopIsMispredictedAsItStartsAndEnds) {
    program.repeat(a0, 100, [] {});
    EXPECT_EQ(warm_cycles(), 2U + 200 + 2 * 4);
}

TEST_F(TimedHart, CodeLargerThanTheCacheIsFetchedAgain) {
    for (u32 n = 0; n < 1023; ++n) program.addi(a2, a2, 1);
    EXPECT_EQ(warm_cycles(), 1023U + 256 * 2);
}

TEST(TimedPolls, TheQuickPassAgreesWithTheIdleProbe) {
    constexpr u32 kData = 0x400, kTrials = 300;
    Random random(1);
    u32 idle = 0;
    for (u32 trial = 0; trial < kTrials; ++trial) {
        Program program;
        const u32 loads = 1 + random.below(3), stored = random.below(2), awaited = random.below(4);
        for (u32 n = 0; n < loads; ++n) program.lw(a0 + n, zero, kData + 4 * random.below(3));
        if (random.below(2) == 0) program.add(a0, a0, a0 + loads - 1);
        if (random.below(8) == 0) program.sw(a0, zero, kData + 16);
        program.bne(a0, a3, 0);
        program.halt();
        const u32 passes_before = random.below(2);
        HartRig quick(false), probed(false);
        for (HartRig* const rig : {&quick, &probed}) {
            rig->write(kData, &stored, 4);
            rig->start(program);
            rig->hart.x[a3] = awaited;
            for (u32 n = 0; n < passes_before * (program.words.size() - 1); ++n) rig->core.step({});
        }
        const auto registers = quick.hart.x;
        const u64 retired = quick.hart.retired;
        Pipeline pipeline(kBlackhole.costs.hart, 0);
        riscv::WatchList seen{}, wanted{};
        if (timing::repeats_unchanged(quick.core, pipeline, seen)) {
            ++idle;
            ASSERT_EQ(probe_for_idleness(probed.core, 100, wanted), riscv::Verdict::kIdle) << trial;
            ASSERT_TRUE(std::ranges::equal(seen.all(), wanted.all())) << trial;
            ASSERT_EQ(quick.hart.retired, probed.hart.retired) << trial;
        } else {
            ASSERT_EQ(quick.hart.retired, retired) << trial;
        }
        ASSERT_EQ(quick.hart.x, registers) << trial;
        ASSERT_EQ(pipeline.time, 0U) << trial;
    }
    EXPECT_GT(idle, kTrials / 4);
    EXPECT_LT(idle, kTrials);
}

struct TimedTensix : TensixTest {
    /// Until the last result is in Dst.
    u64 cycles_of_products(u32 count, u32 blocks_of_dst) {
        for (u32 file = 0; file < 2; ++file) give_src(file, [](u32 /*row*/, u32 /*column*/) { return 1.0F; });
        timing::TensixClock clock(tensix, costs());
        for (u32 n = 0; n < count; ++n) {
            const u32 word = op(MVMUL, 8 * (n % blocks_of_dst));
            clock.push(1, 0);
            push(word, 1);
            clock.on_instruction(1, word);
        }
        EXPECT_EQ(clock.work.flops, count * 2 * 8 * 16 * 16);
        return clock.finished_at(1);
    }

    /// Until the thread could issue another.
    u64 cycles_of(std::initializer_list<u32> words) {
        timing::TensixClock clock(tensix, costs());
        for (const u32 word : words) issue(clock, 1, word);
        return clock.gate_time(1, op(SFPNOP)) - kPushedAt;
    }

    static void issue(timing::TensixClock& clock, u32 thread, u32 word, u32 bytes = 0) {
        clock.push(thread, kPushedAt);
        clock.on_transfer(u8(Format::kBf16));
        clock.on_access(bytes);
        clock.on_instruction(thread, word);
    }

    static const timing::TensixCosts& costs() { return (is_blackhole() ? kBlackhole : kWormhole).costs.tensix; }

    static constexpr u64 kPushedAt = 100;
};
TTCPU_ON_BOTH_CHIPS(TimedTensix);

TEST_P(TimedTensix, TheMatrixUnitStartsAProductInEachCycle) { EXPECT_EQ(cycles_of_products(40, 5), 39U + 5); }
TEST_P(TimedTensix, ProductsThatAddToOneBlockOfDstWaitForEachOther) { EXPECT_EQ(cycles_of_products(40, 1), 40U * 5); }

TEST_P(TimedTensix, AThreadIssuesOneInstructionInACycle) {
    EXPECT_EQ(cycles_of({sfp(SFPMOV, 0, 1, 2, 0), sfp(SFPABS, 0, 2, 3, 0), op(INCRWC), setc16(0, 0)}), 4U);
}

TEST_P(TimedTensix, OnlyBlackholeStallsForAProductAndOnlyWhereItSeesTheRead) {
    constexpr u32 kProduct = sfp3(SFPMAD, 0, 1, 2, 3), kIndirectVd = 8;
    const u64 stalled = is_blackhole() ? 3 : 2;
    EXPECT_EQ(cycles_of({kProduct, sfp(SFPMOV, 0, 3, 4, 0)}), stalled);
    EXPECT_EQ(cycles_of({kProduct, sfp_transfer(SFPSTORE, 3, 0, 0)}), stalled);
    EXPECT_EQ(cycles_of({kProduct, sfp_wide(SFPADDI, 0, 3, 0)}), stalled);
    EXPECT_EQ(cycles_of({kProduct | kIndirectVd, sfp(SFPMOV, 0, 5, 4, 0)}), stalled);
    EXPECT_EQ(cycles_of({kProduct, sfp(SFPMOV, 0, 4, 3, 0)}), 2U);
    EXPECT_EQ(cycles_of({kProduct, sfp(SFPIADD, 0, 4, 3, 0)}), 2U);
    EXPECT_EQ(cycles_of({kProduct, op(INCRWC), sfp(SFPMOV, 0, 3, 4, 0)}), 3U);
}

TEST_P(TimedTensix, OnlyANopFollowsASwapOrALaneShiftAtOnce) {
    for (const u32 word : {sfp(SFPSWAP, 0, 1, 2, 1), sfp(SFPSHFT2, 0, 1, 2, 3)}) {
        EXPECT_EQ(cycles_of({word, op(SFPNOP)}), 2U);
        EXPECT_EQ(cycles_of({word, sfp(SFPMOV, 0, 4, 5, 0)}), 3U);
    }
}

TEST_P(TimedTensix, UnpackersShareTheirPortsAndMeetThePackersInAQuarterOfTheBanks) {
    constexpr u32 kBytes = 8192, kSecondUnpacker = 1 << 23;
    const auto unpacking = [&](bool of_both, bool beside_packers) {
        timing::TensixClock clock(tensix, costs());
        if (beside_packers) issue(clock, 2, op(PACR, 0xF00), 8 * kBytes);
        issue(clock, 0, op(UNPACR), kBytes);
        if (of_both) issue(clock, 0, op(UNPACR, kSecondUnpacker), kBytes);
        return double(clock.work.unpack);
    };
    const double alone = kBytes / (is_blackhole() ? 128.0 : 64.0);
    EXPECT_NEAR(unpacking(false, false), alone, 2);
    EXPECT_NEAR(unpacking(true, false), 2 * alone, 4);
    EXPECT_NEAR(unpacking(false, true), 1.25 * alone, 3);
}

struct TimedDram : testing::Test {
    static constexpr u32 kPage = 2400, kPageCycles = 100, kRow = 2048;

    const timing::DramCosts& costs = kWormhole.costs.dram;
    timing::DramChannel channel{costs};
};

TEST_F(TimedDram, ARequestWaitsForARefresh) {
    const u64 refresh_ends = 5 * u64{costs.refresh_interval};
    EXPECT_EQ(channel.read(refresh_ends - costs.refresh - 200, 0, kPage).last, refresh_ends - costs.refresh - 100);
    EXPECT_EQ(channel.read(refresh_ends - 10, 0, kPage).first, refresh_ends);
    channel.restart(2 * refresh_ends - 20);
    EXPECT_EQ(channel.read(2 * refresh_ends - 10, 0, kPage).first, 2 * refresh_ends - 10);
}

TEST_F(TimedDram, ABankClosesItsRowBeforeItOpensAnother) {
    constexpr u64 kOfTheSameBank = 17 * kRow;
    EXPECT_EQ(channel.read(100, 0, 24).first, 100U);
    EXPECT_EQ(channel.read(200, 64, 24).first, 200U);
    EXPECT_EQ(channel.read(300, kRow, 24).first, 300U);
    EXPECT_EQ(channel.read(400, kOfTheSameBank, 24).first, 400 + costs.close_row);
    EXPECT_EQ(channel.read(401, 0, 24).first, 400 + costs.close_row + costs.row_interval);
}

TEST_F(TimedDram, TheBusTurnsRarelyAndWritesDoNotWaitForAllReads) {
    for (u32 n = 0; n < 10; ++n) channel.read(0, 0, kPage);
    EXPECT_EQ(channel.write(0, 64, kPage), costs.write_share * kPageCycles);
    // It starts out writing, and of its three turns the last costs nothing.
    EXPECT_EQ(channel.read(0, 0, kPage).last, 12 * kPageCycles + 2 * costs.turn);
    EXPECT_EQ(channel.busy(), 12 * kPageCycles + 2 * costs.turn);
}

struct TimedNoc : testing::Test {
    static constexpr u32 kPacket = 8192, kReservesPath = 1 << 8, kLinked = 1 << 6;

    [[nodiscard]] Node at(u8 x, u8 y) const {
        return *std::ranges::find(topology.floorplan(0).hart_tiles(), Coordinate{x, y}, &Node::place);
    }
    static Node bank(u8 index) { return {NodeKind::kDram, index, kWormhole.dram[index][0]}; }

    void send(Node from, noc::PacketKind kind, Node to, u32 bytes, u32 noc = 0) {
        network.send(from.index, {.time = began, .tally = {kind, u8(noc), 0, true, bytes, 1}, .to = to});
    }

    /// Until the last answer or acknowledgement of what was sent since the last call.
    u64 cycles() {
        network.run_until(timing::kNever);
        network.restart_dram(0, network.last_arrival() + 1000);
        return network.last_arrival() - std::exchange(began, network.last_arrival() + 1000);
    }

    void broadcast(Coordinate from, Coordinate end, u32 bytes, u32 control) {
        network.send(at(from.x, from.y).index, {.time = began,
                                                .tally = {noc::PacketKind::kWrite, 0, 0, true, bytes, 3},
                                                .rectangle = packed(from) << 12 | packed(end),
                                                .is_broadcast = true,
                                                .control = control});
    }

    Topology topology{card_named("n150", 0)};
    u64 began = 0;
    std::map<TileId, u64> left;  // the cycles until each sender's last write had left it
    timing::Network network{topology, [this](TileId tile, u64 time, const Event& event) {
                                if (event.kind == Event::Kind::kLeft) left[tile] = time - began;
                            }};
};

TEST_F(TimedNoc, AnAnswerGoesOnRoundTheTorusAtNineCyclesAHop) {
    send(at(1, 1), noc::PacketKind::kRead, at(2, 1), 32);
    const u64 along_a_row = cycles();
    send(at(1, 1), noc::PacketKind::kRead, at(7, 1), 32);
    EXPECT_EQ(cycles(), along_a_row);
    send(at(1, 1), noc::PacketKind::kRead, at(2, 2), 32);
    EXPECT_EQ(cycles(), along_a_row + u64{9} * kWormhole.height);
}

TEST_F(TimedNoc, PacketsTakeTurnsOnlyOnALinkThatTheyShare) {
    const auto with_second_from = [&](Node from, Node to, u32 noc) {
        send(at(1, 1), noc::PacketKind::kWrite, at(4, 1), kPacket);
        send(from, noc::PacketKind::kWrite, to, kPacket, noc);
        return double(cycles());
    };
    const double apart = with_second_from(at(2, 2), at(3, 2), 0);
    EXPECT_EQ(with_second_from(at(2, 1), at(3, 1), 1), apart);
    EXPECT_NEAR(with_second_from(at(2, 1), at(3, 1), 0) - apart, kPacket / 32.0, 10);
}

TEST_F(TimedNoc, ADramChannelGivesWhatTheManualMeasured) {
    constexpr u32 kReads = 1000;
    for (u32 n = 0; n < kReads; ++n) send(at(1 + n % 4, 1 + n % 4), noc::PacketKind::kRead, bank(0), kPacket);
    EXPECT_NEAR(double(kReads * kPacket) / double(cycles()), 22.3, 0.1);
    EXPECT_EQ(network.traffic(0).dram[0].bytes, kReads * kPacket);
}

TEST_F(TimedNoc, ADramTileTakesShortWritesAtTheNocsRateAndLongOnesAtItsOwn) {
    const auto bytes_in_a_cycle = [&](u32 writes) {
        for (u32 n = 0; n < writes; ++n) send(at(1, 1), noc::PacketKind::kWrite, bank(0), kPacket);
        cycles();
        return double(writes * kPacket) / double(left[at(1, 1).index]);
    };
    EXPECT_GT(bytes_in_a_cycle(2), 31);
    EXPECT_NEAR(bytes_in_a_cycle(1000), 22, 0.4);
}

// The manual gives a virtual channel 512 bytes in each router.
TEST_F(TimedNoc, ABlockedPacketLeavesItsSenderIfTheRoutersCanHoldIt) {
    const auto leaves_after = [&](u32 bytes) {
        send(at(4, 1), noc::PacketKind::kWrite, at(6, 1), kPacket);
        send(at(1, 1), noc::PacketKind::kWrite, at(6, 1), bytes);
        cycles();
        return left[at(1, 1).index];
    };
    EXPECT_LT(leaves_after(2 * 480), 40U);
    EXPECT_GT(leaves_after(5 * 512), kPacket / 32);
}

TEST_F(TimedNoc, ABroadcastReservesItsPathUnlessTheLastOneKeptIt) {
    const auto with = [&](u32 control) {
        broadcast({1, 1}, {4, 1}, 32, control);
        return cycles();
    };
    const u64 plain = with(0);
    EXPECT_EQ(with(kReservesPath | kLinked), plain + u64{2} * 9 * 3);
    EXPECT_EQ(with(kReservesPath), plain);
}

TEST_F(TimedNoc, ABroadcastTriesAgainWhileAnotherHoldsItsPath) {
    const auto with_second_in_row = [&](u8 row) {
        broadcast({1, 1}, {4, 1}, kPacket, kReservesPath);
        broadcast({2, row}, {4, row}, kPacket, kReservesPath);
        cycles();
        return left[at(2, row).index];
    };
    const u64 apart = with_second_in_row(2), first = left[at(1, 1).index], colliding = with_second_in_row(1);
    EXPECT_GT(colliding, first + apart);
    EXPECT_LT(colliding, 2 * first + apart);
}

/// Events lie mostly a little ahead of the last one taken, but also behind it and far ahead.
template <class Queue>
void expect_sorted_by_time_and_arrival() {
    Random random(1);
    const auto queue = std::make_unique<Queue>();
    std::multimap<u64, u32> wanted;
    u64 now = 100'000;
    for (u32 item = 0; item < 20'000;) {
        for (u32 count = random.below(40); count != 0; --count, ++item) {
            const u64 time =
                now + random.below(random.among({4, 4, 300, 3584, 6000})) - random.among({0, 0, 0, 200, 700});
            queue->add(time, item);
            wanted.emplace(time, item);
        }
        for (u32 count = random.below(42); count != 0 && !wanted.empty(); --count, wanted.erase(wanted.begin())) {
            now = std::max(now, wanted.begin()->first);
            ASSERT_EQ(queue->next_time(), wanted.begin()->first);
            ASSERT_EQ(queue->take(), wanted.begin()->second);
        }
        ASSERT_EQ(queue->next_time() == timing::kNever, wanted.empty());
    }
}

TEST(TimedEvents, ATilesComeByTimeAndThenByArrival) { expect_sorted_by_time_and_arrival<timing::EventList<u32>>(); }
TEST(TimedEvents, TheNetworksComeByTimeAndThenByArrival) { expect_sorted_by_time_and_arrival<timing::EventWheel>(); }

}  // namespace
}  // namespace ttcpu::test
