// Tells a card that hangs, or whose time is up, from one that only waits for the host.
#pragma once

#include <chrono>
#include <functional>

#include "tools/hang/poll_watch.h"
#include "tools/hang/rank_standstills.h"

namespace ttcpu {

class Standstill;

class HangWatch {
public:
    using Clock = std::chrono::steady_clock;

    /// A stretch for which the host has let the card run.
    struct Turn {
        Clock::time_point start, end;
        bool is_quiet, host_waits;

        // In a rank.
        std::string_view in_mpi;  // the function in which the host waits, and not for the card
        u64 rank_events = 0;      // rises as the host enters and leaves those, and as links' writes leave and land
        bool has_writes_under_way = false;
    };

    /// `host_may_write` says whether another thread of the host could still end a kernel's wait.
    explicit HangWatch(std::function<bool()> host_may_write) : host_may_write_(std::move(host_may_write)) {}

    /// From now on, a wait that another rank could end is a deadlock only if all ranks stand still.
    void share_with(RankStandstills& ranks) { ranks_ = &ranks; }

    /// After a deadlock among ranks: those that have a part in its report, in order. If this one has none, its
    /// finding is not to be shown.
    std::vector<u32> take_order_of_reports() { return std::exchange(order_of_reports_, {}); }

    /// In seconds. Without one, a wait that the host could end gets longer than one that it could not.
    void set_patience(std::optional<double> patience) { patience_ = patience; }

    /// Seconds for the card to run. The host's compiling does not count.
    void limit_time(std::optional<double> seconds) { time_left_ = std::optional<Seconds>(seconds); }

    /// A fatal finding, for a deadlock or a time-out; or, once in a long wait, a warning.
    std::optional<Finding> after_turn(const Scene& scene, const Turn& turn);

    /// After showing that warning, which takes time in which the host was not away.
    void resume() { stillness_.last_call = Clock::now(); }

    /// When the kernels that waited have been given up, and before the machine goes.
    void forget() {
        stillness_ = {};
        vigil_ = {};
    }

private:
    using Seconds = std::chrono::duration<double>;

    /// A stretch of time in which the card is quiet, and the host only keeps asking.
    struct Stillness {
        Clock::time_point start, last_call, next_look;
        u64 host_accesses = 0;
    };

    /// The same, whether the card is quiet or not.
    struct Vigil {
        Clock::time_point start, watch_start, next_watch;
        std::unique_ptr<PollWatch> watch;
        u64 tensix_instructions = 0;  // at the last look
        u32 turns_to_watch = 0;
        bool has_warned = false;
        u64 number = 0;
    };

    std::optional<Finding> spend_time(const Scene& scene, const Turn& turn);
    std::optional<Finding> look_for_deadlock(const Scene& scene, Clock::time_point now);
    std::optional<Finding> look_for_polls(const Scene& scene, Clock::time_point now);
    std::optional<Finding> judge(const Standstill& standstill, double waited);
    std::optional<Finding> judge_among_ranks(const Standstill& standstill, double waited);

    std::function<bool()> host_may_write_;
    std::optional<double> patience_;
    std::optional<Seconds> time_left_;
    Stillness stillness_;
    Vigil vigil_;
    u64 vigils_ = 0;
    RankStandstills* ranks_ = nullptr;
    std::string_view in_mpi_;  // as of this turn
    std::vector<u32> order_of_reports_;
};

}  // namespace ttcpu
