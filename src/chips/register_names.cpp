#include "chips/register_names.h"

namespace ttcpu {
namespace {

std::string name_in_block(const ChipSpec& chip, const map::TileMap& tile, map::Block block, u32 address) {
    const auto with = [](const std::string& name, const std::string& place) {
        return name.empty() ? name : name + place;
    };
    switch (block) {
        case map::Block::kControl: return tile.control.name_of(address);
        case map::Block::kLink: return tile.link.name_of(address);
        case map::Block::kNiu:
            return with(chip.noc.niu.name_of(address % map::kNiuStride), formatted(" on NoC {}", map::noc_of(address)));
        case map::Block::kStreams:
            return with(chip.noc.stream.name_of(address % map::kStreamStride),
                        formatted(" of stream {}", (address - map::kStreams.start) / map::kStreamStride));
        default: return "";
    }
}

}  // namespace

std::string register_name(const ChipSpec& chip, const map::TileMap& tile, u32 address) {
    const map::Row* const row = tile.row_at(address);
    if (row == nullptr) return "";
    std::string name = name_in_block(chip, tile, row->block, address);
    if (!name.empty()) return name;
    const u32 offset = address - row->range.start;
    return offset == 0 ? std::string(row->name) : formatted("{}+{:#x}", row->name, offset);
}

std::vector<u32> readable_registers(const ChipSpec& chip, const map::TileMap& tile) {
    std::vector<u32> addresses;
    const auto add = [&]<class Role>(const RegisterTable<Role>& table, u32 base, std::initializer_list<Role> but) {
        for_each_word(table.groups, [&](u32 offset, RegisterPlace<Role> place) {
            if (std::ranges::count(but, place.row->role) == 0) addresses.push_back(base + offset);
        });
    };
    add(tile.control, 0, {control::Role::kUnbuilt});
    add(tile.link, 0, {link::Role::kUnbuilt});
    for (u32 at = 0; at < map::kNius.bytes; at += map::kNiuStride)
        add(chip.noc.niu, map::kNius.start + at, {noc::NiuRole::kUnbuilt, noc::NiuRole::kClearOutstanding});
    for (u32 at = 0; at < map::kStreams.bytes; at += map::kStreamStride)
        add(chip.noc.stream, map::kStreams.start + at, {noc::StreamRole::kSpaceUpdate});
    std::ranges::sort(addresses);
    return addresses;
}

}  // namespace ttcpu
