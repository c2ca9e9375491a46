// Links between two ranks' machines, and how ranks agree that they are deadlocked.
#include "support/card_rig.h"
#include "support/checks.h"
#include "tools/hang/rank_standstills.h"

namespace ttcpu::test {
namespace {

/// One chip each. Rank 0's channel 2 leads to rank 1's channel 5.
struct RankRig {
    static CardSpec card_of(u32 rank, bool has_link) {
        const auto die = [](u32 n) {
            return Die{.board_id = (u64{0x40} << 36) + n, .disabled_ethernet = 288, .number = u16(n), .rank = n};
        };
        CardSpec card{.name = "half", .chip = &kBlackhole, .dies = {die(rank)}, .far_dies = {die(1 - rank)}};
        if (has_link) card.links = {{{u8(rank), 2}, {u8(1 - rank), 5}, true}};
        return card;
    }

    explicit RankRig(u32 rank, bool has_link = true)
        : machine({.card = card_of(rank, has_link), .simd = choose_simd_path("")}, host),
          core(machine.topology().core(machine.topology().tile_at({0, u8(rank == 0 ? 2 : 5)}))) {}

    u32 peek(u64 address) {
        u32 word = 0;
        machine.peek(core, address, &word, sizeof word);
        return word;
    }
    void poke(u64 address, std::vector<u32> words) { machine.poke(core, address, words.data(), 4 * u32(words.size())); }

    /// The batch that its router's write of four words makes.
    std::vector<u8> write_to_peer(u32 address) {
        constexpr u32 kTransmitQueue = 0xFFB9'0000, kStart = 0x9040;
        Program code{kStart};
        code.store(kTransmitQueue + 0x14, kData);
        code.store(kTransmitQueue + 0x18, 16);
        code.store(kTransmitQueue + 0x1C, address);
        code.store(kTransmitQueue + 4, 2);
        code.halt();
        poke(kData, {1, 2, 3, 4});
        poke(kStart, code.words);
        poke(0xFFB1'4008, {kStart});
        poke(kSoftReset, {peek(kSoftReset) & ~(1U << 12)});
        machine.clock();
        return machine.take_far_writes().at(1);
    }

    FakeHost host;
    Machine machine;
    Coordinate core;
};

TEST(FarLinks, CarryAWriteToTheOtherRanksTile) {
    RankRig sender(0), receiver(1);
    receiver.machine.receive_far_writes(sender.write_to_peer(kResults));
    for (u32 n = 0; n < 4; ++n) EXPECT_EQ(receiver.peek(kResults + 4 * n), n + 1);
    EXPECT_EQ(sender.peek(kResults), 0U);
}

TEST(FarLinks, ShowEachEndTheOthersIdentity) {
    constexpr u32 kOwn = 0x7'CFC0, kPeer = 0x7'CFE0;
    RankRig first(0), second(1);
    for (u32 at = 0; at < 28; at += 4) EXPECT_EQ(first.peek(kPeer + at), second.peek(kOwn + at)) << at;
    EXPECT_NE(first.peek(kOwn + 24), second.peek(kOwn + 24));
}

TEST(FarLinks, RefuseAWildWriteAndALinkThatOneEndLacks) {
    RankRig receiver(1), unplugged(1, false);
    const std::vector<u8> batch = RankRig(0).write_to_peer(0x10'0000);
    EXPECT_EQ(fault_of([&] { receiver.machine.receive_far_writes(batch); }).kind, FaultKind::kWildAddress);
    EXPECT_EQ(fault_of([&] { unplugged.machine.receive_far_writes(batch); }).kind, FaultKind::kBadSetting);
}

struct ThreeRanks : testing::Test {
    /// The rank stands still, and the others hear of it.
    std::optional<RankStandstills::Deadlock> stand(u32 rank, u64 stretch) {
        auto deadlock = ranks[rank].stand_still(stretch, waits[rank]);
        if (const auto news = ranks[rank].take_news())
            for (u32 other = 0; other < 3; ++other)
                if (other != rank) ranks[other].hear(rank, *news);
        return deadlock;
    }

    std::optional<RankStandstills::Deadlock> all_stand() {
        for (u32 turn = 0; turn < 6; ++turn) stand(turn % 3, 1);
        return stand(0, 1);
    }

    std::array<RankStandstills, 3> ranks{{{0, 3}, {1, 3}, {2, 3}}};
    std::array<RankWait, 3> waits{{{.processors = 2, .operation = "recv", .awaited = {1}},
                                   {.processors = 1, .operation = "recv", .awaited = {2}},
                                   {.in_mpi = "MPI_Finalize"}}};
};

TEST_F(ThreeRanks, ListEachAfterItsCause) {
    const auto deadlock = all_stand();
    ASSERT_TRUE(deadlock);
    EXPECT_EQ(deadlock->order, (std::vector<u32>{1, 0}));
    EXPECT_EQ(deadlock->chain,
              "\n  rank 2: no kernel runs, and its program has ended."
              "\n  rank 1: 1 processor waits for rank 2 in recv, and its host waits for its card."
              "\n  rank 0: 2 processors wait for rank 1 in recv, and its host waits for its card.");
}

TEST_F(ThreeRanks, DoNotCountOneThatStoodStillOnlyEarlier) {
    stand(2, 1);
    for (u32 turn = 0; turn < 10; ++turn) EXPECT_FALSE(stand(turn % 2, 1));
}

TEST_F(ThreeRanks, DoNotCountOneThatAnotherMayHaveReleasedSince) {
    for (u32 rank = 0; rank < 3; ++rank) stand(rank, 1);
    for (u32 turn = 0; turn < 10; ++turn) EXPECT_FALSE(stand(turn % 2, turn % 2 == 0 ? 2 : 1)) << turn;
    EXPECT_TRUE(stand(2, 1));
}

TEST_F(ThreeRanks, AreNotDeadlockedInOneBarrierButInDifferentCalls) {
    waits.fill({.in_mpi = "MPI_Barrier"});
    EXPECT_FALSE(all_stand());
    waits[1].in_mpi = "MPI_Recv";
    EXPECT_TRUE(all_stand());
}

TEST_F(ThreeRanks, AreDeadlockedInBarriersThatLast) {
    waits.fill({.in_mpi = "MPI_Barrier", .is_overdue = true});
    EXPECT_TRUE(all_stand());
}

}  // namespace
}  // namespace ttcpu::test
