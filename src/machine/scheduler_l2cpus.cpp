// L2CPU tiles run between rounds, on the calling thread, and see the card as the host does: with no packet on its way.
#include "l2cpu/clusters.h"
#include "machine/scheduler.h"

namespace ttcpu {

bool Scheduler::run_l2cpus(u64& work) {
    const u64 cycles_of_round = std::exchange(state_.cycles_of_round, 0);
    bool has_news = false;
    for (u32 number = 0; number < cluster_.layout.chips(); ++number) {
        l2cpu::Clusters* const clusters = cluster_.chip(number).l2cpus.get();
        if (clusters == nullptr) continue;
        if (cycles_of_round != 0) clusters->pass_time(cycles_of_round * 1'000'000 / cluster_.layout.spec().clock_mhz);
        if (clusters->wants_turn()) {
            land_packets();
            const l2cpu::Turns turns = clusters->take_turns();
            work += turns.work;
            has_news |= turns.has_news;
        }
        for (const TileId id : clusters->touched) touch(id);
        clusters->touched.clear();
    }
    is_worth_polling_ |= has_news;
    return has_news;
}

bool Scheduler::end_l2cpu_naps(bool however_long) {
    bool woke = false;
    for (u32 number = 0; number < cluster_.layout.chips(); ++number)
        if (const auto& clusters = cluster_.chip(number).l2cpus) woke |= clusters->end_naps(however_long);
    return woke;
}

}  // namespace ttcpu
