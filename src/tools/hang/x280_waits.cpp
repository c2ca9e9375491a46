#include "tools/hang/x280_waits.h"

#include "tools/findings/x280_places.h"

namespace ttcpu {
namespace {

void add_polled(X280Wait& wait, l2cpu::Tile& tile, l2cpu::Tile::Load load, bool translates) {
    const u32 bytes = std::min<u32>(load.bytes, sizeof(u64));
    const auto home = tile.home_of(load.address);
    u64 seen = 0, in_memory = 0;
    wait.text += formatted("{} {}{:#x}", wait.text.empty() ? "polls" : "; and", translates ? "physical address " : "",
                           load.address);
    if (home) wait.text += formatted(" ({})", name_of(tile.group().floorplan, *home));
    if (!tile.peek(load.address, &seen, bytes)) return;
    wait.text += formatted(", which holds {}", seen);
    const auto slot = tile.cache().find(x280::line_of(load.address));
    if (!slot || tile.cache().is_dirty(*slot) || !home || !tile.group().peek(*home, &in_memory, bytes) ||
        in_memory == seen)
        return;
    wait.text += formatted(" in the cache, but {} in memory", in_memory);
    wait.polls_stale_line = true;
}

X280Wait wait_of(l2cpu::Tile& tile, u32 hart) {
    const x280::Hart& state = tile.core(hart).hart;
    const l2cpu::Tile::Scheduling& scheduling = tile.scheduling(hart);
    const bool translates = state.mode != x280::Mode::kMachine && !x280::Satp(state.satp).is_bare();
    X280Wait wait{.cause = Wait::Cause::kMemory, .place = x280_standing(tile, hart)};
    if (state.activity == x280::Activity::kCeased) {
        wait.text = "has ceased, and only a reset of the chip can start it again.";
    } else if (state.activity == x280::Activity::kWaitingForInterrupt) {
        wait.text = state.mie != 0 ? "waits for an interrupt." : "waits in wfi, with no interrupt enabled in mie.";
    } else if (scheduling.polls) {
        for (const l2cpu::Tile::Load load : scheduling.polled)
            if (load.bytes != 0) add_polled(wait, tile, load, translates);
        wait.text += !wait.text.empty() ? "." : scheduling.reads_time ? "lets time pass." : "spins, and reads nothing.";
    } else {
        wait = {.cause = Wait::Cause::kNone, .text = "is running.", .place = wait.place};
    }
    if (state.mode != x280::Mode::kMachine)
        wait.text += formatted(" It is in {} mode.", state.mode == x280::Mode::kUser ? "user" : "supervisor");
    else if (x280_system(tile))
        wait.text += " It is in the firmware.";
    if (tile.longest_nap(hart)) wait.cause = Wait::Cause::kNone;
    return wait;
}

}  // namespace

std::vector<X280Wait> x280_waits(const Machine& machine) {
    std::vector<X280Wait> waits;
    for_each_l2cpu(machine, [&](l2cpu::Tile& tile) {
        for (u32 hart = 0; hart < l2cpu::kHarts; ++hart)
            if (!is_at_rest(tile, hart)) waits.push_back(wait_of(tile, hart));
    });
    return waits;
}

}  // namespace ttcpu
