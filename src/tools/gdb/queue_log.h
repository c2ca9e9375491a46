// A processor runs ahead of the Tensix instructions that it has queued. This tells when each of them was over.
#pragma once

#include <algorithm>

#include "tensix/state.h"
#include "tools/gdb/history.h"

namespace ttcpu::debug {

class QueueLog {
public:
    using Position = History::Position;

    /// Call wherever the card could be held.
    void update(const tensix::State& tensix, u32 thread, Position now) {
        const tensix::Frontend& front = tensix.threads[thread].frontend;
        const bool has_queue = flag(tensix.backlog, thread);
        if (!has_queue && tensix.threads[thread].wait.blocked_units == 0) return finish_before(std::nullopt, now);
        const u32 last = has_queue ? (front.head + front.size - 1) % tensix::Frontend::kPlaces : kWaitGate;
        if (!has_queue && waiting_ != 0) {
            finish_before(words_.back().place, now);
            words_.back().place = kWaitGate;
        }
        if (waiting_ != 0 && words_.back().place == last) return;
        if (words_.size() == kMostWords) words_.pop_front();
        words_.push_back({.pushed = now, .place = last});
        ++waiting_;
    }

    /// Call after an instruction has run, and before the history has its changes.
    void on_executed(const tensix::Frontend& front, Position now) { finish_before(front.current_place, now); }

    /// When all that had been queued by `position` was over. Nothing if it is not yet.
    [[nodiscard]] std::optional<Position> settled(Position position) const {
        const auto after = std::ranges::upper_bound(words_, position, {}, &Word::pushed);
        if (after == words_.begin()) return position;
        if (size_t(words_.end() - after) < waiting_) return std::nullopt;
        return std::max(position, std::prev(after)->done);
    }

private:
    static constexpr size_t kMostWords = 1 << 18;
    static constexpr u32 kWaitGate = tensix::Frontend::kPlaces;

    struct Word {
        Position pushed, done;
        u32 place;  // in the queue
    };

    void finish_before(std::optional<u32> place, Position now) {
        for (; waiting_ != 0 && words_[words_.size() - waiting_].place != place; --waiting_)
            words_[words_.size() - waiting_].done = now;
    }

    std::deque<Word> words_;
    size_t waiting_ = 0;
};

}  // namespace ttcpu::debug
