// The one tool that steers the card: it orders the harts, and decides when a NoC request leaves and completes.
// Those that only watch are in probes/listener.h.
#pragma once

#include "noc/niu.h"
#include "probes/probes.h"

namespace ttcpu {

class HartTile;
class TileSet;

/// As it stands this is the eager policy: harts take regular turns, and a request leaves and completes as it is issued.
/// tools/shuffle and tools/timing override it. Calls that name a tile come on the thread that runs that tile.
class Policy {
public:
    virtual ~Policy() = default;

    // The order of the harts.

    /// Gives the harts their turns for this round, and returns the instructions retired.
    virtual u64 run_harts(HartTile& tile, u64 quantum);

    /// If so, the Tensix thread waits, and tries again when the coprocessor is next resumed. It is asked only of what
    /// harts could notice, and only while the tile's Probe::kTensix is heard.
    virtual bool holds_instruction(TileId /*tile*/, u32 /*thread*/, u32 /*word*/) { return false; }

    /// With one, the turns of X280 harts get random lengths and orders. It is read when those tiles are first reached.
    [[nodiscard]] virtual std::optional<u64> x280_seed() const { return std::nullopt; }

    // A request's way: it is issued, leaves and completes. HartTile has the steps.

    virtual void on_issue(HartTile& tile, const noc::Request& request);

    /// Between rounds: a posted read of a tile without harts has landed in `tile`, and is to be completed there.
    virtual void on_read_served(HartTile& tile, const noc::Packet& request);

    /// A write over an Ethernet link has been made, and is to be posted.
    virtual void on_link_write(HartTile& tile, const noc::Packet& packet);

    /// Whether a request of the tile has yet to leave or complete, so that the tile needs another round.
    [[nodiscard]] virtual bool holds_requests(TileId /*tile*/) const { return false; }

    /// The tile's kernels have been given up, and its state put back.
    virtual void abandon(TileId /*tile*/) {}

    // Time. These come between rounds.

    /// In cycles, how far the rounds have come, if the policy gives time real costs. Such a one keeps the tiles that
    /// wait until a time, in the scheduler's stead, and the two below are for it.
    [[nodiscard]] virtual std::optional<u64> now() const { return std::nullopt; }

    enum class Aim : u8 {
        kHearHost,  // the first round of a call from the host
        kGoOn,
        kLandPackets,  // deliver all that is on its way, and run no hart
    };

    /// `ready` holds the tiles that were written to from outside, and gains those that are due. False if none is.
    virtual bool add_due_tiles(TileSet& /*ready*/, Aim /*aim*/) { return false; }

    /// For the sake of X280 harts, the next choice lets about that many cycles pass at most, and may then find no tile
    /// due. With 0, a little time passes even if no tile will ever be.
    virtual void limit_step(std::optional<u64> /*cycles*/) {}
};

/// What is attached to a machine. Each tile starts with these.
struct Tools {
    Probes probes;
    Policy* policy;
};

}  // namespace ttcpu
