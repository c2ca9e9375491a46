// A whole card. The host and other ranks are its only inputs, and enter here, between rounds: the same calls give the
// same run.
#pragma once

#include "machine/scheduler.h"

namespace ttcpu {

struct Settings {
    CardSpec card;
    u32 threads = 1;
    SimdPath simd = SimdPath::kScalar;
    bool compiles_riscv = true;
};

struct Counters {
    u64 rounds, riscv_instructions, tensix_instructions;
    u64 kernel_runs;  // rises when a hart enters code that is new or was rewritten
};

/// Any call may throw a Fault. After one, the machine can run on only if the tile at fault is restored.
class Machine {
public:
    Machine(const Settings& settings, HostMemory& host);

    // The host's side of PCI Express.
    [[nodiscard]] u32 read_configuration(u32 offset, u32 bus_and_device = 0) const;
    void read(u64 host_address, void* data, u32 bytes);
    void write(u64 host_address, const void* data, u32 bytes);

    /// Runs for a short while. Returns whether the card is quiet, as it then stays until the host writes.
    bool clock();
    void land_packets() { scheduler_.land_packets(); }

    // The links to other ranks. What arrives counts among the host's accesses, as it comes from outside too.
    [[nodiscard]] FarLinks::Batches take_far_writes() { return chips_.far_links.take(); }
    void receive_far_writes(std::span<const u8> batch);

    /// For a host that has no debugger, and so would wait for ever on a paused hart.
    void check_none_paused() { scheduler_.check_none_paused(); }

    // For tools, by the coordinates that software uses on NoC 0.
    void peek(Coordinate tile, u64 address, void* data, u32 bytes, u32 chip = 0);
    void poke(Coordinate tile, u64 address, const void* data, u32 bytes, u32 chip = 0);

    void attach(Listener& listener) { chips_.attach(listener); }
    void detach(const Listener& listener) { chips_.detach(listener); }

    /// Null for the eager one.
    void set_policy(Policy* policy) { scheduler_.set_policy(policy); }
    [[nodiscard]] Policy& policy() const { return *chips_.tools.policy; }

    [[nodiscard]] Dram& dram(u32 chip) const { return chips_.chip(chip).dram; }

    /// Null until something has reached one.
    [[nodiscard]] l2cpu::TileGroup* l2cpus(u32 chip) const { return chips_.chip(chip).l2cpus.get(); }

    [[nodiscard]] HartTile& tile(TileId id) const { return chips_.tile(id); }
    template <class Visit>
    void for_each_tile(Visit visit) const {
        chips_.for_each_tile(visit);
    }

    [[nodiscard]] u64 rounds() const { return scheduler_.rounds(); }

    [[nodiscard]] Projection::Totals projection() { return scheduler_.projection(); }

    /// Counts the host's writes, and its reads but for those of mailboxes and registers, which it polls as it waits.
    [[nodiscard]] u64 host_accesses() const { return host_accesses_; }

    [[nodiscard]] Snapshot save();
    void restore(const Snapshot& snapshot);

    /// Of the tile at these coordinates on each chip, or of all.
    [[nodiscard]] Counters counters(std::optional<Coordinate> only = {});
    [[nodiscard]] const ChipSpec& spec() const { return topology().spec(); }
    [[nodiscard]] const Topology& topology() const { return chips_.topology; }

private:
    [[nodiscard]] Chip& device_at(u64 host_address) const;
    void write_to(Chip& chip, Node node, u64 address, const void* data, u32 bytes);
    void transfer(Archive archive);

    Chips chips_;
    Scheduler scheduler_;
    u64 host_accesses_ = 0;
};

}  // namespace ttcpu
