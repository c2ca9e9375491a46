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

protected:
    ~Timekeeper() = default;
};

}  // namespace ttcpu
