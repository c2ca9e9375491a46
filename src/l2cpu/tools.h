// What tools can see of the L2CPU tiles. Calls come between rounds, and a tile's `actor` tells which hart is the cause.
#pragma once

#include <functional>

#include "l2cpu/noc.h"

namespace ttcpu::l2cpu {

class Tile;

/// Follows the caches' lines, and all that enters and leaves the tiles.
class Watcher {
public:
    virtual void on_fill(Tile& tile, u32 slot, Spot home) = 0;
    virtual void before_cached_access(Tile& tile, u32 slot, Access access, u32 offset, u32 bytes) = 0;
    virtual void before_drop(Tile& tile, u32 slot) = 0;
    virtual void on_sleep(Tile& tile, bool flushes_as_it_waits) = 0;

    /// Accesses that leave the tile. A whole line that enters or leaves the cache `is_for_cache`.
    virtual void before_read(Tile& tile, Spot spot, u32 bytes, bool is_for_cache) = 0;
    virtual void before_write(Tile& tile, Spot spot, u32 bytes, bool is_for_cache) = 0;

    virtual void before_host_read(u32 chip, Spot spot, u32 bytes) = 0;

    /// By anything at all. Calls for different banks may overlap.
    virtual void on_dram_write(u32 chip, Spot spot, u32 bytes) = 0;

protected:
    ~Watcher() = default;
};

/// With one, the harts run an instruction at a time. The card stands still for as long as a call takes.
class Stepper {
public:
    virtual void before_step(Tile& tile) = 0;
    virtual void after_step(Tile& tile) = 0;

protected:
    ~Stepper() = default;
};

enum class BadRelease : u8 { kSecond, kTooFast };

struct Tools {
    Watcher* watcher = nullptr;
    Stepper* stepper = nullptr;
    std::function<void(Tile&, BadRelease)> on_bad_release;
    std::optional<u64> seed;  // gives the harts' turns random lengths and orders; set before the tiles are reached
};

}  // namespace ttcpu::l2cpu
