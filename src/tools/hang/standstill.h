// Reports of where the processors stand: for a deadlock, a time-out or an interruption, and for a fault.
#pragma once

#include "tools/hang/blame.h"
#include "tools/hang/rank_standstills.h"
#include "tools/hang/x280_waits.h"

namespace ttcpu {

/// The unfinished processors of the user's kernels, and the X280 harts that are not at rest, at one moment.
class Standstill {
public:
    /// `polls` are the waits of harts that only seem to run.
    explicit Standstill(const Scene& scene, Waits polls = {});

    [[nodiscard]] bool is_empty() const { return waits_.empty() && x280_waits_.empty(); }
    [[nodiscard]] bool has_kernels() const { return !waits_.empty(); }

    /// Whether some processor runs, or only lets time pass.
    [[nodiscard]] bool can_go_on() const { return any(Wait::Cause::kNone); }

    /// Whether some processor waits for a word that the host could know of, and write.
    [[nodiscard]] bool host_could_help() const { return any(Wait::Cause::kMemory); }

    /// Whether some processor waits for a word that a router could write.
    [[nodiscard]] bool rank_could_help() const { return host_could_help() || any(Wait::Cause::kSemaphore); }
    [[nodiscard]] RankWait as_rank_wait() const;

    /// Names the mistake, where the waits show which it is.
    [[nodiscard]] Finding as_deadlock() const;
    [[nodiscard]] Finding as_standing(std::string_view kind, Severity severity, const std::string& text) const;

private:
    [[nodiscard]] bool any(Wait::Cause cause) const;
    [[nodiscard]] std::optional<Processor> likely_giver(Processor processor) const;
    [[nodiscard]] u32 distance_from_cause(Processor processor) const;
    [[nodiscard]] std::vector<Processor> causes_first() const;
    [[nodiscard]] std::string absent_chips() const;

    const Scene& scene_;
    Waits waits_;
    std::optional<Blame> blame_;
    std::vector<X280Wait> x280_waits_;
};

/// With no scene, it names no kernel.
Finding finding_of(const Fault& fault, Machine* machine, const Scene* scene);

}  // namespace ttcpu
