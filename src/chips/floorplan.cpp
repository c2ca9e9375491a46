#include "chips/floorplan.h"

#include <algorithm>
#include <ranges>

#include "chips/board.h"

namespace ttcpu {
namespace {

/// Working lines first, then the disabled ones, as firmware numbers them.
std::vector<u8> working_first(std::span<const u8> lines, u32 disabled) {
    std::vector<u8> order(lines.begin(), lines.end());
    std::ranges::stable_partition(order, [&](u8 line) { return !flag(disabled, line); });
    return order;
}

}  // namespace

Floorplan::Floorplan(const CardSpec& card, u32 chip) : card_(card), chip_(chip) {
    for (auto& table : translated_) table.fill({.place = kNowhere});
    place_nodes();
    if (spec().numbering == Numbering::kColumnsInPlace) {
        number_in_place();
    } else {
        number_from_sixteen();
    }
}

void Floorplan::place_nodes() {
    const auto add_hart_tile = [&](NodeKind kind, Coordinate place) {
        hart_tiles_.push_back(nodes_[packed(place)] = {kind, u8(hart_tiles_.size()), place});
    };
    const bool by_column = spec().numbering == Numbering::kColumnsInPlace;
    for (const u8 y : spec().worker_rows)
        for (const u8 x : spec().worker_columns)
            if (!flag(die().disabled_lines, by_column ? x : y)) add_hart_tile(NodeKind::kWorker, {x, y});
    workers_ = u32(hart_tiles_.size());
    for (u32 channel = 0; channel < spec().ethernet.size(); ++channel)
        if (!flag(die().disabled_ethernet, channel)) add_hart_tile(NodeKind::kEthernet, spec().ethernet[channel]);
    for (u32 bank = 0; bank < spec().dram.size(); ++bank)
        for (const Coordinate place : spec().dram[bank])
            if (die().disabled_dram_bank != bank) nodes_[packed(place)] = {NodeKind::kDram, u8(bank), place};
    nodes_[packed(spec().arc)] = {NodeKind::kArc, 0, spec().arc};
    for (u8 index = kFirstL2cpu; const L2cpuSpec& tile : spec().l2cpus)
        nodes_[packed(tile.place)] = {NodeKind::kL2cpu, index++, tile.place};
    const Coordinate pcie = pcie_tile(spec(), die());
    nodes_[packed(pcie)] = {NodeKind::kPcie, 0, pcie};
    names_.resize(hart_tiles_.size());
}

Node Floorplan::node_at(Coordinate place) const {
    Node node = nodes_[packed(place)];
    node.place = place;
    return node;
}

void Floorplan::name(Coordinate coordinates, Coordinate place) {
    const Node node = node_at(place);
    for (auto& table : translated_) table[packed(coordinates)] = node;
    if (node.has_harts()) names_[node.index] = coordinates;
}

// Manual: BlackholeA0/NoC/Coordinates.md.
void Floorplan::number_in_place() {
    constexpr Coordinate kPcie{19, 24}, kFirstEthernet{20, 25}, kFirstL2cpuAlias{8, 26};
    for (u8 y = 0; y < spec().height; ++y)
        for (u8 x = 0; x < spec().width; ++x) name({x, y}, {x, y});
    for (u8 y = 0; y < spec().worker_rows.front(); ++y)  // X is not translated in these rows
        for (u8 x = 0; x < spec().width; ++x) translated_[1][packed({x, y})] = node_at({as_seen_by(1, {x, y}).x, y});
    const auto columns = working_first(spec().worker_columns, die().disabled_lines);
    for (size_t n = 0; n < columns.size(); ++n)
        for (const u8 y : spec().worker_rows) name({spec().worker_columns[n], y}, {columns[n], y});
    Coordinate next = kFirstEthernet;
    for (const Node node : hart_tiles_)
        if (node.kind == NodeKind::kEthernet) name({next.x++, next.y}, node.place);
    for (Coordinate alias = kFirstL2cpuAlias; const L2cpuSpec& tile : spec().l2cpus)
        name({alias.x, alias.y++}, tile.place);
    name(kPcie, pcie_tile(spec(), die()));
    number_dram_banks();
}

// The side with a disabled bank takes the second column; that bank and its mirror image come last.
void Floorplan::number_dram_banks() {
    constexpr Coordinate kFirstDram{17, 12};
    const u32 per_side = u32(spec().dram.size()) / 2;
    const u32 last = die().disabled_dram_bank.value_or(2 * per_side - 1);
    for (u32 side = 0; side < 2; ++side) {
        Coordinate next{u8(kFirstDram.x + (side == last / per_side ? 1 : 0)), kFirstDram.y};
        const auto number = [&](u32 n) {
            for (const Coordinate place : spec().dram[side * per_side + n]) name({next.x, next.y++}, place);
        };
        for (u32 n = 0; n < per_side; ++n)
            if (n != last % per_side) number(n);
        number(last % per_side);
    }
}

// Manual: WormholeB0/NoC/Coordinates.md. Each axis is translated by itself, and only from 16 up.
void Floorplan::number_from_sixteen() {
    constexpr u8 kFirst = 16;
    const auto axis = [](u8 size, std::span<const u8> workers, u32 disabled) {
        std::vector<u8> places;
        for (u8 line = 0; line < size; ++line)
            if (std::ranges::count(workers, line) == 0) places.push_back(line);
        std::ranges::copy(working_first(workers, disabled), std::back_inserter(places));
        return places;
    };
    const auto xs = axis(spec().width, spec().worker_columns, 0);
    const auto ys = axis(spec().height, spec().worker_rows, die().disabled_lines);
    for (u8 y = 0; y < spec().height; ++y)
        for (u8 x = 0; x < spec().width; ++x) {
            name({u8(kFirst + x), u8(kFirst + y)}, {xs[x], ys[y]});
            for (u32 noc = 0; noc < 2; ++noc) {
                const Coordinate raw = as_seen_by(noc, {x, y});
                translated_[noc][packed({x, y})] = node_at(raw);
                translated_[noc][packed({u8(kFirst + x), y})] = node_at({xs[x], raw.y});
                translated_[noc][packed({x, u8(kFirst + y)})] = node_at({raw.x, ys[y]});
            }
        }
}

Coordinate Floorplan::as_seen_by(u32 noc, Coordinate place) const {
    return noc == 0 ? place : Coordinate{u8(spec().width - 1 - place.x), u8(spec().height - 1 - place.y)};
}

Coordinate Floorplan::raw(u32 noc, Coordinate coordinates) const {
    const Coordinate place = translated_[noc][packed(coordinates)].place;
    return place == kNowhere ? Coordinate{} : as_seen_by(noc, place);
}

Coordinate Floorplan::corner(u32 noc, u32 coordinates) const {
    const Coordinate place = translated_[noc][coordinates & 0xFFF].place;
    if (place == kNowhere) fail_to_find(coordinates);
    return place;
}

void Floorplan::fail_to_find(u32 coordinates) {
    const Coordinate at = unpacked(coordinates);
    fail(FaultKind::kBadNocTarget, "No working tile has the NoC coordinates ({},{}).", at.x, at.y);
}

}  // namespace ttcpu
