// The state of one X280 hart, by the names of the RISC-V privileged specification, version 1.11.
#pragma once

#include <array>

#include "x280/pmp.h"

namespace ttcpu::x280 {

constexpr u32 kVectorBytes = 64;
constexpr u64 kTopBit = u64{1} << 63;

// Bits of mip and mie.
constexpr u64 kSupervisorSoftwareInterrupt = 1 << 1, kSoftwareInterrupt = 1 << 3, kSupervisorTimerInterrupt = 1 << 5,
              kTimerInterrupt = 1 << 7, kSupervisorExternalInterrupt = 1 << 9, kExternalInterrupt = 1 << 11,
              kOverflowInterrupt = 1 << 13;

// Fields of mstatus. mnstatus has its NMIE and MNPP in the places of MIE and MPP.
constexpr u64 kSie = 1 << 1, kMie = 1 << 3, kSpie = 1 << 5, kMpie = 1 << 7, kSpp = 1 << 8, kVs = 3 << 9, kMpp = 3 << 11,
              kFs = 3 << 13, kMprv = 1 << 17, kSum = 1 << 18, kMxr = 1 << 19, kTvm = 1 << 20, kTw = 1 << 21,
              kTsr = 1 << 22, kNmie = kMie;

// Bits of mcounteren, scounteren and mcountinhibit.
constexpr u64 kCycleCounter = 1, kInstretCounter = 4;

enum class Mode : u8 { kUser, kSupervisor, kMachine = 3 };

constexpr Mode previous_mode(u64 status) { return Mode(status >> 11 & 3); }
constexpr u64 with_previous_mode(u64 status, Mode mode) { return (status & ~kMpp) | u64(mode) << 11; }

enum class Cause : u8 {
    kFetchFault = 1,
    kIllegalInstruction,
    kBreakpoint,
    kMisalignedLoad,
    kLoadFault,
    kMisalignedStore,
    kStoreFault,
    kUserCall,
    kSupervisorCall,
    kEnvironmentCall = 11,  // from machine mode
    kFetchPageFault,
    kLoadPageFault,
    kStorePageFault = 15,
};

/// Thrown by an instruction, and caught by its core.
struct Trap {
    Cause cause;
    u64 value;
};

enum class Activity : u8 { kInReset, kRunning, kWaitingForInterrupt, kCeased };

/// All that decides what a hart does next, but for memory, its caches and counters.
struct Registers {
    u64 pc;
    std::array<u64, 33> x;
    std::array<u64, 32> f;
    u64 fflags, frm, vstart, vxsat, vxrm, vl, vtype;
    u64 mstatus, mie, mtvec, mscratch, mepc, mcause, mtval, mnscratch, mnepc, mncause, mnstatus;
    u64 mip;  // the bits that software sets
    u64 medeleg, mideleg, mcounteren, mcountinhibit;
    u64 stvec, sscratch, sepc, scause, stval, satp, scounteren;
    Pmp pmp;
    std::array<u64, 3> tuning;  // CSRs 0x7C0 to 0x7C2, which change only speed
    Mode mode;
    std::array<u8, size_t{32} * kVectorBytes> v;

    bool operator==(const Registers&) const = default;
};

struct Hart : Registers {
    u64 retired, traps;
    u64 instret_offset, cycle_offset;  // the whole count, while mcountinhibit holds it
    u64 stalled;                       // cycles beyond one for each instruction
    u64 reservation;                   // the complement of its physical address
    Activity activity;
};

}  // namespace ttcpu::x280
