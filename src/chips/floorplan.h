// What lies at each place of a card's chip, and which place a NoC coordinate means.
#pragma once

#include <array>
#include <vector>

#include "chips/card_spec.h"

namespace ttcpu {

enum class NodeKind : u8 { kNothing, kWorker, kEthernet, kDram, kPcie, kArc, kL2cpu };

struct Node {
    NodeKind kind = NodeKind::kNothing;
    u8 index = 0;  // among the chip's tiles that have harts; for DRAM, the bank; for L2CPU, from kFirstL2cpu
    Coordinate place;

    [[nodiscard]] bool has_harts() const { return kind == NodeKind::kWorker || kind == NodeKind::kEthernet; }
    bool operator==(const Node&) const = default;
};

/// A tile that has harts, among all of a card's: its chip's number above its index there.
using TileId = u16;
constexpr TileId tile_id(u32 chip, u32 index) { return TileId(chip << 8 | index); }
constexpr u32 chip_of(TileId tile) { return tile >> 8; }
constexpr u32 index_of(TileId tile) { return tile & 0xFF; }

/// L2CPU tiles are no HartTiles, but tools name them by ids too, which follow those of all others.
constexpr u32 kFirstL2cpu = 252;
constexpr bool is_l2cpu(TileId tile) { return index_of(tile) >= kFirstL2cpu; }
constexpr u32 l2cpu_number(TileId tile) { return index_of(tile) - kFirstL2cpu; }

/// Coordinates as NoC registers hold them: six bits of X below six bits of Y.
constexpr u32 packed(Coordinate at) { return at.x | u32(at.y) << 6; }
constexpr Coordinate unpacked(u32 at) { return {u8(field(at, 0, 6)), u8(field(at, 6, 6))}; }

class Floorplan {
public:
    explicit Floorplan(const CardSpec& card, u32 chip = 0);

    [[nodiscard]] const CardSpec& card() const { return card_; }
    [[nodiscard]] const ChipSpec& spec() const { return *card_.chip; }
    [[nodiscard]] u32 chip() const { return chip_; }
    [[nodiscard]] const Die& die() const { return card_.die(chip_); }

    /// No chip of any rank has the same, and none has 0.
    [[nodiscard]] u32 unique_id() const { return 1 + die().number.value_or(chip_); }

    /// The tiles that have harts, in the order of their index: the workers, then the Ethernet tiles.
    [[nodiscard]] const std::vector<Node>& hart_tiles() const { return hart_tiles_; }
    [[nodiscard]] u32 workers() const { return workers_; }
    [[nodiscard]] TileId id(Node node) const { return tile_id(chip_, node.index); }
    [[nodiscard]] Node l2cpu(u32 number) const { return nodes_[packed(spec().l2cpus[number].place)]; }

    /// The node that software reaches with these packed coordinates on this NoC. It is a fault if there is none.
    [[nodiscard]] Node find(u32 noc, u32 coordinates) const {
        const Node node = translated_[noc][coordinates & 0xFFF];
        if (node.kind == NodeKind::kNothing) [[unlikely]]
            fail_to_find(coordinates);
        return node;
    }

    /// The same, but of no kind if there is none.
    [[nodiscard]] Node try_find(u32 noc, u32 coordinates) const { return translated_[noc][coordinates & 0xFFF]; }

    /// The coordinates that software uses for a tile that has harts.
    [[nodiscard]] Coordinate translated(Node node) const {
        return node.kind == NodeKind::kL2cpu ? node.place : names_[node.index];
    }

    /// The place as the given NoC numbers it; NoC 1 is the mirror image of NoC 0.
    [[nodiscard]] Coordinate as_seen_by(u32 noc, Coordinate place) const;

    /// Where coordinates lead, as that NoC numbers places; (0,0) if nowhere.
    [[nodiscard]] Coordinate raw(u32 noc, Coordinate coordinates) const;

    /// Calls `visit` for each worker that a broadcast from `start` to `end` reaches. Spans wrap round the torus.
    template <class Visit>
    void for_each_worker(u32 noc, u32 start, u32 end, Visit visit) const {
        const Coordinate from = corner(noc, noc == 0 ? start : end), to = corner(noc, noc == 0 ? end : start);
        for (u8 y = from.y;; y = y + 1 == spec().height ? 0 : y + 1) {
            for (u8 x = from.x;; x = x + 1 == spec().width ? 0 : x + 1) {
                if (const Node node = nodes_[packed({x, y})]; node.kind == NodeKind::kWorker) visit(node);
                if (x == to.x) break;
            }
            if (y == to.y) break;
        }
    }

    [[nodiscard]] bool wraps(u32 noc, u32 start, u32 end) const {
        const Coordinate from = corner(noc, noc == 0 ? start : end), to = corner(noc, noc == 0 ? end : start);
        return from.x > to.x || from.y > to.y;
    }

private:
    static constexpr Coordinate kNowhere{63, 63};

    void place_nodes();
    void number_in_place();
    void number_dram_banks();
    void number_from_sixteen();
    void name(Coordinate coordinates, Coordinate place);
    [[nodiscard]] Node node_at(Coordinate place) const;
    [[nodiscard]] Coordinate corner(u32 noc, u32 coordinates) const;
    [[noreturn]] static void fail_to_find(u32 coordinates);

    CardSpec card_;
    u32 chip_, workers_ = 0;
    std::array<Node, 4096> nodes_{};
    std::array<std::array<Node, 4096>, 2> translated_{};
    std::vector<Node> hart_tiles_;
    std::vector<Coordinate> names_;
};

}  // namespace ttcpu
