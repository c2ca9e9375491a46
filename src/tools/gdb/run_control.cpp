#include "tools/gdb/run_control.h"

namespace ttcpu::debug {
namespace {

constexpr u32 kRestsBetweenListening = 4096, kLongestSettling = 1 << 22;

Processor processor_of(Origin origin) { return {origin.tile, origin.hart}; }

}  // namespace

bool Watchpoint::is_hit_by(const Touch& touch) const {
    const bool is_private = address - riscv::kLocalBase < riscv::kMostLocalBytes;
    return touch.tile == owner.tile && (!is_private || touch.origin.hart == owner.hart) &&
           u64{touch.address} + touch.bytes > address && touch.address < u64{address} + bytes &&
           kind != (touch.access == Access::kLoad ? WatchKind::kWrite : WatchKind::kRead);
}

bool RunControl::on_touch(const Touch& touch) {
    const bool is_watched =
        std::ranges::any_of(user_.watchpoints, [&](const Watchpoint& point) { return point.is_hit_by(touch); });
    needs_review_ |= is_watched;
    return is_watched;
}

/// GDB takes up again only the thread that an event names, and reads watched values anew as that thread.
Processor RunControl::expected(Processor otherwise) const {
    return run_.only.value_or(run_.stepper.value_or(otherwise));
}

Stop RunControl::new_image_stop(Processor processor) const {
    const std::vector<Watchpoint>& watchpoints = user_.watchpoints;
    return {expected(watchpoints.empty() ? processor : watchpoints[0].owner), StopCause::kNewImage};
}

void RunControl::on_new_image(Processor processor) {
    has_new_image_ = processor;
    if (settling_ || run_.is_muted) return;
    has_new_image_.reset();
    hold(new_image_stop(processor));
}

// GDB steps over a breakpoint with that breakpoint taken out, so no other processor may run meanwhile. An instruction
// that could stall therefore stops only once it has retired, and is then taken back.
void RunControl::before_instruction(Processor processor, bool may_stall, bool repeats_poll) {
    review();
    const auto due_stop = [&] {
        return user_.has_gone() || settling_ ? std::nullopt : stop_before(processor, repeats_poll);
    };
    while (!may_stall && due_stop()) hold(due_stop());
    is_due_to_stop_ = may_stall && due_stop();
}

void RunControl::after_instruction(Processor processor, bool has_retired) {
    needs_review_ |= has_retired && (is_due_to_stop_ || processor == run_.stepper);
    review();
    if (++rests_ % kRestsBetweenListening == 0) hear_user();
}

void RunControl::between_turns() {
    review();
    hear_user();
}

void RunControl::end_settling() {
    while (settling_) stop_again();
}

void RunControl::catch_up() {
    while (settling_ || needs_review_) settling_ ? stop_again() : review();
}

void RunControl::stop_again() {
    settling_.reset();
    needs_review_ = false;
    target.history.go_to(reviewed_);
    hold(last_stop_);
}

void RunControl::review() {
    while (settling_ &&
           (target.settled(*settling_, reviewed_) || target.history.position() - reviewed_ > kLongestSettling))
        stop_again();
    if (settling_) return;
    if (std::exchange(needs_review_, false)) {
        target.history.go_to(reviewed_);
        hold(go_forward());
        if (settling_) return;
    }
    reviewed_ = target.history.position();
    if (at_rest) at_rest();
}

// An interruption waits for a kernel, since the host times firmware out.
void RunControl::hear_user() {
    const bool is_interrupted = user_.wants_stop();
    if (user_.has_gone()) return target.release();
    if (!is_interrupted || settling_) return;
    if (const auto running = target.running(); !running.empty()) {
        const bool goes_on = last_stop_.processor && target.is_running(*last_stop_.processor);
        stop_for(Signal::kInterrupt, goes_on ? *last_stop_.processor : running[0], std::nullopt);
    }
}

void RunControl::stop_for(Signal signal, Processor processor, std::optional<Origin> origin) {
    if (const auto position = origin ? target.history.find(*origin) : std::nullopt) target.history.go_to(*position);
    hold(Stop{.processor = run_.only.value_or(processor), .signal = signal});
}

/// Returns in the present, to let the card go on.
void RunControl::hold(std::optional<Stop> stop) {
    while (stop) {
        last_stop_ = *stop;
        if (stop->cause == StopCause::kBreakpoint)
            last_breakpoints_[*stop->processor] = target.shown_pc(*stop->processor);
        stop = go_on(user_.on_stop(*stop));
    }
}

void RunControl::go_on_after_others_stop(StopCause cause, const std::optional<Resumption>& resumption) {
    const std::vector<Processor> running = user_.has_gone() ? std::vector<Processor>{} : target.running();
    const bool goes_on = running.empty() || std::ranges::count(running, last_stop_.processor) != 0;
    last_stop_ = {goes_on ? last_stop_.processor : running[0],
                  cause == StopCause::kNewImage ? cause : StopCause::kSignal};
    hold(go_on(resumption));
}

/// Gives the next stop, or nothing once the history has come to the present.
std::optional<Stop> RunControl::go_on(const std::optional<Resumption>& resumption) {
    if (!resumption) {
        target.release();
        return std::nullopt;
    }
    if (resumption->settles) {
        settling_ = resumption->settles;
        reviewed_ = target.history.position();
        target.history.go_to(History::kPresent);
        return std::nullopt;
    }
    has_stepped_ = has_stepped_ && last_stop_.cause == StopCause::kNewImage && resumption->stepper == run_.stepper;
    run_ = *resumption;
    if (has_new_image_ && !run_.is_backward && !run_.is_muted && last_stop_.cause != StopCause::kWatchpoint) {
        const Processor first = *std::exchange(has_new_image_, std::nullopt);
        return new_image_stop(last_stop_.processor.value_or(first));
    }
    const std::optional<Stop> stop = run_.is_backward ? go_backward() : go_forward();
    reviewed_ = target.history.position();
    return stop;
}

bool RunControl::has_left_range(Processor processor) const {
    const u32 pc = target.shown_pc(processor);
    return pc < run_.range_start || pc >= run_.range_end;
}

std::optional<Stop> RunControl::stop_before(Processor processor, bool repeats_poll) const {
    if (run_.is_muted || (run_.only && processor != run_.only)) return std::nullopt;
    if (const u32 pc = target.shown_pc(processor); user_.has_breakpoint(pc)) {
        const auto last = last_breakpoints_.find(processor);
        const bool is_same_wait =
            repeats_poll && (run_.is_backward || (last != last_breakpoints_.end() && last->second == pc));
        if (!is_same_wait) return Stop{processor, StopCause::kBreakpoint};
    }
    if (has_stepped_ && processor == run_.stepper && has_left_range(processor)) return Stop{processor};
    return std::nullopt;
}

// GDB reads the watched value as the thread that stops, so that must be one of the watched core.
std::optional<Stop> RunControl::watched_in(const History::Moment& moment) const {
    for (const Touch& touch : moment.touches)
        for (const Watchpoint& point : user_.watchpoints) {
            if (!point.is_hit_by(touch) || run_.is_muted || (run_.only && run_.only->tile != touch.tile)) continue;
            const bool is_own = touch.origin.tile == touch.tile && target.has(processor_of(touch.origin));
            return Stop{.processor = run_.only.value_or(is_own ? processor_of(touch.origin) : point.owner),
                        .cause = StopCause::kWatchpoint,
                        .watchpoint = point,
                        .touch = touch};
        }
    return std::nullopt;
}

std::optional<Stop> RunControl::go_forward() {
    History& history = target.history;
    if (last_stop_.cause == StopCause::kWatchpoint && run_.stepper && !history.is_present()) {
        history.go_forward();
        return Stop{run_.stepper};
    }
    while (!history.is_present()) {
        const History::Moment moment = history.next();
        const auto processor = moment.instruction ? std::optional(processor_of(*moment.instruction)) : std::nullopt;
        if (auto stop = processor ? stop_before(*processor, moment.repeats_poll) : std::nullopt) return stop;
        if (auto stop = watched_in(moment)) return stop;
        history.go_forward();
        if (!processor || processor != run_.stepper) continue;
        has_stepped_ = true;
        if (run_.only && has_left_range(*processor)) return Stop{processor};
    }
    return std::nullopt;
}

Stop RunControl::go_backward() {
    History& history = target.history;
    while (!history.is_at_start()) {
        const History::Moment moment = history.previous();
        if (last_stop_.cause == StopCause::kWatchpoint && run_.stepper) {
            history.go_back();
            const Touch& touch = last_stop_.touch;
            if (moment.instruction && is_same_instruction(*moment.instruction, touch.origin)) return {run_.stepper};
            const bool is_by_noc = touch.agent == Agent::kNocRead || touch.agent == Agent::kNocWrite;
            if (const auto cause = history.find(touch.origin, is_by_noc ? std::optional(touch.address) : std::nullopt))
                history.go_to(*cause);
            return {run_.stepper};
        }
        if (const auto stop = watched_in(moment)) return *stop;
        history.go_back();
        if (!moment.instruction) continue;
        const Processor processor = processor_of(*moment.instruction);
        if (const auto stop = stop_before(processor, moment.repeats_poll)) return *stop;
        if (processor == run_.stepper) return {processor};
    }
    return {run_.stepper ? run_.stepper : last_stop_.processor, StopCause::kStartOfHistory};
}

}  // namespace ttcpu::debug
