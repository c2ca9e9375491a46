// The tables of memory maps and registers, as the bus and the tools use them.
#include "chips/register_names.h"
#include "support/card_test.h"

namespace ttcpu::test {
namespace {

constexpr u32 kNiuConfig = kNiu + 0x100, kColumnOptOut = kNiu + 0x108, kRowOptOut = kNiu + 0x110;

struct Registers : CardTest {
    [[nodiscard]] std::string name(u32 address) const {
        return register_name(machine.spec(), machine.spec().worker_map, address);
    }
    [[nodiscard]] Coordinate ethernet() const { return worker(floorplan.workers()); }
};
TTCPU_ON_BOTH_CHIPS(Registers);

TEST_P(Registers, HaveTheManualsNames) {
    EXPECT_EQ(name(kSoftReset), "SOFT_RESET_0");
    EXPECT_EQ(name(kNiu + 0x1'0000 + (is_blackhole ? 0x1040 : 0x828)), "NOC_CMD_CTRL of initiator 2 on NoC 1");
    EXPECT_EQ(name(kNiu + 0x24C), "NIU_MST_REQS_OUTSTANDING_ID[3] on NoC 0");
    EXPECT_EQ(name(kStreams + 0x5000 + 4 * (is_blackhole ? 10 : 4)), "STREAM_REMOTE_DEST_BUF_SIZE of stream 5");
    EXPECT_EQ(name(kConfig + 0x10), "TENSIX_CFG_BASE+0x10");
    EXPECT_EQ(name(kDstWindow), is_blackhole ? "Dst" : "");
    EXPECT_EQ(name(kData), "");
}

TEST_P(Registers, TheBusReadsWhatIsListedAndNothingElse) {
    const ChipSpec& spec = machine.spec();
    poke(self, 0xFFB1'2064, 2 << 16);  // the debug array shows only Dst
    for (const auto& [tile, map] : {std::pair(self, &spec.worker_map), std::pair(ethernet(), &spec.ethernet_map)}) {
        const std::vector<u32> listed = readable_registers(spec, *map);
        ASSERT_GT(listed.size(), 1000U);
        for (const u32 address : listed) {
            if (address != 0xFFB1'205C) {  // the debug bus's selector names no signal yet
                EXPECT_NO_THROW(peek(tile, address)) << register_name(spec, *map, address);
            }
            if (std::ranges::binary_search(listed, address + 4)) continue;
            EXPECT_THROW(peek(tile, address + 4), Fault) << register_name(spec, *map, address + 4);
        }
    }
}

TEST_P(Registers, AFieldWithNoEffectHereCannotBeChanged) {
    const std::pair<u32, u32> changes[] = {{kNiuConfig, 1 << 14}, {kNiuConfig, 1 << 12}, {kColumnOptOut, 1 << 2},
                                           {kRowOptOut, 1 << 3},  {kSoftReset, 1 << 10}, {kSoftReset, 1 << 15},
                                           {0xFFB1'21E4, 1}};
    for (const auto& [address, bit] : changes) {
        const u32 old = peek(self, address);
        const Fault fault = fault_of([&, at = address, value = old ^ bit] { poke(self, at, value); });
        EXPECT_EQ(fault.kind, FaultKind::kUnimplemented) << name(address);
        EXPECT_NE(fault.what_happened.find(name(address).substr(0, 8)), std::string::npos) << fault.what_happened;
        EXPECT_EQ(peek(self, address), old);
    }
    const u32 with_spare_bits = peek(self, kColumnOptOut) | 1 << 30;
    poke(self, kColumnOptOut, with_spare_bits);
    EXPECT_EQ(peek(self, kColumnOptOut), with_spare_bits);
}

TEST_P(Registers, OnlyLinesOfWorkersTakeBroadcasts) {
    const Coordinate place = floorplan.hart_tiles()[1].place;
    EXPECT_FALSE(flag(peek(self, kColumnOptOut), place.x));
    EXPECT_FALSE(flag(peek(self, kRowOptOut), place.y));
    EXPECT_TRUE(flag(peek(self, kColumnOptOut), 0));
    EXPECT_TRUE(flag(peek(self, kRowOptOut), 0));
    EXPECT_TRUE(flag(peek(self, kRowOptOut + 0x1'0000), 11));
}

TEST_P(Registers, AHartFaultsOutsideItsOwnColumnOfTheMap) {
    const std::pair<HartIndex, u32> stores[] = {{kNcrisc, kConfig},
                                                {kBrisc, kMopConfig},
                                                {kTrisc1, kPushes + 0x1'0000},
                                                {kTrisc0, kPcBuffer + 0x1'0000},
                                                {kTrisc2, kSemaphore + 4 * 8}};
    for (const auto& [hart, address] : stores) {
        CardRig card(floorplan.card().name);
        Program storer(kResetPc[hart]);
        storer.store(address, 0);
        const Fault fault = fault_of([&] { card.run(self, storer); });
        EXPECT_EQ(fault.kind, FaultKind::kWildAddress) << name(address);
        EXPECT_NE(fault.what_happened.find(name(address)), std::string::npos) << fault.what_happened;
    }
}

TEST(WormholeNiu, ShowsThatNoInitiatorIsBusy) {
    CardRig card("n150");
    const Coordinate tile = card.worker(0);
    Program program;
    card.issue(program, {kNocWrite, {tile, kData}, {card.worker(1), kData}, 16});
    program.copy(kResults, kNiu + 0x54);
    card.poke(tile, kResults, 1);
    card.run(tile, program);
    EXPECT_EQ(card.peek(tile, kResults), 0U);
}

TEST(BlackholeReset, ClearsAHartsRamUnlessDisabled) {
    constexpr u32 kBriscRam = 0xFFB1'4000, kDisableReset = 0xFFB1'2224;
    CardRig card("p150");
    for (const u32 keeps : {0, 1}) {
        const Coordinate tile = card.worker(keeps);
        card.poke(tile, kDisableReset, keeps << 6);
        card.poke(tile, kBriscRam + 8, 7);
        card.run(tile, Program());
        EXPECT_EQ(card.peek(tile, kBriscRam + 8), 7 * keeps);
    }
}

}  // namespace
}  // namespace ttcpu::test
