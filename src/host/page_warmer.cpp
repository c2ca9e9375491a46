#include "host/page_warmer.h"

#include <sys/mman.h>

#include "base/threads.h"

namespace ttcpu {
namespace {

constexpr int kPopulateWrite = 23;  // older C libraries lack MADV_POPULATE_WRITE, and older kernels just refuse it

}  // namespace

PageWarmer::PageWarmer(std::function<void*(u64)> locate)
    : locate_(std::move(locate)), thread_(background_thread([this] { run(); })) {}

PageWarmer::~PageWarmer() {
    {
        const std::scoped_lock lock(mutex_);
        is_stopping_ = true;
    }
    changed_.notify_one();
    thread_.join();
}

void PageWarmer::on_access(u64 address) {
    const u64 page = address / kPageBytes;
    if (!used_.insert(page).second) return;
    const std::scoped_lock lock(mutex_);
    for (u64 n = 1; n <= kMostPagesAhead && used_.contains(page - n); ++n)
        if (void* const start = locate_((page + n) * kPageBytes); start != nullptr && asked_.insert(page + n).second)
            waiting_.push_back(start);
    changed_.notify_one();
}

void PageWarmer::run() {
    for (std::unique_lock lock(mutex_);; lock.lock()) {
        // A plain wait would need a newer libstdc++ than the wheel may.
        changed_.wait_until(lock, std::chrono::steady_clock::time_point::max(),
                            [&] { return is_stopping_ || !waiting_.empty(); });
        if (is_stopping_) return;
        void* const start = waiting_.front();
        waiting_.pop_front();
        lock.unlock();
        madvise(start, kPageBytes, kPopulateWrite);
    }
}

}  // namespace ttcpu
