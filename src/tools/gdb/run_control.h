// Decides where the card stops. The card's own order of events is never changed: it runs a little ahead, and a stop
// is shown by going back in its history. So forwards and backwards follow the same rules.
#pragma once

#include <functional>

#include "tools/gdb/inferior.h"
#include "tools/gdb/target.h"

namespace ttcpu::debug {

struct Watchpoint {
    WatchKind kind;
    u32 address, bytes;
    Processor owner;  // whose view of memory the address is in

    [[nodiscard]] bool is_hit_by(const Touch& touch) const;
};

struct Stop {
    std::optional<Processor> processor;  // none while no kernel runs
    StopCause cause = StopCause::kSignal;
    Signal signal = Signal::kTrap;

    // GDB is told of a watched access before it happens, and then steps over it.
    Watchpoint watchpoint{};
    Touch touch{};
};

struct Resumption {
    bool is_backward = false;
    bool is_muted = false;  // as `only`, for a thread that is no processor of these
    std::optional<Processor> stepper;
    u32 range_start = 0, range_end = 0;  // where the stepper goes on stepping
    std::optional<Processor> only;       // the others run too, as they must, but do not stop

    /// Instead of all that: run on unseen until this processor's Tensix instructions are over, and stop as before.
    std::optional<Processor> settles;
};

class RunControl final : Target::Controller {
public:
    class User {
    public:
        /// Takes as long as the card is held. Nothing once the debugger has gone.
        virtual std::optional<Resumption> on_stop(const Stop& stop) = 0;
        /// None of these waits. The first stays true until a signal has stopped the card.
        virtual bool wants_stop() = 0;
        [[nodiscard]] virtual bool has_gone() const = 0;
        [[nodiscard]] virtual bool has_breakpoint(u32 pc) const = 0;

        std::vector<Watchpoint> watchpoints;

    protected:
        ~User() = default;
    };

    RunControl(const Scene& scene, Images& images, User& user) : target(scene, images, *this), user_(user) {}

    /// With `origin`, it first goes back to just before that instruction last ran.
    void stop_for(Signal signal, Processor processor, std::optional<Origin> origin);

    /// Call before a stop of other cores: the stops that are still to be told come first.
    void catch_up();

    /// Call when the user lets the card go on from a stop of other cores. Returns in the present.
    void go_on_after_others_stop(StopCause cause, const std::optional<Resumption>& resumption);

    /// Call now and then, even while the card is quiet.
    void hear_user();

    /// Call when the card cannot go on.
    void end_settling();

    /// Called wherever the card could be held, and it may call `stop_for`.
    std::function<void()> at_rest;

    Target target;

private:
    void on_new_image(Processor processor) override;
    void before_instruction(Processor processor, bool may_stall, bool repeats_poll) override;
    void after_instruction(Processor processor, bool has_retired) override;
    void between_turns() override;
    bool on_touch(const Touch& touch) override;

    void review();
    void stop_again();
    [[nodiscard]] Stop new_image_stop(Processor processor) const;
    void hold(std::optional<Stop> stop);
    std::optional<Stop> go_on(const std::optional<Resumption>& resumption);
    std::optional<Stop> go_forward();
    Stop go_backward();
    [[nodiscard]] std::optional<Stop> stop_before(Processor processor, bool repeats_poll) const;
    [[nodiscard]] std::optional<Stop> watched_in(const History::Moment& moment) const;
    [[nodiscard]] bool has_left_range(Processor processor) const;
    [[nodiscard]] Processor expected(Processor otherwise) const;

    User& user_;
    Resumption run_;
    Stop last_stop_;
    std::map<Processor, u32> last_breakpoints_;
    History::Position reviewed_ = 0;  // no stop before this is still to be told
    std::optional<Processor> settling_;
    std::optional<Processor> has_new_image_;  // of which GDB could not be told yet
    u32 rests_ = 0;
    bool needs_review_ = false, is_due_to_stop_ = false, has_stepped_ = false;
};

}  // namespace ttcpu::debug
