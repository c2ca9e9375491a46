// What passes between a tile's clock and the network.
#pragma once

#include <memory>

#include "noc/packet.h"

namespace ttcpu::timing {

/// A packet and its payload, kept until it arrives.
using Parcel = std::shared_ptr<const noc::Packet[]>;  // NOLINT(modernize-avoid-c-arrays)

/// What a tile's counters need to know of one of its requests.
struct Tally {
    noc::PacketKind kind;
    u8 noc, transaction;
    bool wants_response;
    u32 bytes, acknowledgements;

    [[nodiscard]] noc::Packet header() const {
        return {.kind = kind, .noc = noc, .transaction = transaction, .wants_response = wants_response, .bytes = bytes};
    }
};

struct Departure {
    u64 time;
    Tally tally;
    Node to;
    u32 rectangle;  // of a broadcast
    u64 address;
    bool is_broadcast, crosses_link;
    u32 control;    // NOC_CTRL
    Parcel parcel;  // none where the data has moved already, and only the time is wanted
};

struct Happening {
    enum class Kind : u8 { kArrives, kLeft, kAcknowledged, kAnswered, kThreadIsDue, kNapEnds };

    Kind kind;
    Tally tally{};
    Parcel parcel{};
};

}  // namespace ttcpu::timing
