// An L2CPU tile's internal devices and external peripherals, by the X280's physical addresses.
// Manual: L2CPUTile/MemoryMap.md.
#pragma once

#include "chips/register_table.h"

namespace ttcpu::l2cpu {

enum class Role : u8 {
    kPeripheralMemory,
    kHartStatus,
    kClint,
    kPlic,
    kMsiCatcher,
    kNiu,
    kL3Shape,
    kWayEnable,
    kWayMask,
    kFlush64,
    kFlush32,
    kL2Shape,
    kL2Setting,
    kPrefetcher,
    kTestIndicator,
    kReserved,  // reads as zero, and ignores writes
    kUnbuilt,
};

constexpr AddressRange kAllPeripherals{0x2000'0000, 0x1000'0000};  // their megabyte repeats
constexpr AddressRange kWindowSettings{0x2000'0000, 0xF80}, kControl{0x2001'0000, 0x458};

// Within kControl.
constexpr u32 kStatus = 0x400, kGlobalInterrupts = 0x404, kRnmiTriggers = 0x414, kRnmiHandlers = 0x418;

inline constexpr Register<Role> kDeviceRows[] = {
    {kControl.start + kStatus, "the harts' status", Role::kHartStatus},
    {kControl.start, "reset addresses, scratch memory and interrupts", Role::kPeripheralMemory, kControl.bytes / 4},
    {kWindowSettings.start, "the windows' settings", Role::kPeripheralMemory, kWindowSettings.bytes / 4},
    {0x0200'0000, "CLINT", Role::kClint, 0x1'0000 / 4},
    {0x0201'0000, "L3 Config", Role::kL3Shape},
    {0x0201'0008, "WayEnable", Role::kWayEnable},
    {0x0201'0200, "Flush64", Role::kFlush64, 2},
    {0x0201'0240, "Flush32", Role::kFlush32},
    {0x0C00'0000, "PLIC", Role::kPlic, 0x400'0000 / 4},
    {0x2006'0000, "MSI catcher", Role::kMsiCatcher, 4},
    {0x0000'4000, "test indicator", Role::kTestIndicator},
    {0x0170'0000, "bus-error units", Role::kUnbuilt, 0x4000 / 4},
    {0x0300'8000, "SLPC", Role::kUnbuilt, 0x1000 / 4},
    {0x1000'0000, "trace encoders", Role::kUnbuilt, 0x1'9000 / 4},
    {0x2008'0000, "DMA engine", Role::kUnbuilt, 0x8'0000 / 4},
};
inline constexpr Register<Role> kNiuRows[] = {{0, "NIU", Role::kNiu, 0x1000 / 4}};
inline constexpr Register<Role> kWayMaskRows[] = {{0, "WayMask", Role::kWayMask}};
inline constexpr Register<Role> kPrefetcherRows[] = {
    {0, "L2 prefetcher", Role::kPrefetcher, 2},
    {8, "reserved", Role::kReserved, 0x1FF8 / 4},
};
inline constexpr Register<Role> kL2Rows[] = {
    {0, "L2 Config", Role::kL2Shape},
    {0x1008, "L2 setting", Role::kL2Setting},
    {4, "reserved", Role::kReserved, 0x3FFC / 4},
};
inline constexpr Register<Role> kReservedRows[] = {
    {0x0201'0000, "reserved", Role::kReserved, 0x4000 / 4},
    {0x2000'0000, "reserved", Role::kReserved, 0x8'0000 / 4},
};

constexpr u32 kWayMasks = 38;

/// The first row that holds an address decides.
inline constexpr RegisterGroup<Role> kDevices[] = {
    {0, kDeviceRows},
    {0x2005'6000, kNiuRows, 2, 0x1000, "NoC"},
    {0x0201'0800, kWayMaskRows, kWayMasks, 8, "master"},
    {0x0203'0000, kPrefetcherRows, 4, 0x2000, "hart"},
    {0x1010'4000, kL2Rows, 4, 0x4000, "hart"},
    {0, kReservedRows},
};

}  // namespace ttcpu::l2cpu
