// One tile's NoC requests, which leave and land late, in any order that noc/ordering.h allows.
#pragma once

#include <random>
#include <vector>

#include "noc/ordering.h"
#include "tiles/hart_tile.h"

namespace ttcpu {

/// Of one NoC. Times are counted in the tile's rounds.
class LateRequests {
public:
    LateRequests(const Topology& topology, std::mt19937_64& random) : topology_(topology), random_(random) {}

    [[nodiscard]] bool is_empty() const { return held_.empty(); }

    /// As it is issued.
    void add(HartTile& tile, const noc::Request& request, u64 now);

    /// Lets those go on that are due.
    void send(HartTile& tile, u64 now);
    void send_all(HartTile& tile);

private:
    struct Held {
        noc::Request request;
        u8 channel;
        u64 due;
        noc::Parcel parcel;  // of a write that has left L1, but has not landed
        u32 responses = 0;
    };

    [[nodiscard]] bool must_land_before(const Held& earlier, const Held& later) const;
    u64 draw_delay();
    /// False if it has yet to land.
    bool leave(HartTile& tile, Held& held, u64 now);

    const Topology& topology_;
    std::mt19937_64& random_;
    noc::Channels channels_;
    std::vector<Held> held_;  // in the order of their issue
};

}  // namespace ttcpu
