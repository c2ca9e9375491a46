// A chip's L2CPU tiles, with the clock and the reset register that they share in the ARC tile.
#pragma once

#include <chrono>
#include <functional>
#include <memory>

#include "l2cpu/tile.h"
#include "probes/probes.h"

namespace ttcpu::l2cpu {

class TileGroup {
public:
    static constexpr u32 kTiles = 4;
    static constexpr u64 kPicosecondsPerMicrosecond = 1'000'000, kPicosecondsPerTick = 20'000;  // of mtime

    /// It gives each tile its compiler, or null.
    using MakeCompiler = std::function<std::unique_ptr<x280::Compiler>()>;

    TileGroup(const Floorplan& plan, Noc& surroundings, const Probes& attached, std::optional<u64> seed,
              MakeCompiler make_compiler);

    /// A tile is built when it is first reached.
    Tile& tile(u32 number);

    template <class Visit>
    void for_each_tile(Visit visit) const {
        for (const auto& built : tiles_)
            if (built) visit(*built);
    }

    static bool has_arc_register(u64 address);
    void read_arc(u64 address, void* data, u32 bytes);
    void write_arc(u64 address, const void* data, u32 bytes);

    [[nodiscard]] bool wants_turn() const;

    /// The harts run for a while, and the clock goes on by the longest of their turns.
    Turns take_turns();

    /// In step with a timing model, whose time has gone on by `passed`: the harts run as far as `ahead` of that.
    Turns take_timed_turns(u64 passed, u64 ahead);

    /// For how long such a model may leave the harts alone: 0 if one works, and nothing if none even waits for time.
    [[nodiscard]] std::optional<u64> leeway() const;

    /// Time that went by while other tiles ran. Paced harts take the host's instead, if they have been idle.
    void follow_card(u64 picoseconds);

    /// For an operating system, whose sleeps and time-outs mean real time: while any tile is paced, idle time does not
    /// jump, but passes as the host's does.
    void pace(u32 number, bool is_paced);

    /// The host converses with paced harts, as through a console, so after a write to them it gets its turn back soon.
    /// Each call gives twice as much of its `budget` of work as the last.
    u64 shorten(u64 budget);
    void expect_answer() { short_budget_ = kShortestBudget; }

    /// For how many seconds paced harts may be left alone. Nothing unless one works or waits for time.
    [[nodiscard]] std::optional<double> idle_seconds() const;

    /// For when the whole card is idle: lets doubling times pass, if a hart waits for time. Returns whether one does.
    /// The longest of them pass only `past_horizon`.
    bool skip_time(bool past_horizon);

    /// In picoseconds. No hart has seen a later time.
    [[nodiscard]] u64 now() const { return std::max(state_.turns_start, state_.latest); }
    u64 read_clock(u64 at_least) { return state_.latest = std::max(now(), at_least); }
    [[nodiscard]] u64 turns_start() const { return state_.turns_start; }
    [[nodiscard]] u64 picoseconds_of(u64 cycles) const { return cycles * kPicosecondsPerMicrosecond / mhz(); }
    [[nodiscard]] u64 cycles_at(u64 time) const;
    [[nodiscard]] u32 mhz() const;

    /// `most`, or if shuffled any number from 1 to that.
    u32 shuffled(u32 most);

    /// Reads DRAM or L1, where that has no effect. False for anything else.
    bool peek(Spot spot, void* data, u32 bytes) const;

    void touch(Node node);
    void transfer(Archive& archive);

    const Floorplan& floorplan;
    Noc& noc;
    const Probes& probes;
    std::vector<TileId> touched;  // tiles with harts that have been written to, until the scheduler wakes them

private:
    using Clock = std::chrono::steady_clock;

    static constexpr u64 kFirstNap = 1'000'000, kShortestBudget = 2048;

    struct State {
        std::array<u32, 7> pll{0, 64 << 16 | 2, 0, 0, 0, 0x0101'0101, 0};  // 800 MHz
        u32 reset = 0, released = 0;
        u64 turns_start = 0, latest = 0, nap = kFirstNap, last_work = 0;
        u64 tuned_at = 0, cycles_when_tuned = 0;
        u64 random = 0;
    };

    u32& arc_register(u64 address, u32 bytes);
    void release(u32 number);
    [[nodiscard]] bool any_tile(bool (Tile::*test)() const) const;
    void pass_time(u64 picoseconds) { state_.turns_start = now() + picoseconds; }
    [[nodiscard]] std::optional<u64> longest_nap() const;  // in ticks

    State state_;
    MakeCompiler make_compiler_;
    std::array<std::unique_ptr<Tile>, kTiles> tiles_;
    std::bitset<kTiles> paced_;
    Clock::time_point idle_since_;
    u64 short_budget_ = kShortestBudget;
};

}  // namespace ttcpu::l2cpu
