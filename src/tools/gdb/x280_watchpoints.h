// Watchpoints on the X280's virtual addresses. They find a change by comparing after each step.
#pragma once

#include "tools/gdb/x280_target.h"

namespace ttcpu::debug {

class X280Watchpoints {
public:
    [[nodiscard]] bool empty() const { return points_.empty(); }

    /// It belongs to the cluster, and to whichever memory its harts have at that address. False if that is refused.
    bool add(X280Thread owner, const Watch& watch);
    void remove(const Watch& watch);

    void before_step(X280Thread thread);

    /// One whose bytes have changed.
    std::optional<Watch> after_step(X280Thread thread);

private:
    struct Point {
        l2cpu::Tile* tile;
        Watch watch;
        std::vector<Extent> extents;  // none while it is not mapped
        std::vector<u8> value;
    };

    /// Addresses are translated again when any of this changes.
    struct Context {
        X280Thread thread;
        u64 satp, traps;
        x280::Mode mode;
        bool operator==(const Context&) const = default;
    };

    const std::vector<u8>& present_value(const Point& point);

    std::vector<Point> points_;
    std::optional<Context> context_;
    std::vector<u8> scratch_;
};

}  // namespace ttcpu::debug
