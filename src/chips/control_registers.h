// The control registers of worker and Ethernet tiles. Names are the manual's, less RISCV_DEBUG_REG_ and
// RISCV_TDMA_REG_. Manual: TileControlDebugStatus.md, SoftReset.md, DebugTimestamper.md and TDMA-RISC.md.
#pragma once

#include "chips/register_table.h"

namespace ttcpu::control {

enum class Role : u8 {
    kUnlisted,
    kHolds,  // a selector, a reset address, or tuning of clocks
    kSoftReset,
    kClockLow,
    kClockHigh,
    kClockLatched,
    kUnbuilt,

    // Only workers have these.
    kMoverParameter,
    kMoverCommand,
    kMoverStatus,
    kDebugBusData,
    kDebugArrayData,
    kConfigReadData,
    kPcSnapshot,
};

constexpr u32 kMoverSource = 0xFFB1'1000, kMoverDestination = 0xFFB1'1004, kMoverSize = 0xFFB1'1008;
constexpr u32 kMoverDirection = 0xFFB1'100C, kMoverBase = 0xFFB1'102C;
constexpr u32 kDebugBusControl = 0xFFB1'2054, kConfigReadControl = 0xFFB1'2058, kDebugArrayCommand = 0xFFB1'2064;
constexpr u32 kSoftReset = 0xFFB1'21B0, kDisableReset = 0xFFB1'2224, kResetPcs = 0xFFB1'2228;
constexpr u32 kPcSnapshots = 0xFFB1'3138, kEthernetResetPcs = 0xFFB1'4000, kEthernetResetPcStride = 8;
constexpr AddressRange kWallClock{0xFFB1'21F0, 12};

/// Those of the coprocessor's units but the packers, which hold nothing between instructions here.
constexpr u32 kUnitResets = 0xFB'87C3;

inline constexpr Register<Role> kClockRows[] = {
    {kWallClock.start, "WALL_CLOCK_L", Role::kClockLow},
    {kWallClock.start + 4, "WALL_CLOCK_L+4", Role::kClockHigh},
    {kWallClock.start + 8, "WALL_CLOCK_H", Role::kClockLatched},
};

inline constexpr Register<Role> kWorkerRows[] = {
    {kMoverSource, "XMOV_SRC_ADDR", Role::kMoverParameter},
    {kMoverDestination, "XMOV_DST_ADDR", Role::kMoverParameter},
    {kMoverSize, "XMOV_SIZE", Role::kMoverParameter},
    {kMoverDirection, "XMOV_DIRECTION", Role::kMoverParameter},
    {0xFFB1'1010, "COMMAND_ADDR", Role::kMoverCommand},
    {0xFFB1'1014, "STATUS", Role::kMoverStatus},
    {0xFFB1'1018, "PACKED_SIZE", Role::kUnbuilt},
    {0xFFB1'101C, "ACC_PACKED_SIZE", Role::kUnbuilt},
    {0xFFB1'1024, "CLK_GATE_EN", Role::kHolds},
    {0xFFB1'1028, "CLK_GATE_HYST", Role::kHolds},
    {kMoverBase, "XMOV_L1_BASE_ADDR", Role::kHolds},
    {kDebugBusControl, "DBG_BUS_CNTL_REG", Role::kHolds},
    {kConfigReadControl, "CFGREG_RD_CNTL", Role::kHolds},
    {0xFFB1'205C, "DBG_RD_DATA", Role::kDebugBusData},
    {0xFFB1'2060, "DBG_ARRAY_RD_EN", Role::kHolds},
    {kDebugArrayCommand, "DBG_ARRAY_RD_CMD", Role::kHolds},
    {0xFFB1'2068, "DBG_FEATURE_DISABLE", Role::kHolds, 1, kAllBits},
    {0xFFB1'206C, "DBG_ARRAY_RD_DATA", Role::kDebugArrayData},
    {0xFFB1'2070, "CG_CTRL_HYST0", Role::kHolds},
    {0xFFB1'2074, "CG_CTRL_HYST1", Role::kHolds},
    {0xFFB1'2078, "CFGREG_RDDATA", Role::kConfigReadData},
    {0xFFB1'207C, "CG_CTRL_HYST2", Role::kHolds},
    {0xFFB1'20B4, "FPU_STICKY_BITS", Role::kUnbuilt},
    {kSoftReset, "SOFT_RESET_0", Role::kSoftReset, 1, kUnitResets},
    {0xFFB1'21D0, "ECC_CTRL", Role::kHolds},
    {0xFFB1'21E0, "WDT", Role::kHolds},
    {0xFFB1'21E4, "WDT_CNTL", Role::kHolds, 1, kAllBits},
    {0xFFB1'21FC, "TIMESTAMP", Role::kUnbuilt, 7},
};

inline constexpr Register<Role> kBlackholeWorkerRows[] = {
    {0xFFB1'2220, "LFSR_HIT_MASK", Role::kHolds, 1, kAllBits},
    {kDisableReset, "DISABLE_RESET", Role::kHolds},
    {kResetPcs, "TRISC0_RESET_PC", Role::kHolds},
    {kResetPcs + 4, "TRISC1_RESET_PC", Role::kHolds},
    {kResetPcs + 8, "TRISC2_RESET_PC", Role::kHolds},
    {kResetPcs + 12, "TRISC_RESET_PC_OVERRIDE", Role::kHolds},
    {kResetPcs + 16, "NCRISC_RESET_PC", Role::kHolds},
    {kResetPcs + 20, "NCRISC_RESET_PC_OVERRIDE", Role::kHolds},
    {0xFFB1'2240, "DEST_CG_CTRL", Role::kHolds},
    {0xFFB1'2244, "CG_CTRL_EN", Role::kHolds},
    {0xFFB1'2248, "CG_KICK", Role::kHolds},
    {kPcSnapshots, "pc snapshot", Role::kPcSnapshot, 5},
};

inline constexpr Register<Role> kEthernetRows[] = {
    {kSoftReset, "SOFT_RESET_0", Role::kSoftReset},
};

inline constexpr Register<Role> kBlackholeEthernetRows[] = {
    {kEthernetResetPcs, "E0_RESET_PC", Role::kHolds},
    {kEthernetResetPcs + 4, "E0_END_PC", Role::kHolds},
    {kEthernetResetPcs + kEthernetResetPcStride, "E1_RESET_PC", Role::kHolds},
    {kEthernetResetPcs + kEthernetResetPcStride + 4, "E1_END_PC", Role::kHolds},
    {0xFFB1'4020, "INTERRUPT_MODE", Role::kHolds, 5, kAllBits},
    {0xFFB1'4034, "INTERRUPT_VECTOR", Role::kHolds, 5},
};

inline constexpr RegisterGroup<Role> kWormholeWorker[] = {{0, kClockRows}, {0, kWorkerRows}};
inline constexpr RegisterGroup<Role> kBlackholeWorker[] = {
    {0, kClockRows}, {0, kWorkerRows}, {0, kBlackholeWorkerRows}};
inline constexpr RegisterGroup<Role> kWormholeEthernet[] = {{0, kClockRows}, {0, kEthernetRows}};
inline constexpr RegisterGroup<Role> kBlackholeEthernet[] = {
    {0, kClockRows}, {0, kEthernetRows}, {0, kBlackholeEthernetRows}};

}  // namespace ttcpu::control
