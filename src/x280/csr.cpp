// The control and status registers.
#include "x280/core.h"

namespace ttcpu::x280 {
namespace {

// clang-format off
enum Csr : u16 {
    kFflags = 0x001, kFrm, kFcsr, kVstart = 0x008, kVxsat, kVxrm, kVcsr = 0x00F,
    kSstatus = 0x100, kSieCsr = 0x104, kStvec, kScounteren, kSscratch = 0x140, kSepc, kScause, kStval, kSip,
    kSatp = 0x180,
    kMstatus = 0x300, kMisa, kMedeleg, kMideleg, kMieCsr, kMtvec, kMcounteren, kMcountinhibit = 0x320,
    kMscratch = 0x340, kMepc, kMcause, kMtval, kMip, kMnscratch = 0x350, kMnepc, kMncause, kMnstatus,
    kPmpcfg0 = 0x3A0, kPmpcfg2 = 0x3A2, kPmpaddr0 = 0x3B0, kTselect = 0x7A0, kTuning = 0x7C0,
    kMcycle = 0xB00, kMinstret = 0xB02,
    kCycle = 0xC00, kTime, kInstret, kVl = 0xC20, kVtype, kVlenb, kScountovf = 0xDA0,
    kMvendorid = 0xF11, kMarchid, kMimpid, kMhartid,
};
// clang-format on

constexpr u64 kSupervisorStatus = kSie | kSpie | kSpp | kVs | kFs | kSum | kMxr;
constexpr u64 kMachineStatus = kSupervisorStatus | kMie | kMpie | kMpp | kMprv | kTvm | kTw | kTsr;
constexpr u64 kUxl = u64{2} << 32, kSxl = u64{2} << 34;  // the lower modes have 64 bits too
constexpr u64 kSupervisorInterrupts =
    kSupervisorSoftwareInterrupt | kSupervisorTimerInterrupt | kSupervisorExternalInterrupt | kOverflowInterrupt;
constexpr u64 kAllInterrupts = kSupervisorInterrupts | kSoftwareInterrupt | kTimerInterrupt | kExternalInterrupt;
constexpr u64 kDelegableExceptions = 0xB3FF;

/// As the specification lets a hart say that it lacks them: event counters, more PMP regions, and debug triggers.
bool is_always_zero(u32 number) {
    const bool is_of_events = number - 0x323 < 29 || number - 0xB03 < 29 || number - 0xC03 < 29 || number == kScountovf;
    const bool is_of_pmp = number == kPmpcfg2 || number - (kPmpaddr0 + Pmp::kRegions) < 16 - Pmp::kRegions;
    return is_of_events || is_of_pmp || number - kTselect < 4 || number == kMarchid || number == kMimpid;
}

constexpr u64 extensions(std::string_view letters) {
    u64 bits = 0;
    for (const char letter : letters) bits |= u64{1} << (letter - 'A');
    return bits;
}

constexpr u64 merged(u64 old, u64 value, u64 mask) { return (old & ~mask) | (value & mask); }

/// The reserved mode becomes the user's.
constexpr u64 with_legal_mode(u64 status) { return previous_mode(status) == Mode(2) ? status & ~kMpp : status; }

u64 dirty_bit(u64 status) { return (~status & kFs) == 0 || (~status & kVs) == 0 ? kTopBit : 0; }

/// What minstret adds to its offset after this instruction, which is when a write of a CSR takes effect.
u64 counted_after(const Hart& hart) { return (hart.mcountinhibit & kInstretCounter) != 0 ? 0 : hart.retired + 1; }

}  // namespace

void Core::execute_csr(u32 word) {
    const u32 number = word >> 20, rs1 = field(word, 15, 5), function = field(word, 12, 2);
    require_legal(may_reach_csr(number), word);
    const u64 operand = flag(word, 14) ? rs1 : hart.x[rs1], old = read_csr(number, word);
    if (function == 1 || rs1 != 0) {
        const u64 base = number == kMip ? hart.mip : old;  // the PLIC's wire does not get into the software's bit
        write_csr(number, function == 1 ? operand : function == 2 ? base | operand : base & ~operand, word);
    }
    set_x(field(word, 7, 5), old);
}

bool Core::may_reach_csr(u32 number) const {
    if (number <= kFcsr) return (hart.mstatus & kFs) != 0;
    if (number - kVstart < 8 || number - kVl < 3) return (hart.mstatus & kVs) != 0;
    if (hart.mode == Mode::kMachine) return true;
    if (number - kCycle < 32)
        return flag(u32(hart.mode == Mode::kUser ? hart.mcounteren & hart.scounteren : hart.mcounteren), number % 32);
    return u32(hart.mode) >= field(number, 8, 2) && (number != kSatp || (hart.mstatus & kTvm) == 0);
}

u64* Core::plain_csr(u32 number) {
    switch (number) {
        case kFflags: return &hart.fflags;
        case kFrm: return &hart.frm;
        case kVstart: return &hart.vstart;
        case kVxsat: return &hart.vxsat;
        case kVxrm: return &hart.vxrm;
        case kVl: return &hart.vl;
        case kVtype: return &hart.vtype;
        case kStvec: return &hart.stvec;
        case kScounteren: return &hart.scounteren;
        case kSscratch: return &hart.sscratch;
        case kSepc: return &hart.sepc;
        case kScause: return &hart.scause;
        case kStval: return &hart.stval;
        case kSatp: return &hart.satp;
        case kMedeleg: return &hart.medeleg;
        case kMideleg: return &hart.mideleg;
        case kMieCsr: return &hart.mie;
        case kMtvec: return &hart.mtvec;
        case kMcounteren: return &hart.mcounteren;
        case kMcountinhibit: return &hart.mcountinhibit;
        case kMscratch: return &hart.mscratch;
        case kMepc: return &hart.mepc;
        case kMcause: return &hart.mcause;
        case kMtval: return &hart.mtval;
        case kMnscratch: return &hart.mnscratch;
        case kMnepc: return &hart.mnepc;
        case kMncause: return &hart.mncause;
        case kMnstatus: return &hart.mnstatus;
        default: return number - kTuning < hart.tuning.size() ? &hart.tuning[number - kTuning] : nullptr;
    }
}

/// What a counter adds to its offset.
u64 Core::counted(u64 counter) {
    if ((hart.mcountinhibit & counter) != 0) return 0;
    return counter == kCycleCounter ? bus.cycles() : hart.retired;
}

void Core::inhibit_counters(u64 value) {
    hart.cycle_offset += counted(kCycleCounter);
    hart.instret_offset += counted_after(hart);
    hart.mcountinhibit = value & (kCycleCounter | kInstretCounter);
    hart.cycle_offset -= counted(kCycleCounter);
    hart.instret_offset -= counted_after(hart);
}

u64 Core::read_csr(u32 number, u32 word) {
    switch (number) {
        case kFcsr: return hart.frm << 5 | hart.fflags;
        case kVcsr: return hart.vxrm << 1 | hart.vxsat;
        case kVlenb: return kVectorBytes;
        case kSstatus: return (hart.mstatus & kSupervisorStatus) | kUxl | dirty_bit(hart.mstatus);
        case kMstatus: return hart.mstatus | kUxl | kSxl | dirty_bit(hart.mstatus);
        case kMisa: return kTopBit | extensions("IMAFDCVSUX");
        case kSieCsr: return hart.mie & hart.mideleg;
        case kSip: return (bus.interrupts(id) | hart.mip) & hart.mideleg;
        case kMip: return bus.read_interrupts() | hart.mip;
        case kPmpcfg0: return hart.pmp.configuration();
        case kMcycle:
        case kCycle: return counted(kCycleCounter) + hart.cycle_offset;
        case kTime: return bus.time();
        case kMinstret:
        case kInstret: return counted(kInstretCounter) + hart.instret_offset;
        case kMvendorid: return 0x489;  // SiFive
        case kMhartid: return id;
        default:
            if (const u64* const value = plain_csr(number)) return *value;
            if (number - kPmpaddr0 < Pmp::kRegions) return hart.pmp.address(number - kPmpaddr0);
            require_legal(is_always_zero(number), word);
            return 0;
    }
}

void Core::set_status(u64 value) {
    const u64 changes = hart.mstatus ^ value;
    hart.mstatus = with_legal_mode(value);
    if ((changes & (kMprv | kMpp | kSum)) != 0) mmu.follow_mode();
    if ((changes & value & (kSie | kMie)) != 0 && interrupts_to_take() != 0) yield();
}

void Core::write_csr(u32 number, u64 value, u32 word) {
    require_legal(number < kCycle, word);
    if (number <= kFcsr) use_floats(word);
    if (number - kVstart < 8) use_vectors(word);
    switch (number) {
        case kFcsr: hart.frm = value >> 5 & 7; [[fallthrough]];
        case kFflags: hart.fflags = value & 31; return;
        case kFrm: hart.frm = value & 7; return;
        case kVstart: hart.vstart = value % (8 * kVectorBytes); return;
        case kVcsr: hart.vxrm = value >> 1 & 3; [[fallthrough]];
        case kVxsat: hart.vxsat = value & 1; return;
        case kVxrm: hart.vxrm = value & 3; return;
        case kSstatus: return set_status(merged(hart.mstatus, value, kSupervisorStatus));
        case kMstatus: return set_status(value & kMachineStatus);
        case kStvec:
        case kMtvec: *plain_csr(number) = value & ~u64{2}; return;
        case kSepc:
        case kMepc:
        case kMnepc: *plain_csr(number) = value & ~u64{1}; return;
        case kScounteren:
        case kMcounteren: *plain_csr(number) = u32(value); return;
        case kMedeleg: hart.medeleg = value & kDelegableExceptions; return;
        case kMcountinhibit: return inhibit_counters(value);
        case kMcycle: hart.cycle_offset = value - counted(kCycleCounter); return;
        case kMinstret: hart.instret_offset = value - counted_after(hart); return;
        case kSatp:
            if (Satp(value).is_supported()) hart.satp = value;
            return follow_registers();
        case kPmpcfg0: hart.pmp.set_configuration(value); return follow_registers();

        // These may let an interrupt in.
        case kSieCsr: hart.mie = merged(hart.mie, value, hart.mideleg); break;
        case kMieCsr: hart.mie = value & kAllInterrupts; break;
        case kSip:
            hart.mip = merged(hart.mip, value, hart.mideleg & (kSupervisorSoftwareInterrupt | kOverflowInterrupt));
            break;
        case kMip: hart.mip = value & kSupervisorInterrupts; break;
        case kMideleg: hart.mideleg = value & kSupervisorInterrupts; break;
        case kMnstatus: hart.mnstatus = with_legal_mode((hart.mnstatus & kNmie) | (value & (kNmie | kMpp))); break;
        default:
            if (u64* const plain = plain_csr(number)) *plain = value;
            if (number - kPmpaddr0 >= Pmp::kRegions) return;
            hart.pmp.set_address(number - kPmpaddr0, value);
            return follow_registers();
    }
    yield();
}

}  // namespace ttcpu::x280
