// Events, by their time and then in the order that they were added.
#pragma once

#include <algorithm>
#include <vector>

#include "chips/costs.h"

namespace ttcpu::timing {

template <class Item>
class EventQueue {
public:
    [[nodiscard]] bool empty() const { return heap_.empty(); }
    [[nodiscard]] u64 next_time() const { return empty() ? kNever : heap_.front().time; }

    void add(u64 time, Item item) {
        heap_.push_back({time, added_++, std::move(item)});
        std::ranges::push_heap(heap_, IsLater{});
    }

    Item take() {
        std::ranges::pop_heap(heap_, IsLater{});
        Item item = std::move(heap_.back().item);
        heap_.pop_back();
        return item;
    }

private:
    struct Entry {
        u64 time, order;
        Item item;
    };
    struct IsLater {
        bool operator()(const Entry& a, const Entry& b) const {
            return a.time != b.time ? a.time > b.time : a.order > b.order;
        }
    };

    std::vector<Entry> heap_;
    u64 added_ = 0;
};

}  // namespace ttcpu::timing
