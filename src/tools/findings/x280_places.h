// X280 harts in reports. The page below an image holds a label with its ELF's path: see resident/_x280.py.
#pragma once

#include "l2cpu/tile_group.h"
#include "tools/findings/scene.h"

namespace ttcpu {

struct X280Image {
    u64 entry;
    std::string elf;
    bool operator==(const X280Image&) const = default;
};

std::optional<X280Image> x280_image_entered_at(l2cpu::Tile& tile, u64 pc);
std::optional<X280Image> x280_image_holding(l2cpu::Tile& tile, u64 pc);

/// An instruction that a hart has run, with its link register at the time.
Place x280_place(l2cpu::Tile& tile, u32 hart, u64 pc, u64 link);

/// Where a hart stands now, with all that its stack is unwound from.
Place x280_standing(l2cpu::Tile& tile, u32 hart);

/// Whether it is in reset, or has stopped outside any image with no interrupt enabled.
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
