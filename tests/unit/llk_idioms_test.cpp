// Corners of the hardware that Tenstorrent's LLK kernels and their test suite lean on.
#include "support/card_test.h"
#include "support/tensix_test.h"

namespace ttcpu::test {
namespace {

using CoprocessorIdioms = TensixTest;
using TileIdioms = CardTest;
TTCPU_ON_BOTH_CHIPS(CoprocessorIdioms);
TTCPU_ON_BOTH_CHIPS(TileIdioms);

constexpr u32 kBusControl = 0xFFB1'2054, kBusData = 0xFFB1'205C;

constexpr u32 bus_selection(u32 daisy, u32 signal, u32 word) { return 1 << 29 | word << 25 | daisy << 16 | signal; }

TEST_P(CoprocessorIdioms, SetadcSetsAnotherThreadsXWithoutThatThreadsNumber) {
    push(op(SETADC, 1 << 21 | 1 << 20 | 3 << 16 | 255));
    EXPECT_EQ(tensix.threads[2].address_counters[0][1][tensix::kX].value, 255U);
}

TEST_P(CoprocessorIdioms, AScheduledSwapClampsToItsTemplatesRegister) {
    constexpr u32 kBf16 = 2, kFirstTemplate = 4;
    auto& lreg = tensix.vector.lreg;
    lreg[14].fill(bits_of(-88.5F));
    lreg[0].fill(sfp(SFPSWAP, 0, 0, 14, 1));
    push(sfp_wide(SFPCONFIG, 0, 0, 0));
    push(sfp_wide(SFPCONFIG, kFirstTemplate, 4, 1));
    set_dst(0, 0, bf16(-200));
    set_dst(0, 2, bf16(3));
    run({op(SFPNOP), sfp_transfer(SFPLOADMACRO, 1, kBf16, 0), op(SFPNOP), op(SFPNOP)});
    EXPECT_EQ(lreg[1][0], bits_of(-88.5F));
    EXPECT_EQ(lreg[1][1], bits_of(3));
    EXPECT_EQ(lreg[14][0], bits_of(-88.5F));
}

TEST_P(CoprocessorIdioms, ABlockFloatUnpacksUnderAnotherOnesOutputFormat) {
    configure_unpacker(1, Format::kBfp4, Format::kBfp8);
    poke<u8>(kInput, 0, 127);
    poke<u8>(kInput, 16, 0x64);
    run({set_x_range(2, 0, 255), op(UNPACR, 1 << 23)});
    EXPECT_EQ(src(1, 0, 0), bits_of(1));
    EXPECT_EQ(src(1, 0, 1), bits_of(1.5F));
}

TEST_P(TileIdioms, ReleasingNcriscWithNoProgramDoesNoHarm) {
    program.store(kSoftReset, 7 << 12);
    program.store(kResults, 1);
    run(self, program);
    EXPECT_EQ(peek(self, kResults), 1U);
}

TEST_P(TileIdioms, AReceiverActsOnAMessageBeforeItsSenderMovesOn) {
    Program receiver(kResetPc[kTrisc0]);
    receiver.load(a0, kMailboxes);
    receiver.copy(kResults, kData);
    run(self, receiver);
    program.store(kData, 1);
    program.store(kMailboxes + 0x1000 * kTrisc0, 0);
    program.store(kData, 2);
    run(self, program);
    EXPECT_EQ(peek(self, kResults), 1U);
}

TEST_P(TileIdioms, AResetEmptiesTheHartsOutgoingMailboxes) {
    program.store(kMailboxes + 0x1000 * kTrisc0, 5);
    run(self, program);
    poke(self, kSoftReset, peek(self, kSoftReset) | 1 << 11);
    Program receiver(kResetPc[kTrisc0]);
    receiver.copy(kResults, kMailboxes + 4);
    run(self, receiver);
    EXPECT_EQ(peek(self, kResults), 0U);
}

TEST_P(TileIdioms, ReadingTheWallClockTakesSevenCycles) {
    program.load(a0, kWallClock);
    program.lw(a1, t0);
    program.store_register(kResults, a0);
    program.store_register(kResults + 4, a1);
    run(self, program);
    EXPECT_EQ(peek(self, kResults + 4) - peek(self, kResults), 7U);
}

TEST_P(TileIdioms, TheDebugBusShowsTheCounters) {
    Program setter(kResetPc[kTrisc0]);
    setter.tensix(set_x_range(2, 3, 255));
    setter.tensix(op(SETRWC, 5 << 14 | 9 << 6 | 0b101));
    run(self, setter);
    const auto shown = [&](u32 daisy, u32 signal, u32 word) {
        poke(self, kBusControl, bus_selection(daisy, signal, word));
        return peek(self, kBusData);
    };
    EXPECT_EQ(shown(6, 2, 0), 3U << 18 | 3);
    EXPECT_EQ(shown(6, 3, 0), 255U << 18 | 255);
    EXPECT_EQ(shown(3, 2, 0), is_blackhole ? 9U << 10 | 9 : 9U << 8 | 9);
    EXPECT_EQ(shown(3, 2, 3), is_blackhole ? 5U << 24 : 5U << 16 | 5);
    EXPECT_EQ(shown(3, 3, 0), is_blackhole ? 5U << 2 : 0);
    EXPECT_EQ(shown(6, 255, 0), 6U);
    EXPECT_EQ(fault_of([&] { shown(8, 2, 0); }).kind, FaultKind::kUnimplemented);
}

}  // namespace
}  // namespace ttcpu::test
