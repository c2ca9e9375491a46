// A tile's interface to one NoC: its registers, and the requests that they describe. Manual: NoC/MemoryMap.md.
#pragma once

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
    static constexpr u32 kCounterBytes = 0xC0;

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
        if (offset - kNiuCounters < kCounterBytes) return counters_[(offset - kNiuCounters) / 4];
        if (spec.niu[offset].role == NiuRole::kCommand) return 0;  // a request is always taken at once
        return read_other(spec, offset);
    }

    /// The register at `offset`, if all that it does is to hold part of a request.
    [[nodiscard]] u32* request_field(const NocSpec& spec, u32 offset) {
        const auto entry = spec.niu[offset];
        return field_of(entry.role) < kInitiatorFields ? &initiators_[entry.copy][field_of(entry.role)] : nullptr;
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
    [[nodiscard]] u32 read_other(const NocSpec& spec, u32 offset) const;
    void clear_outstanding(u32 transactions);

    std::array<std::array<u32, kInitiatorFields>, kInitiators> initiators_;
    std::array<u32, kCounterBytes / 4> counters_;
    std::array<u32, 32> settings_;
    u32 node_id_, noc_;
    Node node_;
};

/// Into how many packets the hardware splits a write. Each is acknowledged.
u32 packets_in(const NocSpec& spec, const Packet& packet);

/// What any tile's NOC_NODE_ID register reads.
u32 node_id(const Floorplan& floorplan, u32 noc, Coordinate place);

/// Tiles without harts show their interface's identity too. The first function says whether an address is there.
std::optional<u32> identity_offset(const ChipSpec& spec, NodeKind kind, u64 address);
u32 read_identity(const Floorplan& floorplan, u32 noc, Coordinate place, u32 offset);

}  // namespace ttcpu::noc
