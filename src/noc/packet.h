// What travels between tiles.
#pragma once

#include <bit>
#include <memory>
#include <vector>

#include "base/mapping.h"
#include "chips/floorplan.h"
#include "probes/events.h"

namespace ttcpu::noc {

enum class PacketKind : u8 { kWrite, kMaskedWrite, kRead, kAtomic, kReadResponse, kAtomicResponse, kWriteAck };

/// No L1 holds more.
constexpr u32 kLongestRequest = 1536 * 1024;

/// The payload follows the header in memory.
struct alignas(64) Packet {
    PacketKind kind;
    u8 noc : 1, transaction : 4;
    bool is_broadcast : 1, wants_response : 1;
    u8 chip;            // of `to` and `reply_to`; not the origin's own if the packet crosses an Ethernet link
    Node to, reply_to;  // a write has a `reply_to` only if that is not its sender
    u32 serial;         // counts its sender's requests, so that a listener can tell it again where it arrives
    u32 rectangle;      // of a broadcast: the end's coordinates, then the start's
    u32 bytes;
    u32 operand;  // NOC_AT_DATA, or how many acknowledgements a kWriteAck stands for
    u32 reply_address;
    u64 address;
    u64 detail;  // a masked write's byte enables, or an atomic's operation
    u64 cycle;
    Origin origin;

    [[nodiscard]] bool crosses_link() const { return chip != chip_of(origin.tile); }
    [[nodiscard]] bool is_response() const { return kind >= PacketKind::kReadResponse; }
    [[nodiscard]] bool is_acknowledged_elsewhere() const {
        return kind <= PacketKind::kMaskedWrite && reply_to.kind != NodeKind::kNothing;
    }

    /// Semaphores are set by such requests.
    [[nodiscard]] bool is_signal() const {
        return kind == PacketKind::kAtomic || kind == PacketKind::kMaskedWrite ||
               (kind == PacketKind::kWrite && bytes <= 4);
    }

    /// The address and length of what a request touches.
    [[nodiscard]] std::pair<u32, u32> span() const {
        if (kind == PacketKind::kAtomic) return {u32(address & ~u64{15}) + 4 * u32(detail & 3), 4};
        if (kind != PacketKind::kMaskedWrite || detail == 0) return {u32(address), bytes};
        const auto first = u32(std::countr_zero(detail));
        return {u32(address) + first, u32(std::bit_width(detail)) - first};
    }

    [[nodiscard]] u32 payload_bytes() const {
        return kind == PacketKind::kRead || kind == PacketKind::kAtomic ? 0 : bytes;
    }
    [[nodiscard]] u8* payload() { return reinterpret_cast<u8*>(this + 1); }
    [[nodiscard]] const u8* payload() const { return reinterpret_cast<const u8*>(this + 1); }
};
static_assert(sizeof(Packet) == 64);

using Packets = std::vector<const Packet*>;

/// A packet and its payload, for a policy to hold for longer than a round.
using Parcel = std::shared_ptr<const Packet[]>;  // NOLINT(modernize-avoid-c-arrays)
Parcel parcel_of(const Packet& packet);

/// Calls `write(address, data, bytes)` for each run of bytes that a write packet carries.
template <class Write>
void for_each_run(const Packet& packet, Write write) {
    if (packet.kind != PacketKind::kMaskedWrite) return write(packet.address, packet.payload(), packet.bytes);
    for (u32 start = 0, end = 0; start < packet.bytes; start = end + 1) {
        for (end = start; end < packet.bytes && (packet.detail >> end & 1) != 0;) ++end;
        if (end != start) write(packet.address + start, packet.payload() + start, end - start);
    }
}

/// Room for packets, all of which are freed at once.
class PacketStore {
public:
    /// The caller fills the payload.
    Packet& add(const Packet& header) {
        const size_t units = 1 + (header.payload_bytes() + sizeof(Packet) - 1) / sizeof(Packet);
        if (used_ + units > kChunkUnits) next_chunk();
        Packet& packet = reinterpret_cast<Packet*>(chunks_[chunks_in_use_ - 1]->data())[used_];
        used_ += units;
        return packet = header;
    }

    void clear() {
        chunks_in_use_ = 0;
        used_ = kChunkUnits;
    }

private:
    static constexpr size_t kChunkUnits = (2 << 20) / sizeof(Packet);

    void next_chunk();

    std::vector<std::unique_ptr<Mapping>> chunks_;
    size_t chunks_in_use_ = 0, used_ = kChunkUnits;
};

}  // namespace ttcpu::noc
