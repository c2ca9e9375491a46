// The X280 harts as GDB's threads: their names, registers and memory.
#pragma once

#include "tools/findings/x280_places.h"
#include "tools/gdb/inferior.h"

namespace ttcpu::debug {

struct Extent {
    u64 physical;
    u32 bytes;
    bool operator==(const Extent&) const = default;
};

struct X280Thread {
    [[nodiscard]] ThreadId id() const {
        return kIdleThread + 1 + (chip_of(tile->id()) * l2cpu::TileGroup::kTiles + tile->number()) * l2cpu::kHarts +
               hart;
    }
    [[nodiscard]] x280::Core& core() const { return tile->core(hart); }
    [[nodiscard]] x280::Hart& state() const { return core().hart; }
    bool operator==(const X280Thread&) const = default;

    /// The physical memory of these virtual addresses, page by page. Nothing unless all of it is memory.
    [[nodiscard]] std::vector<Extent> extents(u64 address, u32 bytes) const;

    l2cpu::Tile* tile;
    u32 hart;
};

std::string x280_name(TileId tile, u32 hart);

/// Those that are not at rest.
std::vector<X280Thread> x280_threads(const Machine& machine);
std::optional<X280Thread> find_x280_thread(const Machine& machine, ThreadId id);

/// The bytes of each that can be changed, in GDB's order. The others could take values that the hart cannot have.
std::vector<std::span<u8>> x280_writable_registers(x280::Hart& hart);

/// The bytes of all, in GDB's order. Without a hart they are zeros.
std::vector<u8> x280_registers(std::optional<X280Thread> thread);

std::string describe_x280_registers();

}  // namespace ttcpu::debug
