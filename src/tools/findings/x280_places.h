// X280 harts in reports. The control page, from which harts are started, holds a label with the path of their ELF:
// see resident/_x280.py and resident/_linux/symbols.py.
#pragma once

#include "l2cpu/tile_group.h"
#include "tools/findings/scene.h"

namespace ttcpu {

struct X280Image {
    u64 entry;
    std::string elf;

    // An operating system's kernel runs at virtual addresses from `entry`, and lies here. It may have no ELF.
    u64 physical = 0, bytes = 0;

    [[nodiscard]] bool is_system() const { return bytes != 0; }
    bool operator==(const X280Image&) const = default;
};

constexpr u64 kX280EntryAlignment = 0x800;
std::optional<X280Image> x280_image_entered_at(l2cpu::Tile& tile, u64 pc);

/// The operating system that the cluster runs, if it runs one.
std::optional<X280Image> x280_system(l2cpu::Tile& tile);

/// The memory that an address means to someone who looks at this hart. Where the hart itself has none, that is the
/// supervisor's, or else that of the operating system's kernel, which may not be mapped yet.
std::optional<u64> x280_physical(l2cpu::Tile& tile, u32 hart, u64 address);

/// By `x280_physical`, and as much from the start as is memory.
std::vector<u8> x280_read(l2cpu::Tile& tile, u32 hart, u64 address, u32 bytes);

/// An instruction that a hart has run, with its link register at the time.
Place x280_place(l2cpu::Tile& tile, u32 hart, u64 pc, u64 link);

/// Where a hart stands now, with all that its stack is unwound from.
Place x280_standing(l2cpu::Tile& tile, u32 hart);

/// Whether it is in reset, or has stopped outside any image or system with no interrupt enabled.
bool is_at_rest(l2cpu::Tile& tile, u32 hart);

/// As in "DRAM bank 5 at 0x1000".
std::string name_of(const Floorplan& floorplan, l2cpu::Spot spot);

/// Reports each X280 cluster that is released from reset wrongly.
class BadReleases final : public Listener {
public:
    explicit BadReleases(Findings& findings) : findings_(findings) {}

    [[nodiscard]] ProbeSet probes() const override { return {Probe::kX280Reset}; }
    void on_bad_release(l2cpu::Tile& tile, l2cpu::BadRelease release) override;

private:
    Findings& findings_;
};

inline l2cpu::Tile& l2cpu_tile(const Machine& machine, TileId id) {
    return machine.l2cpus(chip_of(id))->tile(l2cpu_number(id));
}

template <class Visit>
void for_each_l2cpu(const Machine& machine, Visit visit) {
    for (u32 chip = 0; chip < machine.topology().chips(); ++chip)
        if (const l2cpu::TileGroup* const group = machine.l2cpus(chip)) group->for_each_tile(visit);
}

}  // namespace ttcpu
