#include "machine/cluster.h"

#include <algorithm>

#include "tiles/worker.h"

namespace ttcpu {

Cluster::Cluster(const Card& card, HostMemory& host, const Kernels& simd, bool compiles_riscv)
    : layout(card),
      code(card.chip->riscv_extensions,
           compiles_riscv ? jit::make_riscv_compiler(Worker::shortcuts(card.chip->tensix, simd)) : nullptr) {
    for (u32 number = 0; number < layout.chips(); ++number)
        chips_.push_back(std::make_unique<Chip>(layout, number, host, simd, code, l2cpu_tools));
}

void Cluster::observe(Observer* tool) {
    for (const auto& one : chips_) one->observer = tool;
    for_each_tile([&](HartTile& tile) { tile.observe(tool); });
}

void Cluster::pace(Pacer* pacer) {
    for (const auto& one : chips_) one->pacer = pacer;
    for_each_tile([&](HartTile& tile) { tile.pace(pacer); });
}

bool Cluster::has_l2cpus() const {
    return std::ranges::any_of(chips_, [](const auto& one) { return one->l2cpus != nullptr; });
}

void Cluster::transfer(Archive& archive) {
    for (const auto& one : chips_) one->transfer(archive);
}

}  // namespace ttcpu
