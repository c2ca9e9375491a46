// An L2CPU tile: four X280 harts, their caches, their devices and their windows on the NoC. Manual: L2CPUTile/.
#pragma once

#include "l2cpu/cache.h"
#include "l2cpu/idle_probe.h"
#include "l2cpu/interrupts.h"
#include "l2cpu/noc.h"

namespace ttcpu::l2cpu {

/// What some harts did with their turns.
struct Turns {
    u64 work = 0;
    u64 busy_until = 0;     // in picoseconds; 0 if they only waited
    bool has_news = false;  // memory may have changed, so those who wait must look again

    void add(const Turns& other) {
        work += other.work;
        busy_until = std::max(busy_until, other.busy_until);
        has_news |= other.has_news;
    }
};

/// Whether an address from the NoC is among the external peripherals.
bool is_peripheral(u64 address);

class Tile final : private x280::Bus {
public:
    struct Load {
        u64 address;
        u32 bytes;  // 0 for none
        bool operator==(const Load&) const = default;
    };
    using Loads = std::array<Load, 4>;

    /// How a hart is scheduled. One that polls has been proved to do nothing else.
    struct Scheduling {
        bool polls;
        bool reads_afar, reads_time;  // as it polls; what is not afar lies in this tile
        bool must_recheck;
        u32 turn, turns_to_probe, probe_gap;
        u64 polled_at, busy_until;
        Loads polled;  // the first few, but for the stack and the clock
        Dependencies depends_on;
    };

    /// Without a compiler the harts are interpreted.
    Tile(TileGroup& group, u32 number, std::unique_ptr<x280::Compiler> compiler);

    /// As the NoC sees the tile.
    void read(u64 address, void* data, u32 bytes);
    void write(u64 address, const void* data, u32 bytes);

    void leave_reset();
    [[nodiscard]] bool wants_turn() const;
    /// Whether a hart does more than wait or poll.
    [[nodiscard]] bool has_work() const;
    [[nodiscard]] bool polls_clock() const;

    /// A turn for each hart that wants one: until that time, or else as long as suits the hart.
    Turns take_turns(std::optional<u64> until);

    /// Has the harts that poll look again.
    void recheck_polls();

    /// For how many ticks of mtime the hart may be left alone. Nothing unless it waits for time.
    [[nodiscard]] std::optional<u64> longest_nap(u32 hart) const;

    void forget_shortcuts() { shortcuts_.entries.fill({}); }
    void transfer(Archive& archive);

    // For tools.
    [[nodiscard]] u32 number() const { return number_; }
    [[nodiscard]] TileId id() const;
    [[nodiscard]] TileGroup& group() const { return group_; }
    [[nodiscard]] x280::Core& core(u32 hart) { return cores_[hart]; }
    [[nodiscard]] const Scheduling& scheduling(u32 hart) const { return state_.scheduling[hart]; }
    [[nodiscard]] x280::CodeStore& code() { return code_; }
    [[nodiscard]] const Cache& cache() const { return cache_; }

    /// The hart whose instruction is under way. Null for an access from the NoC.
    [[nodiscard]] x280::Core* actor() const { return actor_; }

    /// The memory behind an address of the local bank or a window, cached or not.
    [[nodiscard]] std::optional<Spot> home_of(u64 address) const;

    bool peek(u64 address, void* data, u32 bytes) override;

private:
    /// Where an address leads on the NoC, by the first word of a window's properties.
    struct Route {
        u32 properties, masks;
        u64 address;
        bool is_local_bank;
    };

    struct State {
        alignas(8) std::array<u8, 0xF80> windows;
        std::array<u8, 0x458> control;
        std::array<std::array<u32, 2>, kHarts> prefetchers;  // these three change only speed, or nothing
        std::array<u32, kHarts> l2_settings;
        u32 test_indicator;
        u32 flush_low;
        Clint clint;
        Plic plic;
        MsiCatcher catcher;
        std::array<Scheduling, kHarts> scheduling;
    };

    // tile_memory.cpp
    bool fetch(u64 line, u8* data) override;
    bool load(u64 address, void* data, u32 bytes) override;
    bool store(u64 address, const void* data, u32 bytes) override;
    Atomics begin_atomic(u64 address) override;
    [[nodiscard]] std::optional<Route> route(u64 address) const;
    [[nodiscard]] Node target(const Route& route) const;
    void read_afar(const Route& route, void* data, u32 bytes, bool is_for_cache);
    void write_afar(const Route& route, const void* data, u32 bytes, bool is_for_cache);
    bool load_any(u64 address, void* data, u32 bytes);
    std::optional<u32> slot_for(u64 line);
    void evict(u32 slot);
    void flush(u64 address);
    [[nodiscard]] bool accesses_stack() const;
    [[nodiscard]] const u8* held_here(u64 address) const;
    void add_shortcut(u64 address, u8* data, bool for_stores);
    void change(u8* place, const void* data, u32 bytes, bool may_be_undone);
    template <class Visit>
    void serve_noc(u64 address, u32 bytes, Visit visit);

    // tile_devices.cpp
    bool load_device(u64 address, void* data, u32 bytes);
    bool store_device(u64 address, const void* data, u32 bytes);
    u8* peripheral_memory(u64 address, u32 bytes);
    [[nodiscard]] u32 hart_status() const;
    std::optional<u32> read_register(u32 address);
    bool write_register(u32 address, u32 value);
    void sense_interrupts();
    [[nodiscard]] u64 vector_at(u32 offset) const;
    [[nodiscard]] bool has_rnmi(u32 hart) const;
    [[nodiscard]] u64 rnmi_handler(u32 hart) const;
    u64 handler_of_rnmi_exceptions() override;

    // tile.cpp
    u64 cycles() override;
    u64 time() override { return ticks() + state_.clint.time_offset; }
    [[nodiscard]] u64 interrupts(u32 hart) const override;
    u64 read_interrupts() override;
    u64 ticks();
    u64 now();
    [[nodiscard]] bool wants_turn(u32 hart) const;
    Turns take_turn(x280::Core& core, Scheduling& scheduling, std::optional<u64> until);
    bool proves_idle(x280::Core& core, u32 most_steps);
    void note_news();
    bool has_changed(Dependencies& dependencies, u32 hart);
    bool take_interrupts(x280::Core& core);
    bool step(x280::Core& core);
    void run(x280::Core& core, u32 count);
    void run_until(x280::Core& core, u64 time);
    [[nodiscard]] u64 time_of(const x280::Core& core) const;
    void stall(u32 nanoseconds);

    TileGroup& group_;
    const u32 number_;
    State state_{};
    Cache cache_;
    x280::Shortcuts shortcuts_;
    x280::CodeStore code_;
    std::array<x280::Core, kHarts> cores_;

    // Of the turn that is under way.
    x280::Core* actor_ = nullptr;
    IdleProbe probe_;
    Loads loads_{};
    Dependencies dependencies_{};
    u64 first_cycle_ = 0, turn_start_ = 0;
    bool is_probing_ = false, has_acted_ = false, has_flushed_ = false, is_in_atomic_ = false;
    bool reads_afar_ = false, reads_time_ = false;
    u32 depth_ = 0;  // of accesses that have come back in through windows
};

}  // namespace ttcpu::l2cpu
