// The X280 harts as GDB's threads: their names, registers and memory.
#pragma once

#include "tools/findings/x280_places.h"
#include "tools/gdb/inferior.h"

namespace ttcpu::debug {

struct X280Thread {
    [[nodiscard]] ThreadId id() const {
        return kIdleThread + 1 + (chip_of(tile->id()) * l2cpu::TileGroup::kTiles + tile->number()) * l2cpu::kHarts +
               hart;
    }
    [[nodiscard]] x280::Hart& state() const { return tile->core(hart).hart; }
    bool operator==(const X280Thread&) const = default;

    /// As much from the start as is memory.
    [[nodiscard]] std::vector<u8> read(u64 address, u32 bytes) const;
    [[nodiscard]] bool write(u64 address, std::span<const u8> data) const;

    l2cpu::Tile* tile;
    u32 hart;
};

/// Those that are not at rest.
std::vector<X280Thread> x280_threads(const Machine& machine);
std::optional<X280Thread> find_x280_thread(const Machine& machine, ThreadId id);

/// The bytes of each, in GDB's order.
std::vector<std::span<u8>> x280_registers(x280::Hart& hart);

std::string describe_x280_registers();

}  // namespace ttcpu::debug
