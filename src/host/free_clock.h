// Keeps a card running while the host does not wait for it.
#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <functional>
#include <mutex>
#include <thread>

namespace ttcpu {

class FreeClock {
public:
    /// `tick` runs the card for a short while, on the clock's own thread, and returns whether to go on at once.
    /// Even a quiet card is looked at, as a kernel may wait for the time, or for host memory that changes unannounced.
    explicit FreeClock(std::function<bool()> tick,
                       std::chrono::milliseconds longest_rest = std::chrono::milliseconds{100});
    /// Waits for a tick that is under way.
    ~FreeClock();
    FreeClock(const FreeClock&) = delete;
    FreeClock& operator=(const FreeClock&) = delete;

    /// Call when the host has written to the card.
    void nudge();

private:
    void run(const std::function<bool()>& tick);

    std::chrono::milliseconds longest_rest_;
    std::mutex mutex_;
    std::condition_variable changed_;
    std::atomic<bool> is_nudged_ = false, is_stopping_ = false;
    std::thread thread_;
};

}  // namespace ttcpu
