// What passes between a tile's clock and the network.
#pragma once

#include "noc/packet.h"

namespace ttcpu::timing {

/// What a tile's counters need to know of one of its requests.
struct Tally {
    noc::PacketKind kind;
    u8 noc, transaction;
    bool wants_response;
    u32 bytes, responses;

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
    u32 control;         // NOC_CTRL
    noc::Parcel parcel;  // none where the data has moved already, and only the time is wanted
};

struct Event {
    enum class Kind : u8 { kArrives, kReachesOtherRank, kLeft, kCompleted, kThreadIsDue, kNapEnds };

    Kind kind;
    Tally tally{};
    noc::Parcel parcel{};
};

}  // namespace ttcpu::timing
