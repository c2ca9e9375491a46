// Deadlocks among ranks. Each rank tells the others when it stands still, and which of their stretches of stillness it
// has heard of. Once all name the same stretches, each has lasted past the start of every other. So there was a moment
// when all stood still, and nothing can come after that. A rank that computes, compiles or sleeps tells nothing.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/types.h"

namespace ttcpu {

/// What a rank waits for. Its card can do nothing, and all that it has sent has arrived.
struct RankWait {
    std::string in_mpi;          // the function that its host is in; empty if the host waits for the card
    u32 processors = 0;          // that wait in kernels
    std::string operation;       // of those
    std::vector<u32> awaited;    // the ranks from which they could get what they wait for
    bool is_overdue = false;     // the host has waited far longer than ranks that meet need to part
    std::vector<u64> stretches;  // each rank's, as far as this one has heard; 0 for none

    bool operator==(const RankWait&) const = default;
};

class RankStandstills {
public:
    struct Deadlock {
        std::vector<u32> order;  // of the ranks that have a part in the report, the cause first
        std::string chain;       // a line for each rank
    };

    RankStandstills(u32 rank, u32 ranks) : rank_(rank), waits_(ranks) {}

    [[nodiscard]] u32 rank() const { return rank_; }

    /// This rank stands still now, as it has since the stretch of this number began. Numbers rise from 1.
    std::optional<Deadlock> stand_still(u64 stretch, RankWait wait);

    /// What the others must be told, if anything.
    std::optional<std::string> take_news();
    void hear(u32 rank, std::string_view news);

private:
    [[nodiscard]] bool is_deadlock() const;
    [[nodiscard]] std::vector<u32> awaited_by(u32 rank) const;
    [[nodiscard]] std::vector<u32> causes_first() const;
    [[nodiscard]] std::string line_of(u32 rank) const;

    u32 rank_;
    std::vector<RankWait> waits_;  // the last of each rank
    bool has_news_ = false;
};

}  // namespace ttcpu
