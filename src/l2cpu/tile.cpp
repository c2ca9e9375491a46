// The harts' turns.
#include "l2cpu/tile.h"

#include <algorithm>
#include <span>
#include <utility>

#include "l2cpu/tile_group.h"

namespace ttcpu::l2cpu {
namespace {

using x280::Activity;

constexpr u32 kShortestTurn = 512, kLongestTurn = 16 * 1024, kLongestProbe = 16 * 1024, kProbeStepsPerTurn = 16;
constexpr u32 kLongestTimedProbe = 2048;  // what a probe does at its end comes that much too early
constexpr u64 kWorkPerInstruction = 4;    // their addresses are translated, and their vectors interpreted

const x280::Shortcuts& no_shortcuts() {
    static const x280::Shortcuts none;
    return none;
}

}  // namespace

Tile::Tile(TileGroup& group, u32 number, std::unique_ptr<x280::Compiler> compiler)
    : group_(group),
      number_(number),
      code_(std::move(compiler)),
      cores_{{{*this, code_, 0}, {*this, code_, 1}, {*this, code_, 2}, {*this, code_, 3}}} {}

TileId Tile::id() const { return group_.floorplan.id(group_.floorplan.l2cpu(number_)); }

void Tile::leave_reset() {
    for (x280::Core& core : cores_) core.leave_reset(vector_at(8 * core.id));
}

void Tile::transfer(Archive& archive) {
    archive.plain(state_);
    cache_.transfer(archive);
    code_.transfer(archive);
    for (x280::Core& core : cores_) core.transfer(archive);
    forget_shortcuts();
    actor_ = nullptr;  // a fault may have cut a turn short
    is_probing_ = false;
    depth_ = 0;
}

u64 Tile::time_of(const x280::Core& core) const {
    return turn_start_ + group_.picoseconds_of(core.cycles_used() - first_cycle_);
}

void Tile::stall(u32 nanoseconds) {
    if (actor_ != nullptr) actor_->hart.stalled += nanoseconds * group_.mhz() / 1000;
}

u64 Tile::now() {
    reads_time_ = true;
    if (actor_ == nullptr) return group_.read_clock(0);
    return group_.read_clock(is_probing_ ? turn_start_ + group_.picoseconds_of(probe_.clock()) : time_of(*actor_));
}

u64 Tile::ticks() { return now() / TileGroup::kPicosecondsPerTick; }
u64 Tile::cycles() { return group_.cycles_at(now()); }

u64 Tile::interrupts(u32 hart) const {
    const Clint& clint = state_.clint;
    const bool is_late = group_.now() / TileGroup::kPicosecondsPerTick + clint.time_offset >= clint.compare[hart];
    return (clint.software[hart] != 0 ? x280::kSoftwareInterrupt : 0) | (is_late ? x280::kTimerInterrupt : 0) |
           (state_.plic.interrupts(2 * hart) ? x280::kExternalInterrupt : 0) |
           (state_.plic.interrupts(2 * hart + 1) ? x280::kSupervisorExternalInterrupt : 0);
}

u64 Tile::read_interrupts() {
    const bool had_read_time = reads_time_;
    const u64 deadline = state_.clint.compare[actor_->id];
    const bool may_come = deadline > time() && deadline != UINT64_MAX;
    reads_time_ = had_read_time || may_come;
    return interrupts(actor_->id);
}

void Tile::note_news() {
    for (Scheduling& scheduling : state_.scheduling) scheduling.must_recheck = true;
}

void Tile::recheck_polls() {
    note_news();
    for (Scheduling& scheduling : state_.scheduling) scheduling.depends_on.is_complete = false;
}

/// Takes their values anew.
bool Tile::has_changed(Dependencies& dependencies, u32 hart) {
    const u64 wires = interrupts(hart);
    bool is_same = std::exchange(dependencies.interrupts, wires) == wires;
    for (Dependencies::Word& word : std::span(dependencies.words.data(), dependencies.count)) {
        const u8* const place = held_here(word.address);
        dependencies.is_complete &= place != nullptr;
        if (place != nullptr) is_same &= std::exchange(word.value, read_as<u64>(place)) == read_as<u64>(place);
    }
    return !is_same || !dependencies.is_complete;
}

bool Tile::wants_turn(u32 hart) const {
    const x280::Core& core = cores_[hart];
    if (core.hart.activity == Activity::kInReset || core.hart.activity == Activity::kCeased) return false;
    const u64 wakers = core.hart.activity == Activity::kRunning ? core.interrupts_to_take() : core.enabled_interrupts();
    if ((has_rnmi(hart) && core.takes_rnmi()) || wakers != 0) return true;
    const Scheduling& scheduling = state_.scheduling[hart];
    return core.hart.activity == Activity::kRunning &&
           (!scheduling.polls || scheduling.must_recheck || scheduling.reads_afar ||
            (scheduling.reads_time && scheduling.polled_at != group_.now()));
}

bool Tile::wants_turn() const { return wants_turn(0) || wants_turn(1) || wants_turn(2) || wants_turn(3); }

bool Tile::has_work() const {
    return std::ranges::any_of(cores_, [&](const x280::Core& core) {
        return core.hart.activity == Activity::kRunning && !state_.scheduling[core.id].polls;
    });
}

bool Tile::polls_clock() const {
    return std::ranges::any_of(cores_, [&](const x280::Core& core) {
        return core.hart.activity == Activity::kRunning && state_.scheduling[core.id].reads_time;
    });
}

std::optional<u64> Tile::longest_nap(u32 hart) const {
    const x280::Hart& state = cores_[hart].hart;
    const u64 time = group_.now() / TileGroup::kPicosecondsPerTick + state_.clint.time_offset;
    const u64 deadline = state_.clint.compare[hart];
    if (state.activity == Activity::kCeased) return std::nullopt;
    if ((state.mie & x280::kTimerInterrupt) != 0 && deadline > time && deadline != UINT64_MAX) return deadline - time;
    return state.activity == Activity::kRunning && state_.scheduling[hart].reads_time ? std::optional(UINT64_MAX)
                                                                                      : std::nullopt;
}

Turns Tile::take_turns(std::optional<u64> until) {
    Turns turns;
    const u32 first = group_.shuffled(kHarts) % kHarts;
    for (u32 n = 0; n < kHarts; ++n) {
        const u32 hart = (first + n) % kHarts;
        Scheduling& scheduling = state_.scheduling[hart];
        if (until && scheduling.busy_until >= *until) continue;
        if (scheduling.polls && scheduling.must_recheck)
            scheduling.must_recheck = has_changed(scheduling.depends_on, hart);
        if (!wants_turn(hart)) continue;
        actor_ = &cores_[hart];
        try {
            turns.add(take_turn(cores_[hart], scheduling, until));
        } catch (Fault& fault) {
            fault.chip = group_.floorplan.chip();
            fault.core = group_.floorplan.l2cpu(number_).place;
            fault.hart = hart;
            actor_ = nullptr;
            throw;
        }
        actor_ = nullptr;
    }
    return turns;
}

Turns Tile::take_turn(x280::Core& core, Scheduling& scheduling, std::optional<u64> until) {
    const u64 retired = core.hart.retired;
    first_cycle_ = core.cycles_used();
    turn_start_ = std::max(group_.turns_start(), scheduling.busy_until);
    core.begin_turn();
    has_acted_ = has_flushed_ = reads_afar_ = reads_time_ = false;
    const bool is_heard = group_.probes.is_heard(Probe::kX280Memory);
    const bool probes = scheduling.turns_to_probe == 0;
    const u32 longest_probe = until ? kLongestTimedProbe : kLongestProbe;
    scheduling.polls = probes && proves_idle(core, longest_probe);
    if (!scheduling.polls) {
        // The longer that probes last in vain, the rarer they become.
        const u32 longest_gap = u32(core.hart.retired - retired) / kProbeStepsPerTurn;
        if (probes) scheduling.probe_gap = std::min(2 * scheduling.probe_gap + 1, longest_gap);
        scheduling.turns_to_probe = probes ? scheduling.probe_gap : scheduling.turns_to_probe - 1;
        scheduling.turn = std::clamp(2 * scheduling.turn, kShortestTurn, kLongestTurn);
        core.shortcuts = is_heard ? &no_shortcuts() : &shortcuts_;
        until ? run_until(core, *until) : run(core, group_.shuffled(scheduling.turn));
        scheduling.busy_until = time_of(core);
    }
    const Turns turns{.work = kWorkPerInstruction * (core.hart.retired - retired),
                      .busy_until = scheduling.polls ? 0 : scheduling.busy_until,
                      .has_news = !scheduling.polls || probe_.has_left_changes()};
    if (turns.has_news) note_news();
    if (!scheduling.polls && core.hart.activity == Activity::kRunning) return turns;
    // A listener must see the load that finds a line stale, though it reads nothing new.
    scheduling = {.polls = scheduling.polls,
                  .reads_afar = reads_afar_ || is_heard,
                  .reads_time = reads_time_,
                  .polled_at = group_.now(),
                  .busy_until = scheduling.busy_until,
                  .polled = loads_,
                  .depends_on = dependencies_};
    if (scheduling.polls) has_changed(scheduling.depends_on, core.id);
    group_.probes.tell(Probe::kX280Memory, &Listener::on_x280_wait, *this, scheduling.polls && has_flushed_);
    return turns;
}

bool Tile::proves_idle(x280::Core& core, u32 most_steps) {
    const bool runs = take_interrupts(core);
    core.shortcuts = &no_shortcuts();
    probe_.begin(core.hart);
    if (!runs) return false;
    is_probing_ = true;
    bool is_idle = false;
    for (u32 steps = 0; steps < most_steps && !is_idle; ++steps) {
        if (probe_.starts_lap()) {
            loads_ = {};
            dependencies_ = {.is_complete = true};
        }
        is_in_atomic_ = false;
        step(core);
        // A wfi that a masked interrupt ends is part of the loop.
        if (has_acted_ || (core.has_yielded() && !take_interrupts(core))) break;
        is_idle = probe_.has_come_round(core.hart);
    }
    is_probing_ = false;
    return is_idle;
}

/// Returns whether the hart runs.
bool Tile::take_interrupts(x280::Core& core) {
    if (has_rnmi(core.id) && core.takes_rnmi()) core.take_rnmi(rnmi_handler(core.id));
    core.take_interrupt();
    return core.hart.activity == Activity::kRunning;
}

/// Returns whether a turn may end here.
bool Tile::step(x280::Core& core) {
    group_.probes.tell(Probe::kX280Steps, &Listener::before_x280_step, *this);
    const bool may_end = core.step();
    group_.probes.tell(Probe::kX280Steps, &Listener::after_x280_step, *this);
    return may_end;
}

void Tile::run(x280::Core& core, u32 count) {
    const auto wants_steps = [&](const Listener* one) { return one != nullptr && one->wants_x280_steps(*this); };
    for (const u64 end = core.hart.retired + count; core.hart.retired < end && take_interrupts(core);) {
        for (bool ends = false; !ends;) {
            const bool is_unheard = std::ranges::none_of(group_.probes[Probe::kX280Steps].slots(), wants_steps);
            ends = (is_unheard && core.run(u32(end - std::min(end, core.hart.retired)))) ||
                   (step(core) && (core.has_yielded() || core.hart.retired >= end));
        }
    }
}

// One instruction at a time, as any of them may stall for long.
void Tile::run_until(x280::Core& core, u64 time) {
    while (time_of(core) < time && take_interrupts(core)) step(core);
}

}  // namespace ttcpu::l2cpu
