// All the chips of a card, and what they share.
#pragma once

#include "machine/chip.h"

namespace ttcpu {

class Cluster {
public:
    Cluster(const Card& card, HostMemory& host, const Kernels& simd, bool compiles_riscv);

    [[nodiscard]] Chip& chip(u32 number) const { return *chips_[number]; }
    [[nodiscard]] HartTile& tile(TileId id) const { return chip(chip_of(id)).tile(index_of(id)); }

    /// Calls `visit` for each tile that has been built, in the order of their ids.
    template <class Visit>
    void for_each_tile(Visit visit) const {
        for (const auto& one : chips_)
            for (const auto& built : one->tiles)
                if (built) visit(*built);
    }

    void observe(Observer* tool);
    void pace(Pacer* pacer);
    [[nodiscard]] Observer* observer() const { return chips_[0]->observer; }
    [[nodiscard]] bool is_paced() const { return chips_[0]->pacer != nullptr; }
    [[nodiscard]] bool has_l2cpus() const;  // that anything has reached
    void transfer(Archive& archive);

    const Layout layout;
    l2cpu::Tools l2cpu_tools;
    riscv::CodeCache code;

private:
    std::vector<std::unique_ptr<Chip>> chips_;
};

}  // namespace ttcpu
