#include "machine/machine.h"

#include "l2cpu/tile.h"
#include "machine/remote_access.h"

namespace ttcpu {
namespace {

// The host holds one lock around every call, so a long one would keep its other threads from queueing work.
constexpr u64 kClockBudget = 4 << 20;

// Links to other ranks are served between calls, and those ranks wait meanwhile.
constexpr u64 kLinkedBudget = 128 << 10;

constexpr u64 kMailboxesEnd = 64 * 1024;

// Each PCI device's BARs lie in a range of host addresses of their own.
constexpr u32 kDeviceBits = 36;
constexpr u64 within_device(u64 host_address) { return host_address % (u64{1} << kDeviceBits); }

/// Whether it is among the mailboxes and registers that a host reads as it waits.
bool is_polled(l2cpu::Spot spot) {
    if (spot.node.kind == NodeKind::kL2cpu) return l2cpu::is_peripheral(spot.address);
    return spot.address < kMailboxesEnd || spot.address >= riscv::kLocalBase;
}

template <class Access>
void on(const Chip& chip, Access access) {
    try {
        access();
    } catch (Fault& fault) {
        if (!fault.chip) fault.chip = chip.floorplan.chip();
        throw;
    }
}

}  // namespace

Machine::Machine(const Settings& settings, HostMemory& host)
    : chips_(settings.card, host, kernels_for(settings.simd), settings.compiles_riscv),
      scheduler_(chips_, settings.threads) {}

u32 Machine::read_configuration(u32 offset, u32 bus_and_device) const {
    const bool is_top_of_bar = offset == 0x14 || offset == 0x1C || offset == 0x24;
    for (u32 chip = 0; chip < topology().card().pci_devices; ++chip) {
        const u32 bus = topology().card().dies[chip].bus;
        if (bus_and_device == (bus == 0 ? chip : bus << 5))
            return chips_.chip(chip).pcie.read_configuration(offset) + (is_top_of_bar ? chip << (kDeviceBits - 32) : 0);
    }
    return ~0U;
}

Chip& Machine::device_at(u64 host_address) const {
    if (host_address >> kDeviceBits >= topology().card().pci_devices)
        fail_at(FaultKind::kWildAddress, host_address, "The host reaches past the card's BARs.");
    return chips_.chip(u32(host_address >> kDeviceBits));
}

void Machine::read(u64 host_address, void* data, u32 bytes) {
    Chip& chip = device_at(host_address);
    on(chip, [&] {
        const auto target = chip.pcie.aim(within_device(host_address), bytes);
        if (!target) return chip.pcie.read_registers(within_device(host_address), data, bytes);
        if (target->is_broadcast)
            fail_at(FaultKind::kBadNocRequest, target->address, "The host reads through a window that broadcasts.");
        const l2cpu::Spot spot{chip.pcie.node_read_by(*target, bytes), target->address};
        if (!is_polled(spot)) {
            ++host_accesses_;
            if (chip.l2cpus)
                chip.tools.probes.tell(Probe::kX280Memory, &Listener::before_host_read, chip.floorplan.chip(), spot,
                                       bytes);
        }
        chip.read(target->noc, spot.node, spot.address, data, bytes);
    });
}

void Machine::write(u64 host_address, const void* data, u32 bytes) {
    Chip& chip = device_at(host_address);
    on(chip, [&] {
        const auto target = chip.pcie.aim(within_device(host_address), bytes);
        if (!target) return chip.pcie.write_registers(within_device(host_address), data, bytes);
        const auto write_node = [&](Node node) { write_to(chip, node, target->address, data, bytes); };
        if (!target->is_broadcast) return write_node(chip.floorplan.find(target->noc, target->coordinates));
        chip.floorplan.for_each_worker(target->noc, target->coordinates >> 12, target->coordinates, write_node);
    });
}

void Machine::write_to(Chip& chip, Node node, u64 address, const void* data, u32 bytes) {
    ++host_accesses_;
    chip.write(node, address, data, bytes);
    chip.tools.probes.tell(Probe::kNoc, &Listener::on_direct_write, chip.floorplan.chip(), l2cpu::Spot{node, address},
                           bytes);
    if (node.has_harts()) scheduler_.touch(chip.floorplan.id(node));
    if (node.kind == NodeKind::kEthernet) serve_remote_access(chips_, scheduler_, chip.floorplan.id(node), address);
}

void Machine::receive_far_writes(std::span<const u8> batch) {
    for (const FarLinks::Write& write : chips_.far_links.unpack(batch)) {
        try {
            write_to(chips_.chip(chip_of(write.tile)), topology().node(write.tile), write.address, write.data.data(),
                     u32(write.data.size()));
        } catch (Fault& fault) {
            fault.chip = chip_of(write.tile);
            fault.core = topology().core(write.tile);
            fault.what_happened = "An Ethernet write from another rank goes wrong. " + fault.what_happened;
            throw;
        }
    }
}

bool Machine::clock() { return scheduler_.run(topology().card().far_dies.empty() ? kClockBudget : kLinkedBudget); }

void Machine::peek(Coordinate tile, u64 address, void* data, u32 bytes, u32 chip) {
    chips_.chip(chip).read(0, topology().floorplan(chip).find(0, packed(tile)), address, data, bytes);
}

void Machine::poke(Coordinate tile, u64 address, const void* data, u32 bytes, u32 chip) {
    write_to(chips_.chip(chip), topology().floorplan(chip).find(0, packed(tile)), address, data, bytes);
}

void Machine::transfer(Archive archive) {
    chips_.transfer(archive);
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
    chips_.for_each_tile([&](HartTile& tile) {
        if (only && tile.node() != topology().floorplan(chip_of(tile.id())).find(0, packed(*only))) return;
        counters.kernel_runs += tile.harts().code().placements();
        counters.riscv_instructions += tile.harts().retired();
        counters.tensix_instructions += tile.tensix_instructions();
    });
    return counters;
}

}  // namespace ttcpu
