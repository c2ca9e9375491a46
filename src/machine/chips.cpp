#include "machine/chips.h"

#include <algorithm>

#include "tiles/worker.h"

namespace ttcpu {

Chips::Chips(const CardSpec& card, HostMemory& host, const Kernels& simd, bool compiles_riscv)
    : topology(card),
      code(card.chip->riscv_extensions,
           compiles_riscv ? jit::make_riscv_compiler(Worker::shortcuts(card.chip->tensix, simd)) : nullptr) {
    for (u32 number = 0; number < topology.chips(); ++number)
        chips_.push_back(std::make_unique<Chip>(topology, number, host, simd, code, tools));
}

void Chips::attach(Listener& listener) {
    tools.probes.attach(listener);
    for_each_tile([&](HartTile& tile) { tile.attach(listener); });
}

void Chips::detach(const Listener& listener) {
    tools.probes.detach(listener);
    for_each_tile([&](HartTile& tile) { tile.detach(listener); });
}

void Chips::set_policy(Policy* policy) {
    tools.policy = policy != nullptr ? policy : &eager_;
    for_each_tile([&](HartTile& tile) { tile.set_policy(*tools.policy); });
}

bool Chips::has_l2cpus() const {
    return std::ranges::any_of(chips_, [](const auto& one) { return one->l2cpus != nullptr; });
}

void Chips::transfer(Archive& archive) {
    for (const auto& one : chips_) one->transfer(archive);
}

}  // namespace ttcpu
