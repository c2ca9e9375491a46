#include "host/free_clock.h"

#include <algorithm>

#include "base/threads.h"

namespace ttcpu {
namespace {

constexpr std::chrono::milliseconds kShortestRest{1};

}  // namespace

FreeClock::FreeClock(std::function<bool()> tick, std::chrono::milliseconds longest_rest)
    : longest_rest_(longest_rest), thread_(background_thread([this, tick = std::move(tick)] { run(tick); })) {}

FreeClock::~FreeClock() {
    is_stopping_ = true;
    nudge();
    thread_.join();
}

void FreeClock::nudge() {
    if (is_nudged_.exchange(true)) return;
    const std::scoped_lock lock(mutex_);
    changed_.notify_one();
}

void FreeClock::run(const std::function<bool()>& tick) {
    for (auto rest = kShortestRest; !is_stopping_; rest = std::min(2 * rest, longest_rest_)) {
        std::this_thread::sleep_for(kShortestRest);  // a burst of writes wakes this thread only once
        if (is_nudged_.exchange(false)) rest = kShortestRest;
        while (!is_stopping_ && tick()) rest = kShortestRest;
        std::unique_lock lock(mutex_);
        changed_.wait_for(lock, rest, [&] { return is_nudged_ || is_stopping_; });
    }
}

}  // namespace ttcpu
