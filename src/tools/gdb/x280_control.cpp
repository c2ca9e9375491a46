#include "tools/gdb/x280_control.h"

namespace ttcpu::debug {
namespace {

using x280::Cause;
using x280::Mode;

constexpr u64 kLongestInstruction = 4;

Signal signal_of(Cause cause) {
    switch (cause) {
        case Cause::kIllegalInstruction: return Signal::kIllegal;
        case Cause::kBreakpoint: return Signal::kAbort;
        case Cause::kMisalignedLoad:
        case Cause::kMisalignedStore: return Signal::kBusError;
        default: return Signal::kSegmentation;
    }
}

}  // namespace

X280Control::~X280Control() {
    machine_.detach(*this);
    for_each_l2cpu(machine_, [](l2cpu::Tile& tile) { tile.code().set_marks({}); });
}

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

// An operating system starts no image, and none of its traps stops, so it is heard only for what the user has set.
// Breakpoints are marks in the code store.
bool X280Control::wants_x280_steps(const l2cpu::Tile& tile) const {
    const X280Image* const image = harts_.image_of(tile);
    return image == nullptr || !image->is_system() || tile.actor()->hart.mode == Mode::kMachine ||
           !harts_.watchpoints.empty() || harts_.resume.stepper != kIdleThread ||
           tile.group().probes.is_heard(Probe::kX280Memory);  // a finding stops at its instruction
}

void X280Control::before_x280_step(l2cpu::Tile& tile) {
    const X280Thread thread{&tile, tile.actor()->id};
    const x280::Hart& hart = thread.state();
    if (hart.pc % kX280EntryAlignment == 0 && hart.mode == Mode::kMachine)
        has_new_image_ |= harts_.learns_image(thread);
    if (stops(thread, [&] { return has_new_image_; })) {
        has_new_image_ = false;
        user_.on_hart_stop({thread.id(), StopCause::kNewImage});
    }
    if (is_stepper(thread)) look_for_return(thread);
    if (stops(thread, [&] { return harts_.breakpoints.contains(hart.pc); }))
        hold(thread, {.cause = StopCause::kBreakpoint});
    if (!harts_.watchpoints.empty()) harts_.watchpoints.before_step(thread);
    pc_before_ = hart.pc;
    mode_before_ = hart.mode;
    traps_before_ = hart.traps;
}

void X280Control::after_x280_step(l2cpu::Tile& tile) {
    const X280Thread thread{&tile, tile.actor()->id};
    const bool has_trapped = thread.state().traps != traps_before_;
    const std::optional<Watch> watch =
        harts_.watchpoints.empty() ? std::nullopt : harts_.watchpoints.after_step(thread);
    if (stops(thread, [&] { return has_trapped && is_trap_a_failure(thread); })) {
        hold_before_last_step(thread, signal_of(Cause(thread.state().mcause)));
    } else if (stops(thread, [&] { return watch.has_value(); })) {
        hold(thread, {.cause = StopCause::kWatchpoint, .watch = *watch});
        // GDB takes the store to be still to come, and steps over it.
        if (is_stepper(thread) && harts_.resume.only == thread.id()) hold(thread, {});
    } else if (is_stepper(thread) && !harts_.step->is_in_handler && !(has_trapped && steps_over_handlers())) {
        end_step(thread);
    }
    just_stepped_ = thread;
    at_rest_();
    just_stepped_.reset();
}

/// Software asks for an ecall, and for the traps that it delegates. Firmware serves the lower modes' other traps, and
/// provokes its own to learn what the hart has. Under a freestanding image there is no firmware.
bool X280Control::is_trap_a_failure(X280Thread thread) const {
    const x280::Hart& hart = thread.state();
    const auto cause = Cause(hart.mcause);
    if (hart.mode != Mode::kMachine || (cause >= Cause::kUserCall && cause <= Cause::kEnvironmentCall)) return false;
    const X280Image* const image = harts_.image_of(*thread.tile);
    return image != nullptr ? !image->is_system() : mode_before_ == Mode::kMachine;
}

bool X280Control::is_stepper(X280Thread thread) const {
    return harts_.resume.stepper != kIdleThread && harts_.resume.stepper == thread.id();
}

/// Not while the other harts may not stop, as a handler may take any time.
bool X280Control::steps_over_handlers() const {
    return harts_.step->start.mode != Mode::kMachine && harts_.resume.only == kIdleThread;
}

/// A handler returns to the instruction, or to the next if it has done the work itself.
void X280Control::look_for_return(X280Thread thread) {
    if (!steps_over_handlers()) return;
    const X280Inferior::Position start = harts_.step->start, now(thread.state());
    const bool is_back = now.mode == start.mode && now.sp == start.sp && now.satp == start.satp &&
                         now.pc - start.pc <= kLongestInstruction;
    harts_.step->is_in_handler = !is_back;
    if (is_back && now.pc != start.pc) end_step(thread);
}

void X280Control::end_step(X280Thread thread) {
    const Resume& resume = harts_.resume;
    const u64 pc = thread.state().pc;
    harts_.step->start = X280Inferior::Position(thread.state());
    if (stops(thread, [&] { return is_stepper(thread) && (pc < resume.range_start || pc >= resume.range_end); }))
        hold(thread, {});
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
    const Mode mode = std::exchange(hart.mode, mode_before_);
    hold(thread, {.signal = signal});
    hart.mode = mode;
    if (hart.pc == pc_before_) hart.pc = next;
}

}  // namespace ttcpu::debug
