// The two threads that work beside the host program.
#include <gtest/gtest.h>
#include <sys/mman.h>

#include "base/mapping.h"
#include "host/free_clock.h"
#include "host/page_warmer.h"

namespace ttcpu::test {
namespace {

template <class Condition>
bool eventually(Condition holds) {
    for (int tries = 0; tries < 60'000 && !holds(); ++tries) std::this_thread::sleep_for(std::chrono::milliseconds(1));
    return holds();
}

TEST(FreeClock, WorksOffEachWriteAndStopsWhileBusy) {
    std::atomic<i64> work = 0;
    FreeClock clock([&] {
        if (work != 0) --work;
        return work != 0;
    });
    for (int write = 0; write < 3; ++write) {
        work = 100'000;  // far more ticks than its timer alone would give
        clock.nudge();
        ASSERT_TRUE(eventually([&] { return work == 0; }));
    }
    work = INT64_MAX;
    ASSERT_TRUE(eventually([&] { return work != INT64_MAX; }));
}

TEST(FreeClock, KeepsLookingAtAQuietCard) {
    std::atomic<int> ticks = 0;
    const FreeClock clock([&] { return ++ticks < 0; });
    EXPECT_TRUE(eventually([&] { return ticks > 3; }));
}

TEST(PageWarmer, WarmsAsFarAheadAsTheCardHasComeAndChangesNothing) {
    constexpr u64 kPage = PageWarmer::kPageBytes, kPages = 8;
    const Mapping memory(kPages * kPage, Mapping::Use::kScattered);
    const auto is_warm = [&](u64 page) {
        unsigned char resident = 0;
        return mincore(memory.data() + page * kPage + kPage / 2, 1, &resident) == 0 && resident % 2 != 0;
    };
    if (constexpr int kPopulateWrite = 23; madvise(memory.data(), 1, kPopulateWrite) != 0)
        GTEST_SKIP() << "this kernel cannot populate pages";
    memory.data()[3 * kPage] = 42;
    {
        PageWarmer warmer([&](u64 address) { return address < memory.size() ? memory.data() + address : nullptr; });
        for (const u64 page : {6, 7, 0, 0, 1, 2}) warmer.on_access(page * kPage + 5);
        ASSERT_TRUE(eventually([&] { return is_warm(4); }));
    }
    for (u64 page = 1; page < kPages; ++page) EXPECT_EQ(is_warm(page), page >= 2 && page <= 4) << page;
    EXPECT_EQ(memory.data()[3 * kPage], 42);
}

}  // namespace
}  // namespace ttcpu::test
