#include "tools/gdb/x280_debugger.h"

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

X280Debugger::X280Debugger(int socket) : server_(socket) { server_.hold(std::nullopt, Signal::kTrap); }

void X280Debugger::attach(const Scene& scene, std::function<void()> at_rest) {
    machine_ = &scene.machine;
    at_rest_ = std::move(at_rest);
    server_.aim_at(machine_);
    machine_->attach(*this);
}

void X280Debugger::detach() {
    if (machine_ != nullptr) machine_->detach(*this);
    machine_ = nullptr;
    server_.aim_at(nullptr);
}

bool X280Debugger::may_stop(X280Thread thread) const {
    return server_.is_open() && (!server_.steps_alone || server_.stepper == thread);
}

void X280Debugger::stop_at(const Finding& finding) {
    const auto site = std::ranges::find_if(finding.sites, [](const auto& one) { return one.place.x280 != nullptr; });
    if (machine_ == nullptr || site == finding.sites.end() || !server_.is_open()) return;
    server_.print(headline_of(finding));
    const X280Thread thread{&l2cpu_tile(*machine_, site->place.tile), site->place.hart};
    if (just_stepped_ == thread) {
        hold_before_last_step(thread, Signal::kAbort);
    } else {
        server_.hold(thread, Signal::kAbort);
    }
}

void X280Debugger::hear_user(bool /*is_quiet*/) {
    if (machine_ == nullptr) return;
    if (server_.is_interrupted()) {
        const std::vector<X280Thread> threads = x280_threads(*machine_);
        server_.hold(threads.empty() ? std::nullopt : std::optional(threads[0]), Signal::kInterrupt);
    }
    if (!server_.is_open()) return detach();
    if (server_.stepper) server_.stepper->tile->recheck_polls();  // one that polls would get no turn
}

void X280Debugger::before_x280_step(l2cpu::Tile& tile) {
    const X280Thread thread{&tile, tile.actor()->id};
    const x280::Hart& hart = thread.state();
    if (may_stop(thread)) {
        if (auto image = x280_image_entered_at(tile, hart.pc); image && server_.images[tile.id()] != *image) {
            std::erase_if(server_.images, [&](const auto& known) { return known.second.entry == image->entry; });
            server_.images[tile.id()] = std::move(*image);
            server_.hold(thread, Signal::kTrap, StopCause::kNewImage);
        }
        if (server_.breakpoints.contains(hart.pc)) server_.hold(thread, Signal::kTrap, StopCause::kBreakpoint);
    }
    pc_before_ = hart.pc;
    traps_before_ = hart.traps;
}

void X280Debugger::after_x280_step(l2cpu::Tile& tile) {
    const X280Thread thread{&tile, tile.actor()->id};
    if (!may_stop(thread)) return;
    if (thread.state().traps != traps_before_ && x280::Cause(thread.state().mcause) != x280::Cause::kEnvironmentCall) {
        hold_before_last_step(thread, signal_of(x280::Cause(thread.state().mcause)));
    } else if (const auto address = changed_watchpoint(thread)) {
        server_.hold(thread, Signal::kTrap, StopCause::kWatchpoint, *address);
    } else if (server_.stepper == thread) {
        server_.hold(thread, Signal::kTrap);
    }
    just_stepped_ = thread;
    at_rest_();
    just_stepped_.reset();
}

// The hart is shown at the instruction, and then goes on from where that led.
void X280Debugger::hold_before_last_step(X280Thread thread, Signal signal) {
    x280::Hart& hart = thread.state();
    const u64 next = std::exchange(hart.pc, pc_before_);
    server_.hold(thread, signal);
    if (hart.pc == pc_before_) hart.pc = next;
}

std::optional<u64> X280Debugger::changed_watchpoint(X280Thread thread) {
    for (X280Server::Watchpoint& point : server_.watchpoints) {
        if (point.owner.tile != thread.tile) continue;
        std::vector<u8> value = thread.read(point.address, u32(point.value.size()));
        if (value == point.value) continue;
        point.value = std::move(value);
        return point.address;
    }
    return std::nullopt;
}

}  // namespace ttcpu::debug
