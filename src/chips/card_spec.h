// A product: its chips, the parts of them that the factory has disabled, and the cables between them.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "chips/chip_spec.h"

namespace ttcpu {

constexpr u32 kMostChips = 32;  // as many devices as one PCI bus holds

/// One chip of a card.
struct Die {
    u64 board_id;           // the board's type is in bits 36 to 55
    u32 disabled_lines;     // a bit for each NoC 0 column, or row, of Tensix tiles
    u32 disabled_ethernet;  // a bit for each tile
    std::optional<u8> disabled_dram_bank;
    u8 place_on_board = 0;
    u32 address = 0;  // by which Wormhole's firmware routes: a byte each for rack, shelf, X and Y, from the lowest
    u8 bus = 0;       // a Galaxy's chips each have a PCI bus, which tells their tray; all others share bus 0
    std::optional<u16> number;  // among the chips of all ranks
    u32 rank = 0;               // that holds it
};

/// Channels count a chip's working Ethernet tiles, as TT-Metal does.
struct Port {
    u8 chip, channel;
    bool operator==(const Port&) const = default;
};

struct Link {
    Port one, other;
    bool is_up;
};

struct CardSpec {
    std::string name;
    const ChipSpec* chip;
    std::vector<Die> dies;
    u32 pci_devices = 1;  // the first chips; the host reaches the others over Ethernet
    std::vector<Link> links;
    std::vector<Die> far_dies;  // other ranks' chips that a link leads to. They are numbered after `dies`.

    [[nodiscard]] bool is_far(u32 number) const { return number >= dies.size(); }
    [[nodiscard]] const Die& die(u32 number) const {
        return is_far(number) ? far_dies[number - dies.size()] : dies[number];
    }
};

}  // namespace ttcpu
