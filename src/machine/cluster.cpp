#include "machine/cluster.h"

#include <algorithm>

#include "tiles/worker.h"

namespace ttcpu {

Cluster::Cluster(const Card& card, HostMemory& host, const Kernels& simd, bool compiles_riscv)
    : layout(card),
      code(card.chip->riscv_extensions,
           compiles_riscv ? jit::make_riscv_compiler(Worker::shortcuts(card.chip->tensix, simd)) : nullptr) {
    for (u32 number = 0; number < layout.chips(); ++number)
        chips_.push_back(std::make_unique<Chip>(layout, number, host, simd, code, tools));
}

void Cluster::attach(Listener& listener) {
    tools.probes.attach(listener);
    for_each_tile([&](HartTile& tile) { tile.attach(listener); });
}

void Cluster::detach(const Listener& listener) {
    tools.probes.detach(listener);
    for_each_tile([&](HartTile& tile) { tile.detach(listener); });
}

void Cluster::set_policy(Policy* policy) {
    tools.policy = policy != nullptr ? policy : &eager_;
    for_each_tile([&](HartTile& tile) { tile.set_policy(*tools.policy); });
}

bool Cluster::has_l2cpus() const {
    return std::ranges::any_of(chips_, [](const auto& one) { return one->l2cpus != nullptr; });
}

void Cluster::transfer(Archive& archive) {
    for (const auto& one : chips_) one->transfer(archive);
}

}  // namespace ttcpu
