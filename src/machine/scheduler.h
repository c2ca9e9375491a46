// Runs the card in rounds. In each, the L2CPU tiles take their turns on the calling thread; the ready tiles run side by
// side; and what they sent is delivered, in a fixed order. So the number of threads changes no bit.
//
// The invariant: between rounds each tile, and each hart within it, is in one of three states.
//   - It is ready, and runs in the next round.
//   - It waits on addresses. It has been proved to do nothing until one of them is written (or it is stalled, paused or
//     in reset), and whatever writes to a tile makes that ready. So it is in no set here, and costs nothing.
//   - It waits until a time, and on addresses too. Time jumps when nothing is ready. A policy that keeps time holds
//     these tiles itself, and makes them ready when they are due.
// The one exception is back-off (tiles/backoff.h): a ready tile that seems only to poll, though that cannot be proved,
// gets its turns later. The card is quiet when nothing is ready but those that have long backed off, and nothing waits
// for a time within the horizon. Only the host can end that.
#pragma once

#include <mutex>

#include "machine/chips.h"
#include "machine/thread_pool.h"
#include "machine/tile_set.h"

namespace ttcpu {

class Scheduler {
public:
    Scheduler(Chips& chips, u32 threads);

    /// Runs until the card is quiet or about `budget` of work is done, and returns whether it is quiet. No packet is
    /// then on its way but those that the policy holds.
    bool run(u64 budget);

    /// Delivers what has been posted, and what a policy that keeps time has on its way. It runs no hart.
    void land_packets();

    /// Null for the eager one.
    void set_policy(Policy* policy);

    /// Call when something outside a round has written to a tile.
    void touch(TileId tile) { state_.ready.add(tile); }

    /// Throws if a hart has paused since the last call, and is paused still.
    void check_none_paused() {
        state_.paused.take_each([&](TileId id) { chips_.tile(id).check_not_paused(); });
    }

    [[nodiscard]] u64 rounds() const { return state_.rounds; }
    void transfer(Archive& archive) { archive.plain(state_); }

private:
    struct State {
        TileSet ready, waiting_for_time, paused;
        TileSet yielding, silent, polling_afar;  // those that have backed off
        TileId last_silent;
        u64 rounds;
        u64 cycles;      // of all rounds, by a rough count of their work
        u64 l2cpu_time;  // `now()` when the L2CPU tiles last took turns
    };

    struct alignas(64) Stores : std::array<noc::PacketStore, 2> {};  // this round's packets, and the last one's

    // scheduler.cpp: who runs next.
    [[nodiscard]] Policy& policy() const { return *chips_.tools.policy; }
    [[nodiscard]] u64 now() const { return policy().now().value_or(state_.cycles); }
    bool run_l2cpus(u64& work);
    bool find_ready_tiles(Policy::Aim aim);
    bool make_ready(TileSet& tiles);
    void ready_one_silent_tile();
    bool skip_time(bool past_horizon);
    bool skip_time_of_tiles(bool past_horizon);
    void requeue(HartTile& tile);
    void empty_inboxes();

    // scheduler_round.cpp: running them, and delivering what they send.
    u64 round(u64 quantum);
    void run_tiles(u64 quantum);
    void route();
    void hand_over(const noc::Packet& packet, TileId tile);
    void serve(const noc::Packet& packet);
    void note(const Fault& fault, u32 order);

    Chips& chips_;
    ThreadPool pool_;
    bool policy_keeps_time_ = false;
    std::vector<Stores> stores_;
    std::vector<TileId> running_;
    std::vector<u64> work_;  // of each tile's last run
    noc::Packets arriving_;
    std::vector<noc::Packets> for_dram_;  // for each bank of each chip
    std::vector<u32> busy_banks_;
    bool inboxes_wait_ = false;
    bool is_worth_polling_ = false;  // something has been written since the tiles that poll afar last did
    std::mutex fault_mutex_;
    std::optional<std::pair<u32, Fault>> first_fault_;  // the round is finished before it is thrown
    State state_{};
};

}  // namespace ttcpu
