// The counts that a hang report gives, for the loops that kernels wait in.
#include "tools/hang/awaited_value.h"

#include <gtest/gtest.h>

namespace ttcpu::test {
namespace {

std::optional<u32> awaited(u32 now, const std::function<bool(u32)>& ends, Direction direction = Direction::kEither) {
    constexpr u32 kRegisters[] = {0, 0xFFB0'1F00, 50'000, 0x1234'5678, 9};
    return awaited_value(now, direction, kRegisters, ends);
}

TEST(AwaitedValue, PagesCountUpThoughTheirDifferenceWrapsRound) {
    for (const u32 popped : {0U, 1U, 24U, 65'534U})
        for (const u32 pages : {1U, 4U, 300U})
            EXPECT_EQ(awaited(
                          popped, [&](u32 pushed) { return u16(pushed - popped) >= pages; }, Direction::kUp),
                      popped + pages);
}

TEST(AwaitedValue, AWordThatWrapsRoundCountsUpToo) {
    EXPECT_EQ(awaited(24, [](u32 value) { return value - 24 >= 4; }), 28U);
}

TEST(AwaitedValue, AnExactValueMayLieOnEitherSide) {
    for (const u32 wanted : {0U, 6U, 8U, 50'000U, 0x1234'5678U})
        EXPECT_EQ(awaited(7, [&](u32 value) { return value == wanted; }), wanted);
    EXPECT_EQ(awaited(1, [](u32 value) { return u8(value) == 0; }), 0U);
    EXPECT_EQ(awaited(10, [](u32 value) { return u8(value) <= 5; }), 5U);
}

TEST(AwaitedValue, AFarThresholdIsNotJustAnyRegisterBeyondIt) {
    EXPECT_EQ(awaited(3, [](u32 value) { return value >= 10'000; }), 10'000U);
    EXPECT_EQ(awaited(3, [](u32 value) { return value >= 50'000; }), 50'000U);
}

TEST(AwaitedValue, AWaitForAnyChangeHasNoValue) {
    EXPECT_EQ(awaited(5, [](u32 value) { return value != 5; }), std::nullopt);
    EXPECT_EQ(awaited(5, [](u32) { return false; }), std::nullopt);
}

}  // namespace
}  // namespace ttcpu::test
