#include "tools/hang/hang_watch.h"

#include "tools/hang/standstill.h"

namespace ttcpu {
namespace {

constexpr double kShortPatience = 2, kLongPatience = 30;
constexpr std::chrono::milliseconds kBetweenLooks{250}, kLongestPauseOfAWaitingHost{1000};

// Watched harts are interpreted, so that takes at most an eighth of the time.
constexpr u32 kFewestWatchedTurns = 4, kMostWatchedTurns = 1024, kPausePerWatch = 7;

}  // namespace

std::optional<Finding> HangWatch::after_turn(const Scene& scene, const Turn& turn) {
    if (auto timeout = spend_time(scene, turn)) return timeout;
    const u64 accesses = scene.machine.host_accesses() + turn.rank_events;
    const bool host_was_away = turn.end - stillness_.last_call > kLongestPauseOfAWaitingHost;
    if (accesses != stillness_.host_accesses || turn.start - stillness_.last_call > kLongestPauseOfAWaitingHost)
        vigil_ = {.start = turn.end, .number = ++vigils_};
    if (!turn.is_quiet || accesses != stillness_.host_accesses || host_was_away)
        stillness_ = {.start = turn.end, .next_look = turn.end + kBetweenLooks, .host_accesses = accesses};
    if (!turn.host_waits) return std::nullopt;
    in_mpi_ = turn.in_mpi;
    std::optional<Finding> finding;
    if (!turn.has_writes_under_way) {
        if (turn.is_quiet && turn.end > stillness_.next_look) finding = look_for_deadlock(scene, turn.end);
        if (!finding) finding = look_for_polls(scene, turn.end);
    }
    resume();
    return finding;
}

std::optional<Finding> HangWatch::spend_time(const Scene& scene, const Turn& turn) {
    if (!time_left_) return std::nullopt;
    const bool host_kept_waiting = turn.start - stillness_.last_call < kBetweenLooks;
    *time_left_ -= turn.end - (host_kept_waiting ? stillness_.last_call : turn.start);
    if (time_left_->count() > 0) return std::nullopt;
    const Standstill standstill(scene);
    if (standstill.is_empty()) return std::nullopt;
    return standstill.as_standing("timeout", Severity::kFatal, "The time is up. This is where the processors stand.");
}

// Quiet is not deadlock: another thread of the host may yet write the word that a kernel waits for.
std::optional<Finding> HangWatch::look_for_deadlock(const Scene& scene, Clock::time_point now) {
    stillness_.next_look = now + kBetweenLooks;
    const double waited = Seconds(now - stillness_.start).count();
    if (waited < patience_.value_or(kShortPatience)) return std::nullopt;
    return judge(Standstill(scene), waited);
}

std::optional<Finding> HangWatch::look_for_polls(const Scene& scene, Clock::time_point now) {
    const double waited = Seconds(now - vigil_.start).count();
    if (!vigil_.watch) {
        if (waited < patience_.value_or(kShortPatience) || now < vigil_.next_watch) return std::nullopt;
        const u64 done = scene.machine.counters(std::nullopt).tensix_instructions;
        if (std::exchange(vigil_.tensix_instructions, done) != done) {  // a card that computes is not worth slowing
            vigil_.next_watch = now + kBetweenLooks;
            return std::nullopt;
        }
        vigil_.turns_to_watch = std::clamp(2 * vigil_.turns_to_watch, kFewestWatchedTurns, kMostWatchedTurns);
        vigil_.watch = std::make_unique<PollWatch>(scene, vigil_.turns_to_watch);
        vigil_.watch_start = now;
        return std::nullopt;
    }
    const PollWatch::Outcome outcome = vigil_.watch->after_turn();
    if (outcome == PollWatch::Outcome::kTooEarly) return std::nullopt;
    const std::unique_ptr<PollWatch> watch = std::move(vigil_.watch);
    vigil_.next_watch = now + kBetweenLooks + kPausePerWatch * (now - vigil_.watch_start);
    if (outcome == PollWatch::Outcome::kGetsOn) return std::nullopt;
    vigil_.turns_to_watch /= 2;  // so many were enough
    return judge(Standstill(scene, watch->waits()), waited);
}

std::optional<Finding> HangWatch::judge(const Standstill& standstill, double waited) {
    if (standstill.can_go_on()) return std::nullopt;
    if (ranks_ != nullptr && (standstill.is_empty() || standstill.rank_could_help()))
        return judge_among_ranks(standstill, waited);
    if (standstill.is_empty()) return std::nullopt;
    const bool has_hope = !patience_ && standstill.host_could_help() && host_may_write_();
    if (!has_hope || waited > kLongPatience) return standstill.as_deadlock();
    if (std::exchange(vigil_.has_warned, true)) return std::nullopt;
    return standstill.as_standing(
        "waiting", Severity::kWarning,
        formatted("Only the host can end these waits. It has {} s to; --patience changes that.", kLongPatience));
}

// Any other call of MPI may be moving much data, and a host with no kernel to wait for may be polling for a while.
std::optional<Finding> HangWatch::judge_among_ranks(const Standstill& standstill, double waited) {
    const bool waits_for_all = in_mpi_ == "MPI_Barrier" || in_mpi_ == "MPI_Finalize";
    const bool is_stuck = in_mpi_.empty() ? !standstill.is_empty() : waits_for_all;
    const bool has_hope = !is_stuck || (in_mpi_ != "MPI_Finalize" && host_may_write_());
    if (!patience_ && has_hope && waited < kLongPatience) return std::nullopt;
    RankWait wait = standstill.as_rank_wait();
    wait.in_mpi = in_mpi_;
    wait.is_overdue = waited > kLongPatience;
    const auto deadlock = ranks_->stand_still(vigil_.number, std::move(wait));
    if (!deadlock) return std::nullopt;

    order_of_reports_ = deadlock->order;
    Finding finding{.kind = "deadlock", .severity = Severity::kFatal};
    if (!standstill.is_empty()) finding = standstill.as_deadlock();
    finding.text = deadlock->order[0] == ranks_->rank()
                       ? "No rank can go on: this is a deadlock. Each is listed after its cause." + deadlock->chain
                       : "This is part of the same deadlock.";
    if (!standstill.is_empty()) finding.text += formatted("\nThese are the waits of rank {}.", ranks_->rank());
    finding.help =
        standstill.is_empty()
            ? "all ranks must wait for each other in the same order. Synchronising a mesh, and closing it, are "
              "barriers too."
            : "all ranks of a mesh must launch the same collectives in the same order, and each receive on a "
              "socket needs its send.";
    return finding;
}

}  // namespace ttcpu
