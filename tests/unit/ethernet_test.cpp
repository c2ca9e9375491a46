// Links, what the base firmware shows and does, and the cost of tiles that only poll.
#include "support/card_rig.h"
#include "support/checks.h"

namespace ttcpu::test {
namespace {

constexpr u32 kQueue = 0xFFB9'0000, kSendToL1 = 2, kSendToRegister = 4;
constexpr u32 kCode = 0x9040;  // where Wormhole's base firmware calls

/// Three chips in a line; on Wormhole only the first faces the host. Chip 0's channel 2 leads to chip 1's channel 5.
CardSpec line_of_three(bool blackhole, bool is_up = true) {
    const auto die = [&](u32 n) {
        if (blackhole) return Die{.board_id = (u64{0x40} << 36) + n, .disabled_ethernet = 288};
        return Die{.board_id = (u64{0x14} << 36) + n, .address = n << 16};
    };
    return {.name = "line",
            .chip = blackhole ? &kBlackhole : &kWormhole,
            .dies = {die(0), die(1), die(2)},
            .pci_devices = blackhole ? 3U : 1U,
            .links = {{{0, 2}, {1, 5}, is_up}, {{1, 0}, {2, 1}, true}}};
}

struct LineRig {
    explicit LineRig(bool blackhole, bool is_up = true)
        : is_blackhole(blackhole),
          machine({.card = line_of_three(blackhole, is_up),
                   .threads = 1,
                   .simd = choose_simd_path(""),
                   .compiles_riscv = true},
                  host) {}

    u32 peek(TileId tile, u64 address) {
        u32 word = 0;
        machine.peek(machine.topology().core(tile), address, &word, sizeof word, chip_of(tile));
        return word;
    }
    void poke(TileId tile, u64 address, std::vector<u32> words) {
        machine.poke(machine.topology().core(tile), address, words.data(), 4 * u32(words.size()), chip_of(tile));
    }

