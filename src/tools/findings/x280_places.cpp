#include "tools/findings/x280_places.h"

namespace ttcpu {
namespace {

constexpr u64 kPageBytes = 4096, kLabelOffset = 0x400, kCachedBit = u64{1} << 46;
constexpr std::string_view kLabelMark = "X280ELF1";

}  // namespace

std::optional<X280Image> x280_image_entered_at(l2cpu::Tile& tile, u64 pc) {
    std::array<char, kPageBytes - kLabelOffset> label;
    const u64 address = (pc & ~kCachedBit) - label.size();
    if (pc % kPageBytes != 0 || !tile.peek(address, label.data(), kLabelMark.size()) ||
        std::string_view(label.data(), kLabelMark.size()) != kLabelMark ||
        !tile.peek(address, label.data(), label.size()))
        return std::nullopt;
    label.back() = 0;
    return X280Image{pc, &label[kLabelMark.size()]};
}

std::optional<X280Image> x280_image_holding(l2cpu::Tile& tile, u64 pc) {
    if ((pc & kCachedBit) == 0) return std::nullopt;
    for (u64 below = pc % kPageBytes; below < kLongestX280Image; below += kPageBytes)
        if (auto image = x280_image_entered_at(tile, pc - below)) return image;
    return std::nullopt;
}

Place x280_place(l2cpu::Tile& tile, u32 hart, u64 pc, u64 link) {
    auto image = x280_image_holding(tile, pc);
    if (!image) image = x280_image_holding(tile, link);
    X280Place place{image ? image->elf : "", image ? image->entry : 0, pc, {0, link, 0}};
    return {.tile = tile.id(), .hart = hart, .pcs = {0}, .x280 = std::make_shared<X280Place>(std::move(place))};
}

Place x280_standing(l2cpu::Tile& tile, u32 hart) {
    constexpr u32 kMostStackBytes = 16 * 1024;
    const x280::Hart& state = tile.core(hart).hart;
    Place place = x280_place(tile, hart, state.pc, state.x[1]);
    X280Place whole = *place.x280;
    whole.registers.assign(state.x.begin(), state.x.begin() + 32);
    whole.stack.resize(kMostStackBytes);
    if (!tile.peek(state.x[2], whole.stack.data(), kMostStackBytes)) whole.stack.clear();
    place.x280 = std::make_shared<X280Place>(std::move(whole));
    return place;
}

bool is_at_rest(l2cpu::Tile& tile, u32 hart) {
    const x280::Hart& state = tile.core(hart).hart;
    return state.activity != x280::Activity::kRunning && state.mie == 0 && !x280_image_holding(tile, state.pc);
}

std::string name_of(const Floorplan& floorplan, l2cpu::Spot spot) {
    if (spot.node.kind == NodeKind::kDram) return formatted("DRAM bank {} at {:#x}", spot.node.index, spot.address);
    const Coordinate core = spot.node.has_harts() ? floorplan.translated(spot.node) : spot.node.place;
    return formatted("{} ({},{}) at {:#x}", spot.node.has_harts() ? "L1 of core" : "tile", core.x, core.y,
                     spot.address);
}

void BadReleases::on_bad_release(l2cpu::Tile& tile, l2cpu::BadRelease release) {
    const std::string cluster = formatted("X280 cluster {} of chip {}", tile.number(), chip_of(tile.id()));
    if (release == l2cpu::BadRelease::kSecond)
        return findings_.add(
            {.kind = "x280-reset",
             .rule = "second",
             .severity = Severity::kWarning,
             .text = cluster + " is released from reset again, which does nothing: its harts go on as they were.",
             .help = "release a cluster once for each reset of the chip, and take its harts back by RNMI."});
    findings_.add({.kind = "x280-reset",
                   .rule = "clock",
                   .severity = Severity::kWarning,
                   .text = formatted("{} is released from reset at {} MHz.", cluster, tile.group().mhz()),
                   .help = "slow PLL4 to 200 MHz first, and raise it afterwards."});
}

}  // namespace ttcpu
