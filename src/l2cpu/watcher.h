// What a tool can see of the L2CPU tiles. Calls come between rounds, on one thread.
#pragma once

#include "l2cpu/noc.h"

namespace ttcpu::l2cpu {

class Tile;

/// The tile's `actor` tells which hart is the cause, if one is.
class Watcher {
public:
    virtual ~Watcher() = default;

    virtual void on_second_release(Tile& /*tile*/) {}
    virtual void on_fast_release(Tile& /*tile*/, u32 /*mhz*/) {}

    /// If not, harts reach memory by shortcuts, and `on_cached_access` and `on_lim_store` miss their accesses.
    [[nodiscard]] virtual bool follows_lines() const { return false; }

    virtual void on_fill(Tile& /*tile*/, u32 /*slot*/, Spot /*home*/) {}
    virtual void on_cached_access(Tile& /*tile*/, u32 /*slot*/, Access /*access*/, u32 /*offset*/, u32 /*bytes*/) {}
    virtual void before_drop(Tile& /*tile*/, u32 /*slot*/) {}
    virtual void on_flush(Tile& /*tile*/) {}
    virtual void on_sleep(Tile& /*tile*/, bool /*flushes_as_it_waits*/) {}

    /// Before the host or a hart reads memory that a cache might hold. `reader` is null for the host.
    virtual void on_read(u32 /*chip*/, Spot /*spot*/, u32 /*bytes*/, Tile* /*reader*/) {}

    /// Before a hart reads or writes a tile that has harts.
    virtual void on_l1_read(Tile& /*tile*/, Spot /*spot*/, u32 /*bytes*/) {}
    virtual void on_l1_write(Tile& /*tile*/, Spot /*spot*/, const void* /*data*/, u32 /*bytes*/) {}

    /// If so, the harts run an instruction at a time, and `may_step` can hold one back.
    [[nodiscard]] virtual bool steps_harts() const { return false; }
    virtual void before_step(Tile& /*tile*/) {}
};

}  // namespace ttcpu::l2cpu
