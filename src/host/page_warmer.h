// TT-Metal's queues are rings of hundreds of MiB in host memory, so a young process keeps touching fresh pages, which
// on some virtual machines costs 2 ms a MiB. This has them made ready ahead of the card, on a thread of its own.
#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>
#include <unordered_set>

#include "base/types.h"

namespace ttcpu {

class PageWarmer {
public:
    static constexpr u64 kPageBytes = 2 << 20, kMostPagesAhead = 16;

    /// `locate` gives the page at one of the card's host addresses, or null.
    explicit PageWarmer(std::function<void*(u64 address)> locate);
    ~PageWarmer();
    PageWarmer(const PageWarmer&) = delete;
    PageWarmer& operator=(const PageWarmer&) = delete;

    /// Warms as many pages after this address as the card has used just before it. No byte changes.
    void on_access(u64 address);

private:
    void run();

    std::function<void*(u64)> locate_;
    std::unordered_set<u64> used_, asked_;
    std::mutex mutex_;
    std::condition_variable changed_;
    std::deque<void*> waiting_;
    bool is_stopping_ = false;
    std::thread thread_;
};

}  // namespace ttcpu
