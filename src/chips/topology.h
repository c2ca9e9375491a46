// Where every tile of a card is: the chips' floorplans, and which Ethernet tiles are joined.
#pragma once

#include "chips/floorplan.h"

namespace ttcpu {

class Topology {
public:
    /// The other end of an Ethernet tile's cable.
    struct Peer {
        TileId tile;
        bool is_up;
    };

    explicit Topology(CardSpec card);
    Topology(const Topology&) = delete;
    Topology& operator=(const Topology&) = delete;

    [[nodiscard]] const CardSpec& card() const { return card_; }
    [[nodiscard]] const ChipSpec& spec() const { return *card_.chip; }
    [[nodiscard]] u32 chips() const { return u32(card_.dies.size()); }

    /// By which the user knows a chip: among those of all ranks.
    [[nodiscard]] u32 number_of(u32 chip) const { return card_.die(chip).number.value_or(chip); }

    /// Far chips have one too, though their tiles are in another process.
    [[nodiscard]] const Floorplan& floorplan(u32 chip) const { return floorplans_[chip]; }

    /// Every TileId but the far chips' is below this, but not all such numbers are tiles.
    [[nodiscard]] u32 tile_ids() const { return tile_id(chips(), 0); }
    [[nodiscard]] Node node(TileId tile) const {
        const Floorplan& plan = floorplan(chip_of(tile));
        return is_l2cpu(tile) ? plan.l2cpu(l2cpu_number(tile)) : plan.hart_tiles()[index_of(tile)];
    }

    /// The coordinates that software on its own chip uses for a tile.
    [[nodiscard]] Coordinate core(TileId tile) const { return floorplan(chip_of(tile)).translated(node(tile)); }

    [[nodiscard]] TileId tile_at(Port port) const;
    [[nodiscard]] Port port_of(TileId ethernet) const;
    [[nodiscard]] std::optional<Peer> peer(TileId ethernet) const;

    /// The rank at the other end of a tile's link, if that is up and leads to a far chip.
    [[nodiscard]] std::optional<u32> rank_beyond(TileId tile) const;

private:
    CardSpec card_;
    std::vector<Floorplan> floorplans_;
};

}  // namespace ttcpu
