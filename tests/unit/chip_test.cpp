// A card as its host sees it: the floorplan, PCI Express windows, and the ARC's telemetry.
#include "support/card_test.h"

namespace ttcpu::test {
namespace {

u32 count(const Floorplan& floorplan, NodeKind kind) {
    u32 found = 0;
    for (const Node node : floorplan.hart_tiles()) found += u32(node.kind == kind);
    return found;
}

u32 place_of(const Floorplan& floorplan, Coordinate name, u32 noc = 0) {
    return packed(floorplan.find(noc, packed(name)).place);
}

TEST(Floorplans, CardsHaveTheirProductsTiles) {
    struct Case {
        const char* card;
        std::optional<u32> disabled_lines;
        u32 workers, ethernet;
    };
    constexpr Case kCases[] = {{"p100", {}, 120, 0},
                               {"p150", {}, 120, 12},
                               {"p150", 0, 140, 12},
                               {"p150", 1 << 3, 130, 12},
                               {"n150", {}, 72, 16},
                               {"n150", 0, 80, 16},
                               {"n150", 1 << 1 | 1 << 7, 64, 16}};
    for (const auto& [card, disabled_lines, workers, ethernet] : kCases) {
        const Floorplan floorplan(card_named(card, disabled_lines));
        EXPECT_EQ(count(floorplan, NodeKind::kWorker), workers) << card;
        EXPECT_EQ(count(floorplan, NodeKind::kEthernet), ethernet) << card;
        for (const Node node : floorplan.hart_tiles())
            for (u32 noc = 0; noc < 2; ++noc)
                ASSERT_TRUE(floorplan.find(noc, packed(floorplan.translated(node))) == node);
    }
}

TEST(Floorplans, BlackholeClosesUpDisabledColumns) {
    const Floorplan floorplan(card_named("p150", 1 << 3 | 1 << 12));
    EXPECT_EQ(place_of(floorplan, {2, 5}), packed({2, 5}));
    EXPECT_EQ(place_of(floorplan, {3, 5}), packed({4, 5}));
    EXPECT_EQ(place_of(floorplan, {7, 5}), packed({10, 5}));
    EXPECT_EQ(place_of(floorplan, {14, 5}), packed({16, 5}));
    EXPECT_EQ(place_of(floorplan, {19, 24}), packed({2, 0}));
    EXPECT_EQ(fault_of([&] { place_of(floorplan, {15, 5}); }).kind, FaultKind::kBadNocTarget);
}

TEST(Floorplans, WormholeNumbersItsWorkersFromEighteen) {
    const Floorplan floorplan(card_named("n150", 1 << 2));
    EXPECT_EQ(place_of(floorplan, {18, 18}), packed({1, 1}));
    EXPECT_EQ(place_of(floorplan, {22, 19}), packed({6, 3}));
    EXPECT_EQ(place_of(floorplan, {8, 10}, 1), packed({1, 1}));  // NoC 1 counts from the other corner
    EXPECT_EQ(fault_of([&] { place_of(floorplan, {18, 27}); }).kind, FaultKind::kBadNocTarget);
}

TEST(Floorplans, AP100LacksOneDramBank) {
    for (const auto& [card, banks] : {std::pair{"p100", 7}, std::pair{"p150", 8}}) {
        const Floorplan floorplan(card_named(card));
        u32 found = 0;
        for (int n = 0; n < banks; ++n) {
            const Node node = floorplan.find(0, packed({u8(17 + n / 4), u8(12 + n % 4 * 3)}));
            found |= u32(node.kind == NodeKind::kDram) << node.index;
        }
        EXPECT_EQ(std::popcount(found), banks);
    }
    EXPECT_EQ(fault_of([] { place_of(Floorplan(card_named("p100")), {18, 21}); }).kind, FaultKind::kBadNocTarget);
}

TEST(Settings, AnAbsentSimdPathIsRefused) {
    EXPECT_EQ(fault_of([] { choose_simd_path("mmx"); }).kind, FaultKind::kBadSetting);
}

struct HostLink : CardTest {
    u64 bar(u32 number) {
        return u64{machine.read_configuration(0x14 + 4 * number)} << 32 |
               (machine.read_configuration(0x10 + 4 * number) & ~15U);
    }
    /// Aims the second window of BAR 0, and returns the host's address for `place`.
    u64 window(NocAddress place, bool broadcasts = false) {
        const u32 window_bits = is_blackhole ? 21 : 20, page_bits = is_blackhole ? 43 : 16,
                  bytes = is_blackhole ? 12 : 8;
        const u64 rest = place.coordinates | u64(broadcasts) << (is_blackhole ? 26 : 25);
        const std::array<u64, 2> setting{place.address >> window_bits | rest << page_bits, rest >> (64 - page_bits)};
        machine.write(bar(0) + 0x1FC0'0000 + bytes, setting.data(), bytes);
        return bar(0) + (1U << window_bits) + field(u32(place.address), 0, window_bits);
    }
    u32 read(u64 address) {
        u32 word = 0;
        machine.read(address, &word, 4);
        return word;
    }
    void write(u64 address, u32 word) { machine.write(address, &word, 4); }

    u32 arc(u32 address) { return peek(machine.spec().arc, (is_blackhole ? 0 : 0x8'0000'0000) + address); }
    /// Walks the table as UMD does.
    u32 telemetry(u32 tag) {
        const u32 table = arc(is_blackhole ? 0x8003'0434 : 0x8003'01D0),
                  values = arc(is_blackhole ? 0x8003'0430 : 0x8003'01D4);
        for (u32 n = 0; n < arc(table + 4); ++n)
            if (const u32 entry = arc(table + 8 + 4 * n); u16(entry) == tag) return arc(values + 4 * (entry >> 16));
        throw std::logic_error("The telemetry lacks a tag.");
    }
};
TTCPU_ON_BOTH_CHIPS(HostLink);

TEST_P(HostLink, NamesItsVendorAndDevice) {
    EXPECT_EQ(machine.read_configuration(0), is_blackhole ? 0xB140'1E52U : 0x401E'1E52U);
}

TEST_P(HostLink, AWindowReachesL1AndDram) {
    write(window({self, 0x12'3450}), 11);
    EXPECT_EQ(peek(self, 0x12'3450), 11U);
    poke(kDram, 0x7654'3210, 22);
    EXPECT_EQ(read(window({kDram, 0x7654'3210})), 22U);
    EXPECT_EQ(peek({0, 11}, 0x7654'3210), 22U);  // another tile of the same bank
}

TEST_P(HostLink, AWindowBroadcastsWritesButNotReads) {
    const u64 address = window({worker(1), worker(3), kData}, true);
    write(address, 5);
    for (u32 n = 0; n < 5; ++n) EXPECT_EQ(peek(worker(n), kData), n >= 1 && n <= 3 ? 5U : 0U) << n;
    EXPECT_EQ(fault_of([&] { read(address); }).kind, FaultKind::kBadNocRequest);
}

TEST_P(HostLink, WildAccessesFault) {
    EXPECT_EQ(fault_of([&] { read(0x1000); }).kind, FaultKind::kWildAddress);
    EXPECT_EQ(fault_of([&] { read(window({kDram, 0x1F'FFFE})); }).kind, FaultKind::kWildAddress);
    EXPECT_EQ(fault_of([&] { read(window({self, 0x18'0000})); }).address, 0x18'0000U);
}

TEST_P(HostLink, TheCardReachesOnlyHostMemoryThatIsMapped) {
    const std::array<u32, 7> region{0, 1U << 31, 0, 0, 0xFFF, u32(FakeHost::kBase), u32(FakeHost::kBase >> 32)};
    machine.write(bar(2) + (is_blackhole ? 0x1000 : 0x1200), region.data(), sizeof region);
    const u64 start = is_blackhole ? u64{4} << 58 : 0x8'0000'0000;
    const Coordinate pcie = machine.spec().pcie;
    host.words[16] = 77;
    issue(program, {kNocRead, {pcie, start + 64}, {self, kData}, 4});
    program.wait_until(kReadResponses, 1);
    issue(program, {kNocWrite, {self, kData}, {pcie, start + 128}, 4});
    run(self, program);
    EXPECT_EQ(host.words[32], 77U);
    EXPECT_EQ(fault_of([&] { peek(pcie, start + 0xFFE); }).kind, FaultKind::kWildAddress);
}

TEST_P(HostLink, AddressesPassUnchangedUntilTheDriverSetsARegion) {
    const u64 start = is_blackhole ? u64{4} << 58 : 0x8'0000'0000;
    host.words[16] = 77;
    EXPECT_EQ(peek(machine.spec().pcie, start + 64), 77U);
    const std::array<u32, 7> elsewhere{0, 1U << 31, 0x1000, 0, 0x1FFF, 0, 0};
    machine.write(bar(2) + (is_blackhole ? 0x1000 : 0x1200), elsewhere.data(), sizeof elsewhere);
    EXPECT_EQ(fault_of([&] { peek(machine.spec().pcie, start + 64); }).kind, FaultKind::kWildAddress);
}

TEST_P(HostLink, TelemetryTellsTheBoardTheClockAndTheHarvest) {
    EXPECT_EQ(telemetry(1) >> 4, is_blackhole ? 0x40U : 0x18U);
    EXPECT_EQ(telemetry(14), is_blackhole ? 1350U : 1000U);
    if (is_blackhole) {
        EXPECT_EQ(std::popcount(telemetry(34)), 12);
    }
}

TEST_P(HostLink, TheArcAnswersMessages) {
    constexpr u32 kGetClock = 0x34, kInterrupt = 1 << 16;
    const Coordinate tile = machine.spec().arc;
    if (!is_blackhole) {
        poke(tile, 0x8'8003'0074, 0xAA00 | kGetClock);
        poke(tile, 0x8'8003'0100, kInterrupt);
        EXPECT_EQ(arc(0x8003'006C), 1000U);
        return;
    }
    const u32 directory = arc(0x8003'042C), queue = arc(directory), entries = u8(arc(directory + 4));
    poke(tile, queue + 32, kGetClock);
    poke(tile, queue, 1);
    poke(tile, 0x8003'0100, kInterrupt);
    EXPECT_EQ(arc(queue + 0x14), 1U);
    EXPECT_EQ(arc(queue + 32 * (1 + entries) + 4), 1350U);
}

}  // namespace
}  // namespace ttcpu::test
