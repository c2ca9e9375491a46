// A tile's interface to one NoC: its registers, and the requests that they describe. Manual: NoC/MemoryMap.md.
#pragma once

#include <bit>

#include "noc/packet.h"

namespace ttcpu::noc {

/// A packet to send, and where its payload comes from.
struct Request {
    Packet header;
    u32 local_address;
    bool is_inline, includes_sender;
    u8 initiator;
};

class Niu {
public:
    static constexpr u32 kBase = 0xFFB2'0000, kStride = 0x1'0000, kCounters = 0x200, kCounterBytes = 0x100;

    /// One of the counters, by what its value tells of the tile's requests. Manual: NoC/Counters.md.
    struct CounterPlace {
        u32 noc, index;

        [[nodiscard]] std::optional<u32> transaction() const;
        [[nodiscard]] bool counts_responses() const;  // to writes or atomics
        [[nodiscard]] bool shows_reads_landed() const;
        [[nodiscard]] bool shows_writes_landed() const;
        [[nodiscard]] bool shows_writes_sent() const;
    };
    static std::optional<CounterPlace> counter_at(u32 address);

    /// The low word of an initiator's target or return address.
    struct AddressPlace {
        u32 noc, initiator;
        bool is_return;
    };
    static std::optional<AddressPlace> address_register_at(const NocSpec& spec, u32 address);

    void power_on(const Floorplan& floorplan, Node node, u32 noc);

    [[nodiscard]] u32 read(const NocSpec& spec, u32 offset) const {
        if (offset - kCounters < kCounterBytes) return counters_[(offset - kCounters) / 4];
        const bool is_command = (offset & (spec.initiator_stride - 1)) == spec.command_register &&
                                offset < kInitiators * spec.initiator_stride;
        return is_command ? 0 : read_other(spec, offset);  // a request is always taken at once
    }

    /// The register at `offset`, if all that it does is to hold part of a request.
    [[nodiscard]] u32* request_field(const NocSpec& spec, u32 offset) {
        const u32 initiator = offset >> std::countr_zero(spec.initiator_stride),
                  place = offset & (spec.initiator_stride - 1);
        const bool is_field =
            initiator < kInitiators && place / 4 < initiators_[0].size() && place != spec.command_register;
        return is_field ? &initiators_[initiator][place / 4] : nullptr;
    }

    /// True if the write starts a request.
    bool write(const NocSpec& spec, u32 offset, u32 value);

    /// The request of the initiator that holds `offset`. It is a fault if the hardware could not carry it out.
    [[nodiscard]] Request request(const Floorplan& floorplan, u32 offset) const;

    // A request's three steps. Manual: NoC/Counters.md.
    void count_issued(const NocSpec& spec, const Packet& request);
    void count_left(const NocSpec& spec, const Packet& request);
    /// `packet` is the request or its answer. Each packet of it has a response from each receiver.
    void count_completed(const NocSpec& spec, const Packet& packet, u32 responses);

    [[nodiscard]] u32 control(const Request& request) const;
    [[nodiscard]] u32 acknowledged() const;
    [[nodiscard]] u32 counter(u32 index) const { return counters_[index]; }

private:
    static constexpr u32 kInitiators = 4;

    [[nodiscard]] u32 read_other(const NocSpec& spec, u32 offset) const;

    std::array<std::array<u32, 12>, kInitiators> initiators_;
    std::array<u32, kCounterBytes / 4> counters_;
    std::array<u32, 32> config_;
    u32 node_id_, noc_;
    Node node_;
};

/// Into how many packets the hardware splits a write. Each is acknowledged.
u32 packets_in(const NocSpec& spec, const Packet& packet);

/// What any tile's NOC_NODE_ID register reads.
u32 node_id(const Floorplan& floorplan, u32 noc, Coordinate place);

/// The registers that the interfaces of tiles without harts show.
u32 read_identity(const Floorplan& floorplan, u32 noc, Coordinate place, u32 offset);

}  // namespace ttcpu::noc
