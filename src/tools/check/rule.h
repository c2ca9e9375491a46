// A check of one core that stands alone: it needs neither the clocks nor the shadow of L1.
#pragma once

#include "probes/listener.h"
#include "tools/check/complaints.h"

namespace ttcpu::check {

class TileChecker;

/// Each worker has its own, which listens to that tile. It hears dispatch and firmware too: the checker's
/// `kernel_place` is null for what they do.
class Rule : public Listener {
public:
    explicit Rule(TileChecker& checker) : checker_(checker) {}

    /// It must forget the launch before.
    virtual void begin_launch() = 0;
    virtual void on_kernel_end(u32 /*hart*/) {}

protected:
    TileChecker& checker_;
};

using Rules = std::vector<std::unique_ptr<Rule>>;

Rules noc_rules(TileChecker& checker);

}  // namespace ttcpu::check
