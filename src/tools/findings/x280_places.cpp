#include "tools/findings/x280_places.h"

namespace ttcpu {
namespace {

using x280::kPageBytes;

constexpr u64 kLabelOffset = 0x400, kCachedBit = u64{1} << 46, kResetVectors = 0x2001'0000;
constexpr u64 kSystemEntry = 0x800;  // in the control page. A freestanding image starts at that page's end
constexpr std::string_view kImageMark = "X280ELF1", kSystemMark = "X280SYS1";

/// What follows the mark in the label of the control page that has this entry.
std::optional<std::string> label_before(l2cpu::Tile& tile, u64 entry, u64 offset, std::string_view mark) {
    const u64 address = (entry & ~kCachedBit) - offset + kLabelOffset;
    std::array<char, kImageMark.size()> start{};
    if (entry % kPageBytes != offset % kPageBytes || !tile.peek(address, start.data(), start.size()) ||
        std::string_view(start.data(), start.size()) != mark)
        return std::nullopt;
    std::string label(offset - kLabelOffset - start.size(), 0);
    return tile.peek(address + start.size(), label.data(), u32(label.size())) ? std::optional(label) : std::nullopt;
}

std::optional<X280Image> freestanding_entered_at(l2cpu::Tile& tile, u64 pc) {
    const auto label = label_before(tile, pc, kPageBytes, kImageMark);
    return label ? std::optional(X280Image{pc, label->substr(0, label->find('\0'))}) : std::nullopt;
}

std::optional<X280Image> system_entered_at(l2cpu::Tile& tile, u64 pc) {
    const auto label = label_before(tile, pc, kSystemEntry, kSystemMark);
    if (!label) return std::nullopt;
    const auto numbers = read_as<std::array<u64, 3>>(label->data());
    return X280Image{numbers[0], label->c_str() + sizeof numbers, numbers[1], numbers[2]};
}

std::optional<X280Image> freestanding_holding(l2cpu::Tile& tile, u64 physical) {
    if (physical >> x280::kPhysicalBits != 0 || (physical & kCachedBit) == 0) return std::nullopt;
    for (u64 below = physical % kPageBytes; below < kLongestX280Image; below += kPageBytes)
        if (auto image = freestanding_entered_at(tile, physical - below)) return image;
    return std::nullopt;
}

/// The image that has the code at this address, and the address that the code has in its ELF.
std::pair<std::optional<X280Image>, u64> code_at(l2cpu::Tile& tile, u32 hart, u64 address) {
    const u64 physical = x280_physical(tile, hart, address).value_or(address);
    if (auto system = x280_system(tile)) {
        if (physical - system->physical >= system->bytes) return {std::nullopt, address};
        return {system, system->entry + (physical - system->physical)};
    }
    auto image = freestanding_holding(tile, physical);
    return {image, image ? physical : address};
}

}  // namespace

std::optional<X280Image> x280_image_entered_at(l2cpu::Tile& tile, u64 pc) {
    return pc % kPageBytes == 0 ? freestanding_entered_at(tile, pc) : system_entered_at(tile, pc);
}

// The reset vectors stay at its entry until the host takes the harts back.
std::optional<X280Image> x280_system(l2cpu::Tile& tile) {
    u64 vector = 0;
    return tile.peek(kResetVectors, &vector, sizeof vector) ? system_entered_at(tile, vector) : std::nullopt;
}

std::optional<u64> x280_physical(l2cpu::Tile& tile, u32 hart, u64 address) {
    for (const bool as_supervisor : {false, true}) {
        const auto physical = tile.core(hart).physical_address(address, as_supervisor);
        if (u8 byte = 0; physical && tile.peek(*physical, &byte, 1)) return physical;
    }
    const auto system = x280_system(tile);
    if (!system || address - system->entry >= system->bytes) return std::nullopt;
    return system->physical + (address - system->entry);
}

std::vector<u8> x280_read(l2cpu::Tile& tile, u32 hart, u64 address, u32 bytes) {
    std::vector<u8> data;
    while (data.size() < bytes) {
        const u64 at = address + data.size();
        const auto physical = x280_physical(tile, hart, at);
        const auto part = u32(std::min(bytes - data.size(), x280::kLineBytes - at % x280::kLineBytes));
        std::array<u8, x280::kLineBytes> line{};
        if (!physical || !tile.peek(*physical, line.data(), part)) break;
        data.insert(data.end(), line.begin(), line.begin() + part);
    }
    return data;
}

Place x280_place(l2cpu::Tile& tile, u32 hart, u64 pc, u64 link) {
    const auto [own, linked_pc] = code_at(tile, hart, pc);
    const auto [callers, linked_link] = code_at(tile, hart, link);
    const std::optional<X280Image>& image = own ? own : callers;
    X280Place place{image ? image->elf : "", image ? image->entry : 0, linked_pc, {0, linked_link, 0}};
    return {.tile = tile.id(), .hart = hart, .pcs = {0}, .x280 = std::make_shared<X280Place>(std::move(place))};
}

Place x280_standing(l2cpu::Tile& tile, u32 hart) {
    constexpr u32 kMostStackBytes = 16 * 1024;
    const x280::Hart& state = tile.core(hart).hart;
    Place place = x280_place(tile, hart, state.pc, state.x[1]);
    X280Place whole = *place.x280;
    whole.registers.assign(state.x.begin(), state.x.begin() + 32);
    whole.registers[1] = place.x280->registers[1];
    whole.stack = x280_read(tile, hart, state.x[2], kMostStackBytes);
    place.x280 = std::make_shared<X280Place>(std::move(whole));
    return place;
}

bool is_at_rest(l2cpu::Tile& tile, u32 hart) {
    const x280::Hart& state = tile.core(hart).hart;
    return state.activity != x280::Activity::kRunning && state.mie == 0 && !x280_system(tile) &&
           !code_at(tile, hart, state.pc).first;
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
