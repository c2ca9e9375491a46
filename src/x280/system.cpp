// CSRs, traps and interrupts. Manual: L2CPUTile/RNMIs.md.
#include <algorithm>

#include "base/fault.h"
#include "x280/core.h"

namespace ttcpu::x280 {
namespace {

// In mstatus.
constexpr u64 kMie = 1 << 3, kMpie = 1 << 7, kVectorState = 3 << 9, kPreviousMode = 3 << 11, kFloatState = 3 << 13;
constexpr u64 kWritableStatus = 0x7E'7FAA;
constexpr u64 kNmie = 1 << 3, kTopBit = u64{1} << 63;

// clang-format off
enum Csr : u16 {
    kFflags = 0x001, kFrm, kFcsr, kVstart = 0x008, kVxsat, kVxrm, kVcsr = 0x00F, kSatp = 0x180,
    kMstatus = 0x300, kMisa, kMieCsr = 0x304, kMtvec, kMscratch = 0x340, kMepc, kMcause, kMtval, kMip,
    kMnscratch = 0x350, kMnepc, kMncause, kMnstatus, kMcycle = 0xB00, kMinstret = 0xB02,
    kCycle = 0xC00, kTime, kInstret, kVl = 0xC20, kVtype, kVlenb, kMvendorid = 0xF11, kMarchid, kMimpid, kMhartid,
};

// Delegation, counter enables, PMP and satp act only below machine mode. The last three tune the pipeline.
constexpr u16 kInertCsrs[] = {0x302, 0x303, 0x306, 0x320, 0x106, 0x3A0, 0x3B0, 0x3B1, 0x3B2, 0x3B3, 0x3B4, 0x3B5,
                              0x3B6, 0x3B7, kSatp, 0x7C0, 0x7C1, 0x7C2};
// clang-format on
static_assert(std::size(kInertCsrs) <= std::tuple_size_v<decltype(Registers::inert)>);

/// The performance counters and their event selectors, which count nothing here.
bool is_event_counter(u32 number) { return number - 0x323 < 29 || number - 0xB03 < 29 || number - 0xC03 < 29; }

constexpr u64 extensions(std::string_view letters) {
    u64 bits = 0;
    for (const char letter : letters) bits |= u64{1} << (letter - 'A');
    return bits;
}

void require_machine_mode(u64 status) {
    if ((status & kPreviousMode) != kPreviousMode)
        fail(FaultKind::kUnimplemented, "tt-cpu does not implement the X280's supervisor and user modes.");
}

}  // namespace

void Core::leave_reset(u64 pc) {
    hart.pc = pc & ~u64{1};
    hart.mstatus = kPreviousMode;
    hart.mnstatus = kNmie | kPreviousMode;
    hart.vtype = kTopBit;
    hart.activity = Activity::kRunning;
}

void Core::use_floats(u32 word) {
    require_legal((hart.mstatus & kFloatState) != 0, word);
    hart.mstatus |= kFloatState;
}

void Core::use_vectors(u32 word) {
    require_legal((hart.mstatus & kVectorState) != 0, word);
    hart.mstatus |= kVectorState;
}

Rounding Core::rounding(u32 mode, u32 word) const {
    const u64 chosen = mode == 7 ? hart.frm : mode;
    require_legal(chosen <= u64(Rounding::kNearestAway), word);
    return Rounding(chosen);
}

void Core::enter_handler(u64 cause, u64 value) {
    hart.mepc = hart.pc;
    hart.mcause = cause;
    hart.mtval = value;
    hart.mstatus = (hart.mstatus & ~(kMie | kMpie)) | (hart.mstatus & kMie) << 4 | kPreviousMode;
    const bool is_vectored = cause >= kTopBit && hart.mtvec % 2 == 1;
    hart.pc = (hart.mtvec & ~u64{3}) + (is_vectored ? 4 * (cause - kTopBit) : 0);
}

void Core::take_exception(const Trap& trap) {
    const bool is_in_rnmi = (hart.mnstatus & kNmie) == 0;
    const u64 handler = is_in_rnmi ? bus.handler_of_rnmi_exceptions() & ~u64{1} : hart.mtvec & ~u64{3};
    if (std::array<u8, kLineBytes> code{};
        !cached_code(line_of(handler)) && !bus.fetch(line_of(handler), code.data())) {
        const bool is_of_address = trap.cause != Cause::kIllegalInstruction && trap.cause != Cause::kBreakpoint &&
                                   trap.cause != Cause::kEnvironmentCall;
        fail(is_of_address ? FaultKind::kWildAddress : FaultKind::kIllegalInstruction,
             "The hart traps with mcause {} and mtval {:#x}, and there is no code at its handler's address, {:#x}.",
             u32(trap.cause), trap.value, handler);
    }
    ++hart.retired;  // so that a handler that traps still uses up its turn
    --hart.instret_offset;
    ++hart.traps;
    if (!is_in_rnmi) return enter_handler(u64(trap.cause), trap.value);
    hart.mncause = u64(trap.cause);
    hart.pc = handler;
}

void Core::take_interrupt(u64 pending) {
    pending &= hart.mie;
    if (pending == 0 || hart.activity == Activity::kCeased) return;
    hart.activity = Activity::kRunning;
    if ((hart.mstatus & kMie) == 0 || (hart.mnstatus & kNmie) == 0) return;
    enter_handler(kTopBit | ((pending & kExternalInterrupt) != 0   ? 11
                             : (pending & kSoftwareInterrupt) != 0 ? 3
                                                                   : 7),
                  0);
}

bool Core::takes_rnmi() const { return (hart.mnstatus & kNmie) != 0 && hart.activity != Activity::kCeased; }

void Core::take_rnmi(u64 handler) {
    hart.mnstatus = kPreviousMode;
    hart.mnepc = hart.pc;
    hart.mncause = kTopBit | 2;
    hart.pc = handler & ~u64{1};
    hart.activity = Activity::kRunning;
}

u64 Core::execute_system(u32 word) {
    constexpr u32 kEcall = 0x73, kEbreak = 0x10'0073, kWfi = 0x1050'0073, kMret = 0x3020'0073, kCease = 0x3050'0073,
                  kMnret = 0x7020'0073, kSfence = 0x1200'0073, kFlushL1 = 0xFC00'0073, kDiscardL1 = 0xFC20'0073;
    if (field(word, 12, 2) != 0) {
        execute_csr(word);
        return hart.pc + 4;
    }
    yield();
    switch (word) {
        case kEcall: raise(Cause::kEnvironmentCall, 0);
        case kEbreak: raise(Cause::kBreakpoint, hart.pc);
        case kWfi: hart.activity = Activity::kWaitingForInterrupt; break;
        case kCease: hart.activity = Activity::kCeased; break;
        case kMret:
            require_machine_mode(hart.mstatus);
            hart.mstatus = (hart.mstatus & ~(kMie | kPreviousMode)) | (hart.mstatus & kMpie) >> 4 | kMpie;
            return hart.mepc;
        case kMnret:
            require_machine_mode(hart.mnstatus);
            hart.mnstatus |= kNmie;
            return hart.mnepc;
        default:  // L1D empties into caches that are coherent with it, so software cannot tell
            const u32 without_rs1 = word & ~(31U << 15);
            require_legal(without_rs1 == kFlushL1 || without_rs1 == kDiscardL1 || (word & 0xFE00'7FFF) == kSfence,
                          word);
    }
    return hart.pc + 4;
}

void Core::execute_csr(u32 word) {
    const u32 number = word >> 20, rs1 = field(word, 15, 5), function = field(word, 12, 2);
    const u64 operand = flag(word, 14) ? rs1 : hart.x[rs1], old = read_csr(number, word);
    if (function == 1 || rs1 != 0)
        write_csr(number, function == 1 ? operand : function == 2 ? old | operand : old & ~operand, word);
    set_x(field(word, 7, 5), old);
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
        case kMieCsr: return &hart.mie;
        case kMtvec: return &hart.mtvec;
        case kMscratch: return &hart.mscratch;
        case kMepc: return &hart.mepc;
        case kMcause: return &hart.mcause;
        case kMtval: return &hart.mtval;
        case kMnscratch: return &hart.mnscratch;
        case kMnepc: return &hart.mnepc;
        case kMncause: return &hart.mncause;
        case kMnstatus: return &hart.mnstatus;
        default:
            const u16* const found = std::ranges::find(kInertCsrs, number);
            return found == std::end(kInertCsrs) ? nullptr : &hart.inert[size_t(found - kInertCsrs)];
    }
}

u64 Core::read_csr(u32 number, u32 word) {
    if (number <= kFcsr) require_legal((hart.mstatus & kFloatState) != 0, word);
    if (number - kVstart < 8 || number - kVl < 3) require_legal((hart.mstatus & kVectorState) != 0, word);
    if (const u64* const value = plain_csr(number)) return *value;
    switch (number) {
        case kFcsr: return hart.frm << 5 | hart.fflags;
        case kVcsr: return hart.vxrm << 1 | hart.vxsat;
        case kVlenb: return kVectorBytes;
        case kMstatus: {
            const bool is_dirty = (~hart.mstatus & kFloatState) == 0 || (~hart.mstatus & kVectorState) == 0;
            return hart.mstatus | u64{0xA} << 32 | (is_dirty ? kTopBit : 0);  // the lower modes have 64 bits too
        }
        case kMisa: return kTopBit | extensions("IMAFDCVSUX");
        case kMip: return bus.interrupts();
        case kMcycle:
        case kCycle: return bus.cycles() + hart.cycle_offset;
        case kTime: return bus.time();
        case kMinstret:
        case kInstret: return hart.retired + hart.instret_offset;
        case kMvendorid: return 0x489;  // SiFive
        case kMhartid: return id;
        default: require_legal(number == kMarchid || number == kMimpid || is_event_counter(number), word); return 0;
    }
}

void Core::write_csr(u32 number, u64 value, u32 word) {
    require_legal(number < kCycle, word);
    if (number <= kFcsr) use_floats(word);
    if (number - kVstart < 8) use_vectors(word);
    if (number >= kMstatus) yield();
    switch (number) {
        case kFcsr: hart.frm = value >> 5 & 7; [[fallthrough]];
        case kFflags: hart.fflags = value & 31; break;
        case kFrm: hart.frm = value & 7; break;
        case kVstart: hart.vstart = value % (8 * kVectorBytes); break;
        case kVcsr: hart.vxrm = value >> 1 & 3; [[fallthrough]];
        case kVxsat: hart.vxsat = value & 1; break;
        case kVxrm: hart.vxrm = value & 3; break;
        case kMstatus: hart.mstatus = value & kWritableStatus; break;
        case kMieCsr: hart.mie = value & 0xAAA; break;
        case kMtvec: hart.mtvec = value & ~u64{2}; break;
        case kMepc: hart.mepc = value & ~u64{1}; break;
        case kMnepc: hart.mnepc = value & ~u64{1}; break;
        case kMnstatus: hart.mnstatus = (hart.mnstatus & kNmie) | (value & (kNmie | kPreviousMode)); break;
        case kMcycle: hart.cycle_offset = value - bus.cycles(); break;
        case kMinstret: hart.instret_offset = value - hart.retired - 1; break;
        default:
            if (u64* const plain = plain_csr(number)) *plain = value;
    }
}

}  // namespace ttcpu::x280
