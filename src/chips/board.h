// What depends on the board that a chip is on.
#pragma once

#include "chips/card_spec.h"

namespace ttcpu {

constexpr u32 board_type(const Die& die) { return u32(die.board_id >> 36); }
constexpr bool is_on_wormhole_galaxy(const Die& die) { return board_type(die) == 0x35; }

/// The two chips of a p300 mirror each other, so the second faces the host with its other PCIe tile.
constexpr bool uses_second_pcie_tile(const Die& die) {
    return board_type(die) >= 0x44 && board_type(die) <= 0x46 && die.place_on_board == 1;
}
constexpr Coordinate pcie_tile(const ChipSpec& spec, const Die& die) {
    return uses_second_pcie_tile(die) ? Coordinate{11, 0} : spec.pcie;
}

/// With a bundle before 18.12, UMD cannot tell at which channel a Blackhole's link to another host ends.
inline u32 firmware_bundle(const CardSpec& card) {
    constexpr u32 kNamesFarChannels = 0x120C'0000;
    const bool is_needed = !card.far_dies.empty() && card.chip->idle_port.firmware == BaseFirmware::kOnOwnHart;
    return is_needed ? kNamesFarChannels : card.chip->management.firmware_bundle;
}

}  // namespace ttcpu
