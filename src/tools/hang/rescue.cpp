#include "tools/hang/rescue.h"

namespace ttcpu {

void Rescue::remember_idle_workers() {
    const metal::MemoryMap& map = scene_.map;
    scene_.for_each_worker([&](Worker& worker) {
        Harts& harts = worker.harts();
        if (can_abandon(worker.id()) || scene_.mailboxes(worker).is_go()) return;
        for (u32 hart = 0; hart < metal::kProcessors; ++hart) {
            const u32 pc = harts.hart(hart).pc;
            if (harts.is_in_reset(hart) || pc < map.firmware_start || pc >= map.firmware_end) return;
        }
        const u8* const l1 = harts.l1().data();
        Idle& idle = idle_[worker.id()] = {harts.boots(), {}, {l1 + map.firmware_start, l1 + map.firmware_end}};
        Archive archive = Archive::saving(idle.state).without_memory();
        worker.transfer(archive);
    });
}

std::optional<std::vector<TileId>> Rescue::abandon_kernels(std::optional<TileId> faulted) {
    while (!lands_packets()) {
    }  // a response that came later would upset a restored worker's counters
    std::vector<TileId> stuck;
    scene_.machine.for_each_tile([&](HartTile& tile) {
        if (scene_.runs_program(tile) || tile.id() == faulted) stuck.push_back(tile.id());
    });
    if (!std::ranges::all_of(stuck, [&](TileId tile) { return can_abandon(tile); })) return std::nullopt;
    for (const TileId tile : stuck) abandon(static_cast<Worker&>(scene_.machine.tile(tile)));
    return stuck;
}

/// False after another fault, which spends the packet that caused it.
bool Rescue::lands_packets() const {
    try {
        scene_.machine.land_packets();
        return true;
    } catch (const Fault&) {
        return false;
    }
}

bool Rescue::can_abandon(TileId tile) const {
    const auto found = idle_.find(tile);
    return found != idle_.end() && found->second.boots == scene_.machine.tile(tile).harts().boots();
}

void Rescue::abandon(Worker& worker) {
    const metal::MemoryMap& map = scene_.map;
    const Idle& idle = idle_.at(worker.id());
    const metal::Mailboxes boxes = scene_.mailboxes(worker);
    Archive archive = Archive::restoring(idle.state).without_memory();
    worker.transfer(archive);

    const auto write = [&](u32 address, const void* data, size_t bytes) {
        scene_.machine.poke(scene_.machine.topology().core(worker.id()), address, data, u32(bytes),
                            chip_of(worker.id()));
    };
    constexpr u32 kNothing = 0;
    const u8 signal = worker.harts().l1().data()[boxes.go_address()];
    write(map.firmware_start, idle.firmware.data(), idle.firmware.size());
    write(boxes.launch_address() + map.enables, &kNothing, sizeof kNothing);
    write(map.subordinate_sync, &kNothing, sizeof kNothing);
    write(boxes.go_address(), &signal, 1);  // wakes the firmware
}

}  // namespace ttcpu
