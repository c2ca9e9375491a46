// A product: a chip, and the parts of it that the factory has disabled.
#pragma once

#include <optional>
#include <string_view>

#include "chips/chip_spec.h"

namespace ttcpu {

struct Card {
    std::string_view name;
    const ChipSpec* chip;
    u32 board_type;
    u32 disabled_lines;     // a bit for each NoC 0 column, or row, of Tensix tiles
    u32 disabled_ethernet;  // a bit for each channel
    std::optional<u8> disabled_dram_bank;
};

/// `harvest` is empty for the product's own grid, "none" for the full one, or NoC 0 lines such as "3,12".
Card choose_card(std::string_view name, std::string_view harvest);

}  // namespace ttcpu
