// The PCI Express tile: the host's windows on the NoC, and the NoC's window on the host's memory.
// Manual: PCIExpressTile/.
#pragma once

#include "base/archive.h"
#include "chips/floorplan.h"

namespace ttcpu {

/// The host's memory. It is reached only from the thread that is calling the card.
class HostMemory {
public:
    virtual void read(u64 address, void* data, u32 bytes) = 0;
    virtual void write(u64 address, const void* data, u32 bytes) = 0;

protected:
    ~HostMemory() = default;
};

class Pcie {
public:
    /// Where a host access goes on the NoC. `coordinates` are those of a broadcast if it is one.
    struct Target {
        u32 noc, coordinates;
        u64 address;
        bool is_broadcast;
    };

    Pcie(const Floorplan& floorplan, HostMemory& host)
        : floorplan_(floorplan), spec_(floorplan.spec().host_link), host_(host) {}

    [[nodiscard]] u32 read_configuration(u32 offset) const;

    /// Nothing for the tile's own registers, which the two functions after it serve.
    [[nodiscard]] std::optional<Target> aim(u64 host_address, u32 bytes) const;
    void read_registers(u64 host_address, void* data, u32 bytes);
    void write_registers(u64 host_address, const void* data, u32 bytes);

    /// It is a fault if no tile answers.
    [[nodiscard]] Node node_read_by(const Target& target, u32 bytes) const;

    /// As the NoC sees the tile.
    void read(u64 address, void* data, u32 bytes);
    void write(u64 address, const void* data, u32 bytes);

    void transfer(Archive& archive) { archive.plain(state_); }

private:
    static constexpr u32 kRegions = 16, kRegionBytes = 0x200;

    struct Place {
        u32 bar;
        u64 offset;
    };

    struct State {
        std::array<u8, 0x1000> tlbs;
        std::array<u8, size_t{kRegions} * kRegionBytes> regions;
        u32 device_control;
    };

    [[nodiscard]] Place place_of(u64 host_address) const;
    [[nodiscard]] Target through_tlb(u32 index, u32 window_bits, u64 offset) const;
    u8* stored(u64 host_address, u32 bytes);
    [[nodiscard]] u64 host_address_of(u64 address, u32 bytes) const;

    const Floorplan& floorplan_;
    const PcieSpec& spec_;
    HostMemory& host_;
    State state_{};
};

}  // namespace ttcpu
