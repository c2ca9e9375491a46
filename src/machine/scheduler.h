// Runs the card in rounds. Tiles run side by side and what they send is routed in between, in a fixed order,
// so the number of threads changes no bit.
#pragma once

#include <bit>
#include <utility>

#include "machine/chip.h"
#include "machine/delivery.h"
#include "machine/thread_pool.h"

namespace ttcpu {

/// A set of tiles, visited in the order of their index.
class TileSet {
public:
    void add(u32 tile) { words_[tile / 64] |= u64{1} << tile % 64; }
    [[nodiscard]] bool empty() const { return words_ == decltype(words_){}; }

    /// Empties the set.
    template <class Visit>
    void take_each(Visit visit) {
        const auto taken = std::exchange(words_, {});
        for (u32 n = 0; n < taken.size(); ++n)
            for (u64 left = taken[n]; left != 0; left &= left - 1) visit(64 * n + u32(std::countr_zero(left)));
    }

private:
    std::array<u64, 3> words_{};
};

class Scheduler {
public:
    Scheduler(Chip& chip, u32 threads, std::unique_ptr<Delivery> delivery);

    /// Runs until the card is quiet or about `budget` of work is done. It leaves no packet on its way.
    /// Returns whether the card is quiet.
    bool run(u64 budget);

    /// Call when something outside a round has written to a tile.
    void touch(u32 tile) { state_.ready.add(tile); }

    /// Throws if a hart has paused since the last call, and is paused still.
    void check_none_paused() {
        state_.paused.take_each([&](u32 index) { chip_.tile(index).check_not_paused(); });
    }

    [[nodiscard]] u64 rounds() const { return state_.rounds; }
    void transfer(Archive& archive) { archive.plain(state_); }

private:
    struct State {
        TileSet ready, napping, paused;
        u64 rounds;
    };

    struct alignas(64) Stores : std::array<noc::PacketStore, 2> {};  // this round's packets, and the last one's

    u64 round(u64 quantum);
    void run_tiles(u64 quantum);
    void route();
    void hand_over(const noc::Packet& packet, u32 tile);
    void serve(const noc::Packet& packet);
    bool end_naps(bool however_long);

    Chip& chip_;
    ThreadPool pool_;
    std::unique_ptr<Delivery> delivery_;
    std::vector<Stores> stores_;
    std::vector<u32> running_;
    std::vector<u64> work_;  // of each tile's last run
    noc::Packets arriving_;
    std::vector<noc::Packets> for_dram_;
    bool inboxes_wait_ = false;
    State state_{};
};

}  // namespace ttcpu
