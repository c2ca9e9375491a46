// Runs the card in rounds. Tiles run side by side and what they send is routed in between, in a fixed order,
// so the number of threads changes no bit.
#pragma once

#include <mutex>

#include "machine/cluster.h"
#include "machine/delivery.h"
#include "machine/thread_pool.h"
#include "machine/timekeeper.h"

namespace ttcpu {

class Scheduler {
public:
    Scheduler(Cluster& cluster, u32 threads, std::unique_ptr<Delivery> delivery);

    /// Runs until the card is quiet or about `budget` of work is done. It leaves no packet on its way.
    /// Returns whether the card is quiet. Routers poll for ever, so they count as quiet once they have long been
    /// silent.
    bool run(u64 budget);

    /// Delivers what a fault has left on its way, and runs no hart.
    void land_packets();

    /// From now on the timekeeper says which tiles run, and packets stay on their way between calls. Null ends that.
    void keep_time(Timekeeper* timekeeper);

    /// Call when something outside a round has written to a tile.
    void touch(TileId tile) { state_.ready.add(tile); }

    /// Throws if a hart has paused since the last call, and is paused still.
    void check_none_paused() {
        state_.paused.take_each([&](TileId id) { cluster_.tile(id).check_not_paused(); });
    }

    [[nodiscard]] u64 rounds() const { return state_.rounds; }
    void transfer(Archive& archive) { archive.plain(state_); }

private:
    struct State {
        TileSet ready, napping, paused;
        TileSet dozing, sleeping, polling;
        TileId last_roused;
        u64 rounds;
        u64 cycles_of_round;  // roughly, until the L2CPU tiles' clocks have been told
    };

    struct alignas(64) Stores : std::array<noc::PacketStore, 2> {};  // this round's packets, and the last one's

    bool run_timed(u64 budget);
    u64 round(u64 quantum);
    void run_tiles(u64 quantum);
    void route();
    void hand_over(const noc::Packet& packet, TileId tile);
    void serve(const noc::Packet& packet);
    void note(const Fault& fault, u32 order);
    bool end_naps(bool however_long);
    bool run_l2cpus(u64& work);  // returns whether they must run again
    bool run_timed_l2cpus(u64& work);
    void wake_touched_by(l2cpu::Clusters& clusters);
    bool end_l2cpu_naps(bool however_long);
    TileSet& set_for(Drowsiness::Mood mood);
    bool rouse(TileSet& tiles);
    bool rouse_drowsy();
    void rouse_one_sleeper();

    Cluster& cluster_;
    ThreadPool pool_;
    std::unique_ptr<Delivery> delivery_;
    Timekeeper* timekeeper_ = nullptr;
    u64 l2cpus_told_ = 0;  // the timekeeper's time when they last ran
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
