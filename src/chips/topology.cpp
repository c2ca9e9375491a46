#include "chips/topology.h"

namespace ttcpu {

Topology::Topology(CardSpec card) : card_(std::move(card)) {
    const size_t chips = card_.dies.size() + card_.far_dies.size();
    floorplans_.reserve(chips);
    for (u32 chip = 0; chip < chips; ++chip) floorplans_.emplace_back(card_, chip);
}

TileId Topology::tile_at(Port port) const { return tile_id(port.chip, floorplan(port.chip).workers() + port.channel); }

Port Topology::port_of(TileId ethernet) const {
    return {u8(chip_of(ethernet)), u8(index_of(ethernet) - floorplan(chip_of(ethernet)).workers())};
}

std::optional<Topology::Peer> Topology::peer(TileId ethernet) const {
    const Port port = port_of(ethernet);
    for (const Link& link : card_.links)
        if (link.one == port || link.other == port)
            return Peer{tile_at(link.one == port ? link.other : link.one), link.is_up};
    return std::nullopt;
}

std::optional<u32> Topology::rank_beyond(TileId tile) const {
    const auto cable = node(tile).kind == NodeKind::kEthernet ? peer(tile) : std::nullopt;
    if (!cable || !cable->is_up || !card_.is_far(chip_of(cable->tile))) return std::nullopt;
    return card_.die(chip_of(cable->tile)).rank;
}

}  // namespace ttcpu
