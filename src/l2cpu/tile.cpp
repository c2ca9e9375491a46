// The harts' turns.
#include "l2cpu/tile.h"

#include <algorithm>
#include <utility>

#include "l2cpu/clusters.h"
#include "l2cpu/watcher.h"

namespace ttcpu::l2cpu {
namespace {

using x280::Activity;

constexpr u32 kShortestTurn = 512, kLongestTurn = 16 * 1024, kLongestProbe = 16 * 1024, kLongestProbeGap = 64;
constexpr u64 kWorkPerInstruction = 4;  // they are interpreted, and a Tensix tile's are compiled

const x280::Shortcuts& no_shortcuts() {
    static const x280::Shortcuts none;
    return none;
}

}  // namespace

Tile::Tile(Clusters& clusters, u32 number)
    : clusters_(clusters), number_(number), cores_{{{*this, 0}, {*this, 1}, {*this, 2}, {*this, 3}}} {}

TileId Tile::id() const { return clusters_.floorplan.id(clusters_.floorplan.l2cpu(number_)); }

void Tile::leave_reset() {
    for (x280::Core& core : cores_) core.leave_reset(reset_vector(core.id));
}

void Tile::transfer(Archive& archive) {
    archive.plain(state_);
    cache_.transfer(archive);
    for (x280::Core& core : cores_) core.transfer(archive);
    forget_shortcuts();
    actor_ = nullptr;  // a fault may have cut a turn short
    is_probing_ = false;
    depth_ = 0;
}

u64 Tile::now() {
    reads_time_ = true;
    if (actor_ == nullptr) return clusters_.read_clock(0);
    return clusters_.read_clock(is_probing_ ? probe_.clock() : actor_->hart.retired - turn_start_);
}

u64 Tile::ticks() { return now() / Clusters::kPicosecondsPerTick; }
u64 Tile::cycles() { return clusters_.cycles_at(now()); }

u64 Tile::pending(u32 hart) const {
    const Clint& clint = state_.clint;
    const bool is_late = clusters_.now() / Clusters::kPicosecondsPerTick + clint.time_offset >= clint.compare[hart];
    return (clint.software[hart] != 0 ? x280::kSoftwareInterrupt : 0) | (is_late ? x280::kTimerInterrupt : 0) |
           (state_.plic.interrupts(hart) ? x280::kExternalInterrupt : 0);
}

u64 Tile::interrupts() {
    now();
    return pending(actor_->id);
}

void Tile::stir() {
    for (Habits& habits : state_.habits) habits.is_stirred = true;
}

bool Tile::wants_turn(u32 hart) const {
    const x280::Core& core = cores_[hart];
    if (core.hart.activity == Activity::kInReset || core.hart.activity == Activity::kCeased) return false;
    if ((has_rnmi(hart) && core.takes_rnmi()) || (core.hart.mie != 0 && (pending(hart) & core.hart.mie) != 0))
        return true;
    const Habits& habits = state_.habits[hart];
    return core.hart.activity == Activity::kRunning && (!habits.polls || habits.is_stirred || habits.reads_afar ||
                                                        (habits.reads_time && habits.polled_at != clusters_.now()));
}

bool Tile::wants_turn() { return wants_turn(0) || wants_turn(1) || wants_turn(2) || wants_turn(3); }

std::optional<u64> Tile::longest_nap() const {
    std::optional<u64> longest;
    const u64 time = clusters_.now() / Clusters::kPicosecondsPerTick + state_.clint.time_offset;
    for (const x280::Core& core : cores_) {
        const u64 deadline = state_.clint.compare[core.id];
        if (core.hart.activity == Activity::kCeased) continue;
        if ((core.hart.mie & x280::kTimerInterrupt) != 0 && deadline > time && deadline != UINT64_MAX)
            longest = std::min(longest.value_or(UINT64_MAX), deadline - time);
        if (core.hart.activity == Activity::kRunning && state_.habits[core.id].reads_time)
            longest = longest.value_or(UINT64_MAX);
    }
    return longest;
}

Turns Tile::take_turns() {
    Turns turns;
    const u32 first = clusters_.shuffled(kHarts) % kHarts;
    for (u32 n = 0; n < kHarts; ++n) {
        const u32 hart = (first + n) % kHarts;
        if (!wants_turn(hart)) continue;
        actor_ = &cores_[hart];
        try {
            turns.add(take_turn(cores_[hart], state_.habits[hart]));
        } catch (Fault& fault) {
            fault.chip = clusters_.floorplan.chip();
            fault.core = clusters_.floorplan.l2cpu(number_).place;
            fault.what_happened = formatted("X280 hart {} at {:#x}: {}", hart, actor_->hart.pc, fault.what_happened);
            actor_ = nullptr;
            throw;
        }
        actor_ = nullptr;
    }
    return turns;
}

Turns Tile::take_turn(x280::Core& core, Habits& habits) {
    turn_start_ = core.hart.retired;
    core.hart.reservation = 0;  // others have run since
    has_acted_ = has_flushed_ = reads_afar_ = reads_time_ = false;
    Watcher* const watcher = clusters_.watcher;
    const bool probes = habits.turns_to_probe == 0;
    habits.polls = probes && proves_idle(core);
    if (!habits.polls) {
        const bool was_in_vain = probes && core.hart.retired - turn_start_ >= kLongestProbe;
        if (was_in_vain)
            habits.turns_to_probe = habits.probe_gap = std::min(2 * habits.probe_gap + 1, kLongestProbeGap);
        if (!probes) --habits.turns_to_probe;
        habits.turn = std::clamp(2 * habits.turn, kShortestTurn, kLongestTurn);
        core.shortcuts = watcher != nullptr && watcher->follows_lines() ? &no_shortcuts() : &shortcuts_;
        run(core, clusters_.shuffled(habits.turn));
    }
    const u64 length = core.hart.retired - turn_start_;
    const Turns turns{.work = kWorkPerInstruction * length,
                      .longest = habits.polls ? 0 : length,
                      .has_news = !habits.polls || probe_.has_left_changes()};
    if (turns.has_news) stir();
    if (!habits.polls && core.hart.activity == Activity::kRunning) return turns;
    habits = {
        .polls = habits.polls, .reads_afar = reads_afar_, .reads_time = reads_time_, .polled_at = clusters_.now()};
    if (watcher != nullptr) watcher->on_sleep(*this, habits.polls && has_flushed_);
    return turns;
}

bool Tile::proves_idle(x280::Core& core) {
    core.shortcuts = &no_shortcuts();
    probe_.begin(core.hart);
    is_probing_ = true;
    bool is_idle = false;
    for (u32 step = 0; step < kLongestProbe && !is_idle; ++step) {
        is_in_atomic_ = false;
        run(core, 1);
        if (has_acted_ || core.hart.activity != Activity::kRunning) break;
        is_idle = probe_.has_come_round(core.hart);
    }
    is_probing_ = false;
    return is_idle;
}

void Tile::run(x280::Core& core, u64 count) {
    const bool steps = clusters_.watcher != nullptr && clusters_.watcher->steps_harts();
    for (const u64 end = core.hart.retired + count; core.hart.retired < end;) {
        if (has_rnmi(core.id) && core.takes_rnmi()) core.take_rnmi(rnmi_handler(core.id));
        if (core.hart.mie != 0) core.take_interrupt(pending(core.id));
        if (core.hart.activity != Activity::kRunning) return;
        if (steps) clusters_.watcher->before_step(*this);
        core.run(steps ? 1 : end - core.hart.retired);
    }
}

}  // namespace ttcpu::l2cpu
