// All the chips of a card, and what they share.
#pragma once

#include "machine/chip.h"
#include "machine/far_links.h"

namespace ttcpu {

class Chips {
public:
    Chips(const CardSpec& card, HostMemory& host, const Kernels& simd, bool compiles_riscv);

    [[nodiscard]] Chip& chip(u32 number) const { return *chips_[number]; }
    [[nodiscard]] HartTile& tile(TileId id) const { return chip(chip_of(id)).tile(index_of(id)); }

    /// Calls `visit` for each tile that has been built, in the order of their ids.
    template <class Visit>
    void for_each_tile(Visit visit) const {
        for (const auto& one : chips_)
            for (const auto& built : one->tiles)
                if (built) visit(*built);
    }

    void attach(Listener& listener);
    void detach(const Listener& listener);
    void set_policy(Policy* policy);  // null for the eager one
    [[nodiscard]] bool is_eager() const { return tools.policy == &eager_; }
    [[nodiscard]] bool has_l2cpus() const;  // that anything has reached
    void transfer(Archive& archive);

    const Topology topology;
    Tools tools{.policy = &eager_};
    riscv::CodeCache code;
    FarLinks far_links{topology};

private:
    Policy eager_;
    std::vector<std::unique_ptr<Chip>> chips_;
};

}  // namespace ttcpu
