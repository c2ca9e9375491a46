// Decides where the X280 harts stop. They keep no history, so they run only forwards.
#pragma once

#include <functional>

#include "tools/gdb/x280_inferior.h"

namespace ttcpu::debug {

class X280Control final : private Listener {
public:
    class User {
    public:
        /// Comes before each stop, and may show the user others first. False once the debugger has gone.
        virtual bool hart_may_stop() = 0;
        /// Takes as long as the card is held.
        virtual void on_hart_stop(const StopReply& stop) = 0;

    protected:
        ~User() = default;
    };

    /// It attaches itself to the machine. `at_rest` is called after each step, and may call `stop_for_finding`.
    X280Control(Machine& machine, X280Inferior& harts, User& user, std::function<void()> at_rest);
    ~X280Control() override;
    X280Control(const X280Control&) = delete;
    X280Control& operator=(const X280Control&) = delete;

    void stop_for_finding(TileId tile, u32 hart);
    void interrupt();

    /// Call now and then: a hart that polls would get no turn for its step.
    void wake_stepper();

private:
    [[nodiscard]] ProbeSet probes() const override { return {Probe::kX280Steps}; }
    [[nodiscard]] bool wants_x280_steps(const l2cpu::Tile& tile) const override;
    void before_x280_step(l2cpu::Tile& tile) override;
    void after_x280_step(l2cpu::Tile& tile) override;

    template <class IsDue>
    bool stops(X280Thread thread, IsDue is_due);
    [[nodiscard]] bool is_trap_a_failure(X280Thread thread) const;
    [[nodiscard]] bool is_stepper(X280Thread thread) const;
    [[nodiscard]] bool steps_over_handlers() const;
    void look_for_return(X280Thread thread);
    void end_step(X280Thread thread);
    void hold(X280Thread thread, StopReply stop);
    void hold_before_last_step(X280Thread thread, Signal signal);

    Machine& machine_;
    X280Inferior& harts_;
    User& user_;
    std::function<void()> at_rest_;
    std::optional<X280Thread> just_stepped_, last_held_;
    u64 pc_before_ = 0, traps_before_ = 0;
    x280::Mode mode_before_ = x280::Mode::kMachine;
    bool has_new_image_ = false;  // of which GDB has not been told
};

}  // namespace ttcpu::debug
