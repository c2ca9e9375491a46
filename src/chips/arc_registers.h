// What the management tile shows, by the addresses of its own bus. They are those that UMD uses (device/arc).
#pragma once

#include "chips/register_table.h"

namespace ttcpu::arc {

enum class Role : u8 { kMemory, kLegacyTelemetry, kNiu, kResetUnit, kInterruptQueue };

constexpr AddressRange kMemory{0x1000'0000, 0x8'0000}, kResetUnit{0x8003'0000, 0x500};
constexpr u32 kPeripheralBase = 0x8000'0000;

inline constexpr Register<Role> kRows[] = {
    {kMemory.start, "the ARC's memory", Role::kMemory, kMemory.bytes / 4},
    {kResetUnit.start, "the reset unit", Role::kResetUnit, kResetUnit.bytes / 4},
    {0x800B'0000, "the interrupt queue", Role::kInterruptQueue},
};
inline constexpr Register<Role> kNiuRows[] = {{0, "NIU", Role::kNiu, 0x8000 / 4}};

// Later UMDs do not ask where the legacy telemetry is, and read it at this address.
inline constexpr Register<Role> kWormholeRows[] = {{0x2007'8D60, "legacy telemetry", Role::kLegacyTelemetry, 50}};

inline constexpr RegisterGroup<Role> kBlackholeArc[] = {{0, kRows}, {0x8005'0000, kNiuRows, 2, 0x8000, "NoC"}};
inline constexpr RegisterGroup<Role> kWormholeArc[] = {
    {0, kRows}, {0x8005'0000, kNiuRows, 2, 0x8000, "NoC"}, {0, kWormholeRows}};

}  // namespace ttcpu::arc
