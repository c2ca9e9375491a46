#include "tools/gdb/x280_watchpoints.h"

namespace ttcpu::debug {

bool X280Watchpoints::add(X280Thread owner, const Watch& watch) {
    if (watch.kind != WatchKind::kWrite || watch.bytes > kLongestReply || points_.size() >= kMostPoints) return false;
    Point point{owner.tile, watch, owner.extents(watch.address, watch.bytes), {}};
    const bool may_be_mapped_later = x280_system(*owner.tile) || !x280::Satp(owner.state().satp).is_bare();
    if (point.extents.empty() && !may_be_mapped_later) return false;
    point.value = present_value(point);
    points_.push_back(std::move(point));
    context_.reset();
    return true;
}

void X280Watchpoints::remove(const Watch& watch) {
    std::erase_if(points_, [&](const Point& point) { return point.watch == watch; });
}

void X280Watchpoints::before_step(X280Thread thread) {
    const x280::Hart& hart = thread.state();
    const Context context{thread, hart.satp, hart.traps, hart.mode};
    if (std::exchange(context_, context) == context) return;
    for (Point& point : points_) {
        if (point.tile != thread.tile) continue;
        std::vector<Extent> extents = thread.extents(point.watch.address, point.watch.bytes);
        if (extents == point.extents) continue;
        point.extents = std::move(extents);
        point.value = present_value(point);  // another page, as in another process, is no change
    }
}

std::optional<Watch> X280Watchpoints::after_step(X280Thread thread) {
    for (Point& point : points_) {
        if (point.tile != thread.tile || present_value(point) == point.value) continue;
        point.value = scratch_;
        return point.watch;
    }
    return std::nullopt;
}

const std::vector<u8>& X280Watchpoints::present_value(const Point& point) {
    scratch_.resize(point.extents.empty() ? 0 : point.watch.bytes);
    u8* to = scratch_.data();
    for (const auto [physical, bytes] : point.extents) {
        point.tile->peek(physical, to, bytes);
        to += bytes;
    }
    return scratch_;
}

}  // namespace ttcpu::debug
