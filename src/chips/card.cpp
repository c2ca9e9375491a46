#include "chips/card.h"

#include <algorithm>
#include <bit>
#include <charconv>

#include "chips/wiring.h"

namespace ttcpu {
namespace {

constexpr int kMostDisabledLines = 2;  // TT-Metal describes no smaller grid

struct SingleChip {
    std::string_view name;
    const ChipSpec* chip;
    Die die;
};

constexpr u64 first_board(u64 type) { return type << 36 | 1; }

constexpr SingleChip kSingleChips[] = {
    {"p100", &kBlackhole, {first_board(0x43), 1U << 6 | 1U << 11, 0x3FFF, 3}},
    {"p150", &kBlackhole, {first_board(0x40), 1U << 7 | 1U << 10, 0x3000, {}}},
    {"n150", &kWormhole, {first_board(0x18), 1U << 11, 0, {}}},
};

Card find_card(std::string_view name, std::string_view wiring) {
    const auto* found = std::ranges::find(kSingleChips, name, &SingleChip::name);
    if (found != std::end(kSingleChips)) return {.name = std::string(name), .chip = found->chip, .dies = {found->die}};
    if (wiring.empty())
        fail(FaultKind::kBadSetting,
             "there is no card '{}' of one chip. `ttcpu cards` lists the cards; `ttcpu run` sets up the others.", name);
    return parse_wiring(name, wiring);
}

std::string listed(std::span<const u8> lines) {
    std::string text;
    for (const u8 line : lines) text += formatted("{}{}", text.empty() ? "" : ",", line);
    return text;
}

u32 parse_lines(const ChipSpec& chip, std::string_view list) {
    const bool columns = chip.numbering == Numbering::kColumnsInPlace;
    const auto choices = columns ? chip.worker_columns : chip.worker_rows;
    u32 lines = 0;
    for (size_t start = 0; start <= list.size();) {
        const std::string_view item = list.substr(start, list.find(',', start) - start);
        start += item.size() + 1;
        u32 line = 0;
        const auto [end, error] = std::from_chars(item.data(), item.data() + item.size(), line);
        if (error != std::errc{} || end != item.data() + item.size() || std::ranges::count(choices, line) == 0)
            fail(FaultKind::kBadSetting, "cannot harvest '{}': give 'none', or Tensix {} of {} from {}.", item,
                 columns ? "columns" : "rows", chip.name, listed(choices));
        lines |= 1U << line;
    }
    if (std::popcount(lines) > kMostDisabledLines)
        fail(FaultKind::kBadSetting, "cannot harvest '{}': at most {} can be disabled.", list, kMostDisabledLines);
    return lines;
}

}  // namespace

Card choose_card(std::string_view name, std::string_view harvest, std::string_view wiring) {
    Card card = find_card(name, wiring);
    if (harvest.empty()) return card;
    for (Die& die : card.dies) die.disabled_lines = harvest == "none" ? 0 : parse_lines(*card.chip, harvest);
    return card;
}

}  // namespace ttcpu
