// Runs the items of one job on several threads. Jobs are short and many, so helpers spin a little before they sleep.
#pragma once

#include <atomic>
#include <exception>
#include <thread>
#include <vector>

#include "base/types.h"

namespace ttcpu {

class ThreadPool {
public:
    /// The caller counts as thread 0. The others start when they are first needed.
    explicit ThreadPool(u32 threads) : shares_(threads) {}
    ~ThreadPool();
    ThreadPool(const ThreadPool&) = delete;
    ThreadPool& operator=(const ThreadPool&) = delete;

    [[nodiscard]] u32 size() const { return u32(shares_.size()); }

    /// Calls `task(item, thread)` for each item from `first` up to `end`. Rethrows the lowest item's exception.
    template <class Task>
    void run(u32 first, u32 end, Task task) {
        run(first, end, &task,
            [](void* context, u32 item, u32 thread) { (*static_cast<Task*>(context))(item, thread); });
    }

private:
    using Call = void (*)(void* context, u32 item, u32 thread);

    /// Each thread starts on its own run of items, which keeps a tile in one core's cache, then helps the others.
    struct alignas(64) Share {
        std::atomic<u64> left;  // the next item, and above it the end
        u32 failed_item = 0;
        std::exception_ptr failure;
    };

    void run(u32 first, u32 end, void* context, Call call);
    void start_helpers();
    void help(u32 thread);
    void work(u32 thread);

    std::vector<Share> shares_;
    std::vector<std::thread> helpers_;
    void* context_ = nullptr;
    Call call_ = nullptr;
    alignas(64) std::atomic<u32> job_{0};  // odd while a job is open
    std::atomic<bool> stopping_{false};
    alignas(64) std::atomic<u32> working_{0};
};

}  // namespace ttcpu
