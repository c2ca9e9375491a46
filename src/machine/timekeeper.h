// A pacer that gives virtual time real costs, and so also says which tiles are due in each round.
#pragma once

#include "machine/tile_set.h"
#include "tiles/pacer.h"

namespace ttcpu {

class Timekeeper : public Pacer {
public:
    enum class Aim : u8 {
        kHearHost,  // the first round of a call from the host
        kGoOn,
        kLandPackets,  // deliver all that is on its way, and run no hart
    };

    /// `tiles` holds those that were written to from outside, and gains those that are due. False if none is.
    virtual bool choose_tiles(TileSet& tiles, Aim aim) = 0;

    /// In cycles: how far the rounds have come.
    [[nodiscard]] virtual u64 now() const = 0;

    /// For the sake of harts that it does not run, the next choice lets about that many cycles pass at most, and may
    /// then find no tile due. With 0, a little time passes even if no tile will ever be.
    virtual void limit_step(std::optional<u64> cycles) = 0;

protected:
    ~Timekeeper() = default;
};

}  // namespace ttcpu
