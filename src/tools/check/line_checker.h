// Finds where one chip's X280 caches and its memory have come apart, and somebody can tell.
#pragma once

#include <set>
#include <unordered_map>

#include "tools/findings/x280_places.h"

namespace ttcpu::check {

/// A reader that polls may look a moment too early without harm. So a line that another has changed counts as stale
/// for a hart only once the hart has heard from outside since, or waits; and a store counts as unflushed only once its
/// hart has told the outside something since, or waits.
class LineChecker {
public:
    /// Gives the reader's place, or nothing for the host.
    using Reader = std::function<std::optional<Place>()>;

    explicit LineChecker(Findings& findings) : findings_(findings) {}

    void on_fill(l2cpu::Tile& tile, u32 slot, l2cpu::Spot home);
    void before_load(l2cpu::Tile& tile, u32 slot, u32 offset, u32 bytes);
    void before_store(l2cpu::Tile& tile, u32 slot, u32 offset, u32 bytes);
    void before_drop(l2cpu::Tile& tile, u32 slot);
    void on_sleep(l2cpu::Tile& tile, bool flushes_as_it_waits);

    /// The tile's actor makes an uncached access.
    void on_hearing(l2cpu::Tile& tile) { agent(tile).heard = ++now_; }
    void on_telling(l2cpu::Tile& tile) { agent(tile).told = ++now_; }

    /// `cluster` is the one that reads, if any does.
    void before_read(l2cpu::Spot spot, u32 bytes, const l2cpu::Tile* cluster, const Reader& reader);

    /// Calls for different banks may overlap.
    void on_write(l2cpu::Spot spot, u32 bytes);

    /// A mistake in a loop is put into words only once until this is called.
    void forget_reports() { reported_.clear(); }

private:
    /// A hart, or the NoC.
    struct Agent {
        u64 heard = 0, told = 0;
        std::optional<Finding> if_it_waits;
    };

    struct Deed {
        u32 agent;
        u64 pc, link, time;
    };

    /// A line in a cache.
    struct Copy {
        l2cpu::Tile* tile;
        u32 slot;
        l2cpu::Spot home;
        l2cpu::Line in_memory;  // as far as the cache knows
        Deed fill, store;
        u64 stored = 0;         // a bit for each byte
        u64 news, changed = 0;  // how late what it holds may be from; when another first wrote to its home
        std::optional<Finding> if_writer_waits;
    };

    Agent& agent(l2cpu::Tile& tile);
    Deed deed(l2cpu::Tile& tile);
    Copy* copy_in(const l2cpu::Tile& tile, u32 slot);
    template <class Visit>
    void for_each_copy(l2cpu::Spot spot, u32 bytes, Visit visit);
    void check_flushed(Copy& copy, u64 bytes_read, const l2cpu::Tile* cluster, const Reader& reader);
    void check_fresh(Copy& copy, u64 bytes_read);
    void check_write_back(const Copy& copy);
    bool is_new(std::string_view rule, const l2cpu::Tile& tile, u64 pc, u64 other);
    static void add_site(Finding& finding, const Copy& copy, const Deed& deed, std::string note);

    Findings& findings_;
    u64 now_ = 0;
    std::array<std::array<Agent, l2cpu::kHarts + 1>, l2cpu::TileGroup::kTiles> agents_;
    std::unordered_map<u32, Copy> copies_;  // by cluster and slot
    std::unordered_multimap<u64, Copy*> by_home_;
    std::set<u32> suspects_;  // copies that have a finding for when their writer waits
    std::set<std::tuple<std::string_view, u32, u64, u64>> reported_;
};

}  // namespace ttcpu::check
