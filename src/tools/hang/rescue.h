// Gives up on kernels that have hung or faulted, so that the host's waits end and the card can be used again.
// A worker is put back as it was when its firmware first idled, but for L1. The firmware then finds a launch that
// enables nothing, and reports it done as it would any other.
#pragma once

#include "tools/findings/scene.h"

namespace ttcpu {

class Rescue {
public:
    explicit Rescue(const Scene& scene) : scene_(scene) {}

    /// Call when the card is quiet.
    void remember_idle_workers();

    /// Of every worker that runs the user's kernels, and of the one at fault. Gives them; or nothing, and changes no
    /// worker, if one of them was never seen idle.
    std::optional<std::vector<TileId>> abandon_kernels(std::optional<TileId> faulted);

private:
    [[nodiscard]] bool can_abandon(TileId tile) const;
    void abandon(Worker& worker);
    [[nodiscard]] bool lands_packets() const;

    struct Idle {
        u32 boots;
        Snapshot state;
        std::vector<u8> firmware;
    };

    const Scene& scene_;
    std::map<TileId, Idle> idle_;
};

}  // namespace ttcpu
