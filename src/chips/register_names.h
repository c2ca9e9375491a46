// Registers by name, for messages and the debugger.
#pragma once

#include <string>
#include <vector>

#include "chips/chip_spec.h"

namespace ttcpu {

/// As in "NOC_CTRL of initiator 2 on NoC 1" or "TENSIX_CFG_BASE+0x10". Empty if the map has nothing there.
std::string register_name(const ChipSpec& chip, const map::TileMap& tile, u32 address);

/// The address of every register that has a row of its own, and that can be read, in ascending order.
std::vector<u32> readable_registers(const ChipSpec& chip, const map::TileMap& tile);

}  // namespace ttcpu
