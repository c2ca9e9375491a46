// The order of a tile's harts, and when its requests go out, can be taken over.
#pragma once

#include "noc/niu.h"

namespace ttcpu {

class HartTile;

class Pacer {
public:
    /// Gives the harts their turns for this round, and returns the instructions retired. Nothing leaves it to the tile.
    virtual std::optional<u64> run_harts(HartTile& tile, u64 quantum) = 0;

    /// If so, the pacer has the tile carry the request out later.
    virtual bool holds_back(HartTile& tile, const noc::Request& request) = 0;
    [[nodiscard]] virtual bool has_requests(TileId tile) const = 0;

protected:
    ~Pacer() = default;
};

}  // namespace ttcpu