    /// As TT-Metal starts its firmware on a linked tile.
    void start(TileId tile, const Program& code) {
        poke(tile, kCode, code.words);
        if (!is_blackhole) return poke(tile, 0x9004, {1});
        poke(tile, 0xFFB1'4008, {kCode});
        poke(tile, kSoftReset, {peek(tile, kSoftReset) & ~(1U << 12)});
    }
    void settle() {
        for (u32 calls = 0; !machine.clock(); ++calls)
            if (calls == 20) throw std::logic_error("The card never becomes quiet.");
    }

    static void send(Program& code, u32 from, u32 to, u32 bytes) {
        code.store(kQueue + 0x14, from);
        code.store(kQueue + 0x18, bytes);
        code.store(kQueue + 0x1C, to);
        code.store(kQueue + 4, kSendToL1);
    }

    const bool is_blackhole;
    FakeHost host;
    Machine machine;
    const TileId near = machine.topology().tile_at({0, 2}), far = machine.topology().tile_at({1, 5});
    Program program{kCode};
};

struct Links : OnBothChips, LineRig {
    Links() : LineRig(GetParam()) {}
};
TTCPU_ON_BOTH_CHIPS(Links);

TEST_P(Links, CarryWritesToL1AndToRegisters) {
    poke(near, kData, {1, 2, 3, 4, 5, 6, 7, 8, 9});
    send(program, kData, kResults, 32);
    program.store(kQueue + 0x1C, kStreams + 0x3000);
    program.store(kQueue + 0x44, 77);
    program.store(kQueue + 4, kSendToRegister);
    program.halt();
    start(near, program);
    settle();
    for (u32 n = 0; n < 8; ++n) EXPECT_EQ(peek(far, kResults + 4 * n), n + 1);
    EXPECT_EQ(peek(far, kResults + 32), 0U);
    EXPECT_EQ(peek(far, kStreams + 0x3000), 77U);
    EXPECT_EQ(peek(near, kResults), 0U);
}

TEST_P(Links, RefuseMisalignedWrites) {
    send(program, kData, kResults + 8, 16);
    start(near, program);
    EXPECT_EQ(fault_of([&] { settle(); }).kind, FaultKind::kMisalignedAccess);
}

TEST_P(Links, BlameTheSendingChipForAWildWrite) {
    send(program, kData, 0x10'0000, 16);
    program.halt();
    start(far, program);
    const Fault fault = fault_of([&] { settle(); });
    EXPECT_EQ(fault.kind, FaultKind::kWildAddress);
    EXPECT_EQ(fault.chip, 1U);
}

TEST_P(Links, ShowTheirPeersOnlyWhileUp) {
    const u32 status = is_blackhole ? 0x7'CC04 : 0x1104;
    EXPECT_EQ(peek(near, status), 1U);
    EXPECT_EQ(peek(near, kSoftReset) & 1 << 11, 0U);
    if (is_blackhole) {
        EXPECT_EQ(peek(near, 0x7'CFE0) >> 16, 5U << 8 | 6);  // its channel, and its number with the disabled tile
    } else {
        EXPECT_EQ(peek(near, 0x1FF0), 5U);
        EXPECT_EQ(peek(near, 0x1124), 1U << 16);
    }
    LineRig down(is_blackhole, false);
    for (const TileId end : {near, far}) EXPECT_EQ(down.peek(end, status), is_blackhole ? 2U : 3U);
}

/// Polls as a router does: in a counted loop, with a heartbeat. It copies the word once that is set.
Program router(u32 origin, u32 polled) {
    Program code(origin);
    const u32 head = code.here();
    code.repeat(a0, 32, [&] { code.load(a1, polled); });
    code.addi(a2, a2, 1);
    code.store_register(kResults + 4, a2);
    code.beq(a1, zero, head);
    code.store_register(kResults, a1);
    code.halt();
    return code;
}

TEST_P(Links, IdleRoutersCostLittleAndWakeForWork) {
    const TileId worker = tile_id(2, 7);
    start(far, router(kCode, kData));
    poke(worker, 0, router(0, kStreams).words);
    poke(worker, kSoftReset, {peek(worker, kSoftReset) & ~(1U << 11)});
    settle();
    const u64 before = machine.counters().riscv_instructions;
    const u32 beats = peek(far, kResults + 4), workers_beats = peek(worker, kResults + 4);
    for (u32 call = 0; call < 100; ++call) ASSERT_TRUE(machine.clock());
    EXPECT_LT(machine.counters().riscv_instructions - before, 100U * 2000);
    EXPECT_GT(peek(far, kResults + 4), beats);
    EXPECT_GT(peek(worker, kResults + 4), workers_beats);

    poke(near, kData, {42});
    send(program, kData, kData, 16);
    program.halt();
    start(near, program);
    poke(worker, kStreams, {43});
    EXPECT_TRUE(machine.clock());
    EXPECT_EQ(peek(far, kResults), 42U);
    EXPECT_EQ(peek(worker, kResults), 43U);
}

TEST_P(Links, AGreetingIsRepeatedCheaplyUntilItIsAnswered) {
    poke(near, kData, {5});
    const u32 head = program.here();
    send(program, kData, kResults, 16);
    program.jump(head);
    start(near, program);
    settle();
    poke(far, kResults, {0});
    settle();
    EXPECT_EQ(peek(far, kResults), 5U);
}

TEST(PollingAfar, LetsTheCardRestAndSeesTheChange) {
    CardRig card("p150");
    const Coordinate poller = card.worker(1), polled = card.worker(2), writer = card.worker(3);
    Program poll, write;
    const u32 head = poll.here();
    card.issue(poll, {kNocRead, {polled, kData}, {poller, kData}, 4});
    poll.addi(a0, a0, 1);
    const u32 barrier = poll.load(a1, kReadResponses);
    poll.bne(a0, a1, barrier);
    poll.load(a1, kData);
    poll.beq(a1, zero, head);
    poll.store_register(kResults, a1);
    card.run(poller, poll);
    EXPECT_LT(card.machine.counters().rounds, 100U);

    card.poke(writer, kData, 9);
    write.repeat(a0, 5'000'000, [] {});
    card.issue(write, {kNocWrite, {writer, kData}, {polled, kData}, 4});
    card.run(writer, write);
    EXPECT_EQ(card.peek(poller, kResults), 9U);
}

TEST(BaseFirmware, AnswersBlackholesMailboxes) {
    LineRig rig(true);
    rig.program.store(0x7'D010, 0xCA11'000F);
    rig.program.wait_until(0x7'D010, 0xD0E5'000F);
    rig.program.store(kResults, 1);
    rig.program.halt();
    rig.start(rig.near, rig.program);
    rig.settle();
    EXPECT_EQ(rig.peek(rig.near, kResults), 1U);
}

TEST(BaseFirmware, CallsWormholesCodeAgainAndLoadsItsInstructionRam) {
    constexpr u32 kRam = 0xFFC0'0000, kReturn = 0x8067;
    LineRig rig(false);
    rig.program.store(0xFFB9'4098, kData / 16);
    rig.program.li(a0, kRam);
    rig.program.jalr(a0);
    for (const u32 value : {11, 12}) {
        Program in_ram(kRam);
        in_ram.store(kResults, value);
        in_ram.store(0x9004, 0);
        in_ram.emit(kReturn);
        rig.poke(rig.near, kData, in_ram.words);
        rig.start(rig.near, rig.program);
        rig.settle();
        EXPECT_EQ(rig.peek(rig.near, kResults), value);
    }
}

/// The host's side of the queues in WormholeB0/EthernetTile/BaselineDataMovementService.md.
struct RemoteRig : LineRig {
    static constexpr u32 kWrite = 1, kRead = 4, kReadData = 8, kInHost = 0x10, kBlock = 0x40, kBroadcast = 0x80;
    static constexpr u32 kSubmissions = 0x1'1080, kCompletions = 0x1'1200;

    RemoteRig() : LineRig(false) {}

    void submit(u32 flags, TileId tile, u32 data) {
        const u32 index = peek(near, kSubmissions + 0x20), place = packed(machine.topology().core(tile));
        poke(near, kSubmissions + 0x40 + 32 * (index % 4),
             {kData, place << 4 | chip_of(tile) << 16, data, flags, 0, 0, 0, 0});
        poke(near, kSubmissions + 0x20, {(index + 1) % 8});
    }

    const TileId last = tile_id(2, 3);
};

TEST(RemoteAccess, WritesAndReadsTwoChipsAway) {
    RemoteRig rig;
    for (u32 n = 0; n < 10; ++n) {
        rig.submit(rig.kWrite, rig.last, 100 + n);
        EXPECT_EQ(rig.peek(rig.last, kData), 100 + n);
    }
    EXPECT_EQ(rig.peek(tile_id(1, 3), kData), 0U);
    EXPECT_EQ(rig.peek(rig.near, rig.kSubmissions + 4), 10U);
    rig.poke(rig.last, kData + 4, {55});
    rig.submit(rig.kRead | rig.kBlock, rig.last, 8);
    EXPECT_EQ(rig.peek(rig.near, rig.kCompletions + 0x4C), rig.kReadData | rig.kBlock);
    EXPECT_EQ(rig.peek(rig.near, 0x1'2004), 55U);
}

TEST(RemoteAccess, AReadWaitsForRoomForItsAnswer) {
    RemoteRig rig;
    for (u32 n = 0; n < 5; ++n) rig.submit(rig.kRead, rig.last, 0);
    EXPECT_EQ(rig.peek(rig.near, rig.kCompletions + 0x20), 4U);
    rig.poke(rig.near, rig.kCompletions + 0x30, {1});
    EXPECT_EQ(rig.peek(rig.near, rig.kCompletions + 0x20), 5U);
}

TEST(RemoteAccess, ReportsAChipThatItCannotReach) {
    RemoteRig rig;
    rig.submit(rig.kRead, tile_id(2, 0), 0);
    rig.poke(rig.near, rig.kSubmissions + 0x60, {kData, 9 << 16, 0, rig.kRead, 0});
    rig.poke(rig.near, rig.kSubmissions + 0x20, {2});
    EXPECT_EQ(rig.peek(rig.near, rig.kCompletions + 0x4C), rig.kReadData);
    EXPECT_EQ(rig.peek(rig.near, rig.kCompletions + 0x6C), rig.kReadData | 1U << 31);
    EXPECT_EQ(rig.peek(rig.near, rig.kSubmissions + 16), 1U);
}

TEST(RemoteAccess, BroadcastsToTheChipsAndTilesNotLeftOut) {
    RemoteRig rig;
    const std::array<u32, 9> region{0, 1U << 31, 0, 0, 0xFFF, u32(FakeHost::kBase), u32(FakeHost::kBase >> 32)};
    rig.machine.write((u64{4} << 30) + (512 << 20) + 0x1200, region.data(), sizeof region);
    const u32 rows = 1 << 0 | 1 << 6 | 1 << 2, columns = 1 << 0 | 1 << 5;
    rig.host.words = {~1U, ~0U, ~0U, ~(1U << 0 | 1U << 16), columns << 16 | 0x8000 | rows, 0, 0, 0, 66};
    rig.submit(rig.kWrite | rig.kBlock | rig.kInHost | rig.kBroadcast, 0, 36);
    for (const u32 chip : {0, 1, 2}) {
        EXPECT_EQ(rig.peek(tile_id(chip, 0), kData), chip == 1 ? 0U : 66U);
        EXPECT_EQ(rig.peek(tile_id(chip, 8), kData), 0U);  // in the second row
    }
    EXPECT_EQ(rig.peek(rig.near, kData), 0U);
}

TEST(Wirings, ChipsAreFoundOnTheirBuses) {
    FakeHost host;
    const CardSpec card{.chip = &kBlackhole,
                        .dies = {{.board_id = 1, .disabled_ethernet = 288, .bus = 1},
                                 {.board_id = 2, .disabled_ethernet = 288, .bus = 65}},
                        .pci_devices = 2};
    const Machine machine({.card = card, .threads = 1, .simd = choose_simd_path("")}, host);
    EXPECT_EQ(machine.read_configuration(0, 0), ~0U);
    EXPECT_EQ(machine.read_configuration(0, 65 << 5), 0xB140'1E52U);
    EXPECT_NE(machine.read_configuration(0x14, 65 << 5), machine.read_configuration(0x14, 1 << 5));
}

}  // namespace
}  // namespace ttcpu::test
