#include "tools/gdb/x280_control.h"

namespace ttcpu::debug {
namespace {

Signal signal_of(x280::Cause cause) {
    switch (cause) {
        case x280::Cause::kIllegalInstruction: return Signal::kIllegal;
        case x280::Cause::kBreakpoint: return Signal::kAbort;
        case x280::Cause::kMisalignedLoad:
        case x280::Cause::kMisalignedStore: return Signal::kBusError;
        default: return Signal::kSegmentation;
    }
}

}  // namespace

X280Control::X280Control(Machine& machine, X280Inferior& harts, User& user, std::function<void()> at_rest)
    : machine_(machine), harts_(harts), user_(user), at_rest_(std::move(at_rest)) {
    machine_.attach(*this);
}

void X280Control::stop_for_finding(TileId tile, u32 hart) {
    const X280Thread thread{&l2cpu_tile(machine_, tile), hart};
    if (just_stepped_ == thread) return hold_before_last_step(thread, Signal::kAbort);
    hold(thread, {.signal = Signal::kAbort});
}

void X280Control::interrupt() {
    const std::vector<X280Thread> threads = x280_threads(machine_);
    if (threads.empty()) return user_.on_hart_stop({.signal = Signal::kInterrupt});
    hold(std::ranges::count(threads, last_held_) != 0 ? *last_held_ : threads[0], {.signal = Signal::kInterrupt});
}

void X280Control::wake_stepper() {
    if (const auto stepper = harts_.hart_of(harts_.resume.stepper)) stepper->tile->recheck_polls();
}

/// The user may change what is due in the stops that come first.
template <class IsDue>
bool X280Control::stops(X280Thread thread, IsDue is_due) {
    const Resume& resume = harts_.resume;
    const auto may = [&] {
        return is_due() && !resume.is_muted && (resume.only == kIdleThread || resume.only == thread.id());
    };
    return may() && user_.hart_may_stop() && may();
}

void X280Control::before_x280_step(l2cpu::Tile& tile) {
    const X280Thread thread{&tile, tile.actor()->id};
    const x280::Hart& hart = thread.state();
    has_new_image_ |= harts_.learns_image(thread);
    if (stops(thread, [&] { return has_new_image_; })) {
        has_new_image_ = false;
        user_.on_hart_stop({thread.id(), StopCause::kNewImage});
    }
    if (stops(thread, [&] { return harts_.breakpoints.contains(hart.pc); }))
        hold(thread, {.cause = StopCause::kBreakpoint});
    pc_before_ = hart.pc;
    traps_before_ = hart.traps;
}

void X280Control::after_x280_step(l2cpu::Tile& tile) {
    const X280Thread thread{&tile, tile.actor()->id};
    const x280::Hart& hart = thread.state();
    const auto cause = x280::Cause(hart.mcause);
    const std::optional<Watch> watch = harts_.changed_watch(thread);
    if (stops(thread, [&] { return hart.traps != traps_before_ && cause != x280::Cause::kEnvironmentCall; })) {
        hold_before_last_step(thread, signal_of(cause));
    } else if (stops(thread, [&] { return watch.has_value(); })) {
        hold(thread, {.cause = StopCause::kWatchpoint, .watch = *watch});
    } else if (stops(thread, [&] { return has_ended_step(thread); })) {
        hold(thread, {});
    }
    just_stepped_ = thread;
    at_rest_();
    just_stepped_.reset();
}

bool X280Control::has_ended_step(X280Thread thread) const {
    const Resume& resume = harts_.resume;
    const u64 pc = thread.state().pc;
    return resume.stepper == thread.id() && (pc < resume.range_start || pc >= resume.range_end);
}

void X280Control::hold(X280Thread thread, StopReply stop) {
    last_held_ = thread;
    stop.thread = thread.id();
    user_.on_hart_stop(stop);
}

// The hart is shown at the instruction, and then goes on from where that led.
void X280Control::hold_before_last_step(X280Thread thread, Signal signal) {
    x280::Hart& hart = thread.state();
    const u64 next = std::exchange(hart.pc, pc_before_);
    hold(thread, {.signal = signal});
    if (hart.pc == pc_before_) hart.pc = next;
}

}  // namespace ttcpu::debug
