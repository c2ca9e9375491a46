// Physical memory protection: eight regions, of whole pages. Manual: L2CPUTile/MemoryMap.md.
#pragma once

#include <array>

#include "base/types.h"

namespace ttcpu::x280 {

/// What an access is for. A right to it is bit `1 << purpose`, as in pmpcfg.
enum class Purpose : u8 { kLoad, kStore, kFetch };
constexpr u32 right_to(Purpose purpose) { return 1U << u32(purpose); }
constexpr u32 kAllRights = 7;

class Pmp {
public:
    static constexpr u32 kRegions = 8;

    // As the CSRs pmpcfg0 and pmpaddr0 to pmpaddr7.
    [[nodiscard]] u64 configuration() const { return read_as<u64>(settings_.data()); }
    [[nodiscard]] u64 address(u32 region) const;
    void set_configuration(u64 value);
    void set_address(u32 region, u64 value);

    /// For all of the address's page.
    [[nodiscard]] u32 rights(u64 physical, bool is_machine) const;

    bool operator==(const Pmp&) const = default;

private:
    [[nodiscard]] bool covers(u32 region, u64 physical) const;

    std::array<u8, kRegions> settings_{};
    std::array<u64, kRegions> addresses_{};
};

}  // namespace ttcpu::x280
