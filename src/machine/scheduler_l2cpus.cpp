// L2CPU tiles run between rounds, on the calling thread, and each of their accesses completes at once.
#include "l2cpu/clusters.h"
#include "machine/scheduler.h"

namespace ttcpu {
namespace {

constexpr u64 kPicosecondsPerMicrosecond = l2cpu::Clusters::kPicosecondsPerMicrosecond;

template <class Visit>
void for_each_reached(const Cluster& cluster, Visit visit) {
    for (u32 number = 0; number < cluster.layout.chips(); ++number)
        if (const auto& clusters = cluster.chip(number).l2cpus) visit(*clusters);
}

}  // namespace

void Scheduler::wake_touched_by(l2cpu::Clusters& clusters) {
    for (const TileId id : clusters.touched) touch(id);
    clusters.touched.clear();
}

// They see the card as the host does: with no packet on its way.
bool Scheduler::run_l2cpus(u64& work) {
    const u64 passed =
        std::exchange(state_.cycles_of_round, 0) * kPicosecondsPerMicrosecond / cluster_.layout.spec().clock_mhz;
    l2cpu::Turns turns;
    for_each_reached(cluster_, [&](l2cpu::Clusters& clusters) {
        if (passed != 0) clusters.pass_time(passed);
        if (clusters.wants_turn()) {
            land_packets();
            turns.add(clusters.take_turns());
        }
        wake_touched_by(clusters);
    });
    work += turns.work;
    is_worth_polling_ |= turns.has_news;
    return turns.has_news;
}

bool Scheduler::run_timed_l2cpus(u64& work) {
    constexpr u64 kAhead = 200'000;  // about a round
    const u64 mhz = cluster_.layout.spec().clock_mhz, now = timekeeper_->now();
    const u64 passed = (now - std::exchange(l2cpus_told_, now)) * kPicosecondsPerMicrosecond / mhz;
    l2cpu::Turns turns;
    std::optional<u64> limit;
    for_each_reached(cluster_, [&](l2cpu::Clusters& clusters) {
        turns.add(clusters.take_timed_turns(passed, kAhead));
        if (const auto leeway = clusters.leeway()) {
            const u64 cycles = *leeway * mhz / kPicosecondsPerMicrosecond;  // a tick is several
            limit = std::min(cycles, limit.value_or(cycles));
        }
        wake_touched_by(clusters);
    });
    work += turns.work;
    timekeeper_->limit_step(limit);
    return turns.has_news;
}

bool Scheduler::end_l2cpu_naps(bool however_long) {
    bool woke = false;
    for_each_reached(cluster_, [&](l2cpu::Clusters& clusters) { woke |= clusters.end_naps(however_long); });
    return woke;
}

}  // namespace ttcpu
