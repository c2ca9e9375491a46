#include "machine/machine.h"

namespace ttcpu {
namespace {

// The host holds one lock around every call, so a long one would keep its other threads from queueing work.
constexpr u64 kClockBudget = 4 << 20;

}  // namespace

Machine::Machine(const Settings& settings, HostMemory& host, std::unique_ptr<Delivery> delivery)
    : chip_(settings.card, host, kernels_for(settings.simd), settings.compiles_riscv),
      scheduler_(chip_, settings.threads, std::move(delivery)) {}

void Machine::read(u64 host_address, void* data, u32 bytes) {
    const auto target = chip_.pcie.aim(host_address, bytes);
    if (!target) return chip_.pcie.read_registers(host_address, data, bytes);
    if (target->is_broadcast)
        fail_at(FaultKind::kBadNocRequest, target->address, "The host reads through a window that broadcasts.");
    chip_.read(target->noc, chip_.floorplan.find(target->noc, target->coordinates), target->address, data, bytes);
}

void Machine::write(u64 host_address, const void* data, u32 bytes) {
    const auto target = chip_.pcie.aim(host_address, bytes);
    if (!target) return chip_.pcie.write_registers(host_address, data, bytes);
    const auto write_node = [&](Node node) { write_to(node, target->address, data, bytes); };
    if (!target->is_broadcast) return write_node(chip_.floorplan.find(target->noc, target->coordinates));
    chip_.floorplan.for_each_worker(target->noc, target->coordinates >> 12, target->coordinates, write_node);
}

void Machine::write_to(Node node, u64 address, const void* data, u32 bytes) {
    chip_.write(node, address, data, bytes);
    if (node.has_harts()) scheduler_.touch(node.index);
}

bool Machine::clock() { return scheduler_.run(kClockBudget); }

void Machine::peek(Coordinate tile, u64 address, void* data, u32 bytes) {
    chip_.read(0, chip_.floorplan.find(0, packed(tile)), address, data, bytes);
}

void Machine::poke(Coordinate tile, u64 address, const void* data, u32 bytes) {
    write_to(chip_.floorplan.find(0, packed(tile)), address, data, bytes);
}

void Machine::transfer(Archive archive) {
    chip_.transfer(archive);
    scheduler_.transfer(archive);
}

Snapshot Machine::save() {
    Snapshot snapshot;
    transfer(Archive::saving(snapshot));
    return snapshot;
}

void Machine::restore(const Snapshot& snapshot) { transfer(Archive::restoring(snapshot)); }

Counters Machine::counters(std::optional<Coordinate> only) {
    Counters counters{.rounds = scheduler_.rounds()};
    for (const auto& tile : chip_.tiles) {
        if (!tile || (only && tile->node() != chip_.floorplan.find(0, packed(*only)))) continue;
        counters.kernel_runs += tile->harts().code().placements();
        counters.riscv_instructions += tile->harts().retired();
        counters.tensix_instructions += tile->tensix_instructions();
    }
    return counters;
}

}  // namespace ttcpu
