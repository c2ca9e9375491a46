#include "tools/hang/hang_watch.h"

#include "tools/hang/standstill.h"

namespace ttcpu {
namespace {

constexpr double kShortPatience = 2, kLongPatience = 30;
constexpr std::chrono::milliseconds kBetweenLooks{250}, kLongestPauseOfAWaitingHost{1000};

}  // namespace

std::optional<Finding> HangWatch::after_turn(const Scene& scene, const Turn& turn) {
    if (auto timeout = spend_time(scene, turn)) return timeout;
    const u64 accesses = scene.machine.host_accesses();
    const bool host_was_away = turn.end - stillness_.last_call > kLongestPauseOfAWaitingHost;
    if (!turn.is_quiet || accesses != stillness_.host_accesses || host_was_away)
        stillness_ = {.start = turn.end, .next_look = turn.end + kBetweenLooks, .host_accesses = accesses};
    if (!turn.host_waits) return std::nullopt;
    std::optional<Finding> finding;
    if (turn.is_quiet && turn.end > stillness_.next_look) finding = look_for_deadlock(scene, turn.end);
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
    const Standstill standstill(scene);
    if (standstill.is_empty() || standstill.can_go_on()) return std::nullopt;
    const bool has_hope = !patience_ && standstill.host_could_help() && host_may_write_();
    if (!has_hope || waited > kLongPatience) return standstill.as_deadlock();
    if (stillness_.has_warned) return std::nullopt;
    stillness_.has_warned = true;
    return standstill.as_standing(
        "waiting", Severity::kWarning,
        formatted("Only the host can end these waits. It has {} s to; --patience changes that.", kLongPatience));
}

}  // namespace ttcpu
