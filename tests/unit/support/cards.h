// The cards of one chip, as python/ttcpu/_cards/products.py describes them.
#pragma once

#include "chips/card_spec.h"

namespace ttcpu::test {

/// `disabled_lines` has a bit for each column or row. Without it the grid is the product's own.
inline CardSpec card_named(std::string_view name, std::optional<u32> disabled_lines = std::nullopt) {
    const auto card = [&](const ChipSpec& chip, u64 board_type, Die die) {
        die.board_id = board_type << 36 | 1;
        die.disabled_lines = disabled_lines.value_or(die.disabled_lines);
        return CardSpec{.name = std::string(name), .chip = &chip, .dies = {die}};
    };
    if (name == "p100") return card(kBlackhole, 0x43, {0, 1U << 6 | 1U << 11, 0x3FFF, 3});
    if (name == "p150") return card(kBlackhole, 0x40, {0, 1U << 7 | 1U << 10, 0x3000, {}});
    return card(kWormhole, 0x18, {0, 1U << 11, 0, {}});
}

}  // namespace ttcpu::test
