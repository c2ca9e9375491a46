#include "machine/scheduler.h"

#include "l2cpu/tile_group.h"

namespace ttcpu {
namespace {

constexpr u64 kQuantum = 1 << 20;
constexpr u64 kMostBudgets = 256;
constexpr u64 kAssumedThreads = 4;  // where a call ends shows in the order of events, so the real number must not count
constexpr u64 kRoundsBetweenSkips = 1024;  // so that a hart that never idles cannot stop the others' clocks
constexpr u64 kPicosecondsPerMicrosecond = l2cpu::TileGroup::kPicosecondsPerMicrosecond;
constexpr u64 kL2cpuLead = 200'000;  // picoseconds: about a round of a policy that keeps time

template <class Visit>
void for_each_reached(const Chips& chips, Visit visit) {
    for (u32 number = 0; number < chips.topology.chips(); ++number)
        if (const auto& l2cpu_tiles = chips.chip(number).l2cpus) visit(*l2cpu_tiles);
}

}  // namespace

Scheduler::Scheduler(Chips& chips, u32 threads)
    : chips_(chips), pool_(threads), mail_(chips.topology, threads), habits_(chips.topology.tile_ids()) {
    for (u32 id = 0; id < habits_.size(); ++id) {
        const size_t tiles = chips.topology.floorplan(chip_of(TileId(id))).hart_tiles().size();
        habits_[id].owner = u8(size_t{index_of(TileId(id))} * threads / tiles % threads);
    }
}

bool Scheduler::run(u64 budget) {
    if (chips_.has_l2cpus()) for_each_reached(chips_, [&](l2cpu::TileGroup& tiles) { budget = tiles.shorten(budget); });
    projection_.start();
    const bool is_quiet = run_rounds(budget);
    projection_.stop();
    return is_quiet;
}

bool Scheduler::run_rounds(u64 budget) {
    auto aim = Policy::Aim::kHearHost;
    bool may_pass_horizon = true;
    is_worth_polling_ = true;
    ready_one_silent_tile();
    // An extra round to empty the inboxes would shift a seeded order of events, so such a run goes on until they are.
    const u64 longest = chips_.is_eager() ? budget : kMostBudgets * budget;
    for (u64 work = 0; work < (inboxes_wait_ ? longest : budget);) {
        const bool l2cpus_are_ready = run_l2cpus(work);
        if (!find_ready_tiles(std::exchange(aim, Policy::Aim::kGoOn)) && !l2cpus_are_ready) {
            const bool l2cpus_lag = chips_.has_l2cpus() && now() != state_.l2cpu_time;
            if (!l2cpus_lag && !skip_time(std::exchange(may_pass_horizon, false))) return true;
        }
        const Work done = round(kQuantum);
        work += std::max(done.longest, done.all / kAssumedThreads);
        if (state_.rounds % kRoundsBetweenSkips == 0) skip_time_of_tiles(false);
    }
    empty_inboxes();
    make_ready(state_.yielding);
    make_ready(state_.polling_afar);
    return false;
}

/// Their accesses complete at once, so they see the card as the host does. Returns whether they must run again.
bool Scheduler::run_l2cpus(u64& work) {
    const u64 mhz = chips_.topology.spec().clock_mhz, time = now();
    const u64 passed = (time - std::exchange(state_.l2cpu_time, time)) * kPicosecondsPerMicrosecond / mhz;
    l2cpu::Turns turns;
    std::optional<u64> limit;
    for_each_reached(chips_, [&](l2cpu::TileGroup& l2cpu_tiles) {
        if (policy_keeps_time_) {
            turns.add(l2cpu_tiles.take_timed_turns(passed, kL2cpuLead));
            if (const auto leeway = l2cpu_tiles.leeway()) {
                const u64 cycles = *leeway * mhz / kPicosecondsPerMicrosecond;  // a tick is several
                limit = std::min(cycles, limit.value_or(cycles));
            }
        } else {
            l2cpu_tiles.follow_card(passed);
            if (l2cpu_tiles.wants_turn()) {
                empty_inboxes();
                turns.add(l2cpu_tiles.take_turns());
            }
        }
        for (const TileId id : l2cpu_tiles.touched) touch(id);
        l2cpu_tiles.touched.clear();
    });
    policy().limit_step(limit);
    work += turns.work;
    is_worth_polling_ |= turns.has_news;
    return turns.has_news;
}

/// Those that have backed off get a turn only if no other wants one.
bool Scheduler::find_ready_tiles(Policy::Aim aim) {
    if (policy().add_due_tiles(state_.ready, aim) || !state_.ready.empty()) return true;
    if (make_ready(state_.yielding)) return true;
    return std::exchange(is_worth_polling_, false) && make_ready(state_.polling_afar);
}

bool Scheduler::make_ready(TileSet& tiles) {
    const bool any = !tiles.empty();
    tiles.take_each([&](TileId id) { state_.ready.add(id); });
    return any;
}

// Silence does not prove that a tile is idle, so each still gets turns; but only one at a time, however many they are.
void Scheduler::ready_one_silent_tile() {
    if (state_.silent.empty()) return;
    state_.last_silent = state_.silent.take_after(state_.last_silent);
    state_.ready.add(state_.last_silent);
}

/// Returns whether that has made anything ready.
bool Scheduler::skip_time(bool past_horizon) {
    bool woke = false;
    for_each_reached(chips_, [&](l2cpu::TileGroup& l2cpu_tiles) { woke |= l2cpu_tiles.skip_time(past_horizon); });
    return skip_time_of_tiles(past_horizon) || woke;
}

bool Scheduler::skip_time_of_tiles(bool past_horizon) {
    bool woke = false;
    state_.waiting_for_time.take_each([&](TileId id) {
        Harts& harts = chips_.tile(id).harts();
        if (harts.skip_time(past_horizon)) {
            state_.ready.add(id);
            woke = true;
        }
        if (harts.waits_for_time()) state_.waiting_for_time.add(id);
    });
    return woke;
}

/// Restores the invariant for a tile that has just run.
void Scheduler::requeue(TileId id, const Job& job) {
    if (job.has_paused) state_.paused.add(id);
    if (policy_keeps_time_) return;
    if (job.waits_for_time) state_.waiting_for_time.add(id);
    if (!job.is_busy) return;
    switch (job.backoff) {
        case Backoff::Level::kNone: return state_.ready.add(id);
        case Backoff::Level::kYielding: return state_.yielding.add(id);
        case Backoff::Level::kSilent: return state_.silent.add(id);
        case Backoff::Level::kPollingAfar: return state_.polling_afar.add(id);
    }
}

void Scheduler::empty_inboxes() {
    while (inboxes_wait_) round(0);
}

void Scheduler::land_packets() {
    projection_.start();
    while (policy().add_due_tiles(state_.ready, Policy::Aim::kLandPackets)) round(kQuantum);
    empty_inboxes();
    projection_.stop();
}

void Scheduler::transfer(Archive& archive) {
    archive.plain(state_);
    if (!archive.restores()) return;
    mail_.clear();
    inboxes_wait_ = false;
}

// Each tile runs once under the new policy, which so finds out what it waits for.
void Scheduler::set_policy(Policy* policy) {
    land_packets();
    chips_.set_policy(policy);
    policy_keeps_time_ = this->policy().now().has_value();
    state_.l2cpu_time = now();
    state_.waiting_for_time = state_.yielding = state_.silent = state_.polling_afar = {};
    chips_.for_each_tile([&](const HartTile& tile) { touch(tile.id()); });
}

}  // namespace ttcpu
