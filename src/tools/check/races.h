// Finds accesses that nothing orders, by happens-before, so whatever the timing of this run was.
#pragma once

#include <unordered_map>

#include "tools/check/clock.h"
#include "tools/check/complaints.h"
#include "tools/check/shadow.h"

namespace ttcpu::check {

/// An instruction, as the cause of one sort of access.
struct Site {
    PlacePtr place;
    Act act;
    u8 agent, noc;
    u64 go_round;  // of its launch; 0 for a router

    /// The lane of its tile's clock that passes the access's time when the access is over.
    [[nodiscard]] u32 lane() const;
};

/// Numbers sites from 1, so that the record of an access is small.
class Sites {
public:
    explicit Sites(u32 most) : most_(most) {}

    /// 0 once there are too many.
    u32 number_of(const Site& site);
    const Site& operator[](u32 number) const { return sites_[number]; }
    void clear();

private:
    u32 most_;
    std::vector<Site> sites_{1};
    std::unordered_map<u64, u32> numbers_;
    std::array<std::pair<u64, u32>, 64> recent_numbers_{};
};

struct Event {
    const Site& site;
    u32 time;
    const Clock& clock;  // of its processor, when it began
};

struct Conflict {
    Site earlier;
    u64 address;
    bool start_is_ordered;  // so only a barrier is missing
};

/// For the accesses that a clock alone can tell about.
bool is_ordered(const Site& earlier, u32 time, const Event& later);

Conflict conflict_with(const Site& earlier, u32 time, const Event& later, u64 address);

void complain_of(Complaints& complaints, const Conflict& conflict, const Site& later, std::string_view memory,
                 const PlacePtr& handover = {});

class L1Races {
public:
    struct Outcome {
        std::optional<Conflict> conflict;
        u32 unset_bytes = 0;  // of a read: those not written in this launch, or with a value never set
    };

    L1Races(TileId tile, u32 l1_bytes) : tile_(tile), shadow_(l1_bytes) {}

    void begin_launch();

    /// A write is `spoilt` if its value was itself never set.
    Outcome record(const Event& access, u32 address, u32 bytes, bool spoilt = false);

    /// For words that processors signal through, which are not checked.
    void mark_written(u32 address, u32 bytes);
    [[nodiscard]] bool is_set(u32 address);
    [[nodiscard]] std::optional<std::pair<Site, u32>> last_write(u32 address);
    /// Whether the byte has been written, and a write to a neighbour has since taken over their shared record.
    [[nodiscard]] bool has_lost_writer(u32 address);

    /// Packets on one route arrive in order. So an agent that has seen what a sender sent at `sent` knows, from its
    /// own time `now` on, that the sender's earlier writes to this tile have landed.
    void learn_route(TileId sender, u32 noc, u32 sent, u32 agent, u32 now);

private:
    struct Sighting {
        u32 sent, seen;
    };

    [[nodiscard]] bool precedes(Stamp stamp, const Event& access) const;

    TileId tile_;
    Shadow shadow_;
    Sites sites_{UINT16_MAX};  // accesses from further sites are checked, but not remembered
    std::unordered_map<u32, std::array<std::vector<Sighting>, kAgents>> routes_;
};

}  // namespace ttcpu::check
