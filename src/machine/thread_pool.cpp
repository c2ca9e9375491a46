#include "machine/thread_pool.h"

#include <chrono>
#include <optional>
#include <utility>

#include "base/threads.h"

namespace ttcpu {
namespace {

constexpr std::chrono::microseconds kPatience{200};

/// Spins until `done`, giving way to other threads now and then. False if `patience` ran out first.
template <class Done>
bool spin_until(Done done, std::chrono::steady_clock::duration patience) {
    std::optional<std::chrono::steady_clock::time_point> start;
    for (u32 spins = 1; !done(); ++spins) {
#if defined(__x86_64__)
        __builtin_ia32_pause();
#endif
        if (spins % 128 != 0) continue;
        const auto now = std::chrono::steady_clock::now();
        if (!start) start = now;
        if (now - *start > patience) return false;
        std::this_thread::yield();
    }
    return true;
}

std::optional<u32> take(std::atomic<u64>& left, bool from_end) {
    for (u64 range = left.load(); u32(range) < range >> 32;)
        if (left.compare_exchange_weak(range, from_end ? range - (u64{1} << 32) : range + 1))
            return from_end ? u32(range >> 32) - 1 : u32(range);
    return std::nullopt;
}

}  // namespace

ThreadPool::~ThreadPool() {
    stopping_ = true;
    job_ += 2;
    job_.notify_all();
    for (std::thread& helper : helpers_) helper.join();
}

void ThreadPool::start_helpers() {
    for (u32 thread = 1; thread < size(); ++thread) helpers_.push_back(background_thread([=, this] { help(thread); }));
}

void ThreadPool::help(u32 thread) {
    for (u32 seen = 0; !stopping_;) {
        if (!spin_until([&] { return job_ != seen; }, kPatience)) job_.wait(seen);
        seen = job_;
        if (seen % 2 == 0) continue;
        ++working_;
        if (job_ == seen) work(thread);
        --working_;
    }
}

void ThreadPool::work(u32 thread) {
    Share& own = shares_[thread];
    for (u32 n = 0; n < size(); ++n)
        while (const auto item = take(shares_[(thread + n) % size()].left, n != 0)) {
            try {
                call_(context_, *item, thread);
            } catch (...) {
                if (own.failure && own.failed_item < *item) continue;
                own.failure = std::current_exception();
                own.failed_item = *item;
            }
        }
}

void ThreadPool::run(u32 first, u32 end, void* context, Call call) {
    if (helpers_.empty()) start_helpers();
    context_ = context;
    call_ = call;
    const auto bound = [&](u64 thread) { return first + (end - first) * thread / size(); };
    for (u32 thread = 0; thread < size(); ++thread) shares_[thread].left = bound(thread + 1) << 32 | bound(thread);
    ++job_;
    job_.notify_all();
    work(0);
    ++job_;
    spin_until([&] { return working_ == 0; }, std::chrono::steady_clock::duration::max());

    std::exception_ptr earliest;
    u32 earliest_item = end;
    for (Share& share : shares_)
        if (auto failure = std::exchange(share.failure, {}); failure && share.failed_item < earliest_item) {
            earliest = std::move(failure);
            earliest_item = share.failed_item;
        }
    if (earliest) std::rethrow_exception(earliest);
}

}  // namespace ttcpu
