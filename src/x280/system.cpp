// Modes, traps and interrupts. Manual: L2CPUTile/RNMIs.md, and the RISC-V privileged specification.
#include "base/fault.h"
#include "x280/core.h"

namespace ttcpu::x280 {
namespace {

constexpr u32 kEcall = 0x73, kEbreak = 0x10'0073, kWfi = 0x1050'0073, kSret = 0x1020'0073, kMret = 0x3020'0073,
              kMnret = 0x7020'0073, kCease = 0x3050'0073, kSfence = 0x1200'0073, kFlushL1 = 0xFC00'0073,
              kDiscardL1 = 0xFC20'0073;

/// Sets the bit `to` as the bit `from` is, and `from` to `then`.
constexpr u64 with_bit_moved(u64 status, u64 from, u64 to, bool then) {
    return (status & ~(from | to)) | ((status & from) != 0 ? to : 0) | (then ? from : 0);
}

/// For what a bit of mstatus can deny to the supervisor.
bool is_allowed_by(const Hart& hart, u64 denial) {
    return hart.mode == Mode::kMachine || (hart.mode == Mode::kSupervisor && (hart.mstatus & denial) == 0);
}

u32 most_urgent(u64 interrupts) {
    for (const u64 one : {kExternalInterrupt, kSoftwareInterrupt, kTimerInterrupt, kSupervisorExternalInterrupt,
                          kSupervisorSoftwareInterrupt, kSupervisorTimerInterrupt})
        if ((interrupts & one) != 0) return std::countr_zero(one);
    return std::countr_zero(kOverflowInterrupt);
}

}  // namespace

void Core::leave_reset(u64 pc) {
    hart.pc = pc & ~u64{1};
    hart.mstatus = kMpp;
    hart.mnstatus = kNmie | kMpp;
    hart.vtype = kTopBit;
    hart.activity = Activity::kRunning;
}

void Core::switch_to(Mode mode) {
    hart.mode = mode;
    if (mode != Mode::kMachine) hart.mstatus &= ~kMprv;
    mmu.follow_mode();
    window.is_stale = true;
}

void Core::use_floats(u32 word) {
    require_legal((hart.mstatus & kFs) != 0, word);
    hart.mstatus |= kFs;
}

void Core::use_vectors(u32 word) {
    require_legal((hart.mstatus & kVs) != 0, word);
    hart.mstatus |= kVs;
}

Rounding Core::rounding(u32 mode, u32 word) const {
    const u64 chosen = mode == 7 ? hart.frm : mode;
    require_legal(chosen <= u64(Rounding::kNearestAway), word);
    return Rounding(chosen);
}

void Core::enter_handler(u64 cause, u64 value, bool is_delegated) {
    if (is_delegated) {
        hart.sepc = hart.pc;
        hart.scause = cause;
        hart.stval = value;
        hart.mstatus = with_bit_moved(hart.mstatus & ~kSpp, kSie, kSpie, false);
        if (hart.mode == Mode::kSupervisor) hart.mstatus |= kSpp;
    } else {
        hart.mepc = hart.pc;
        hart.mcause = cause;
        hart.mtval = value;
        hart.mstatus = with_previous_mode(with_bit_moved(hart.mstatus, kMie, kMpie, false), hart.mode);
    }
    const u64 vector = is_delegated ? hart.stvec : hart.mtvec;
    const bool is_vectored = cause >= kTopBit && vector % 2 == 1;
    hart.pc = (vector & ~u64{3}) + (is_vectored ? 4 * (cause - kTopBit) : 0);
    switch_to(is_delegated ? Mode::kSupervisor : Mode::kMachine);
}

// Such a hart would trap for ever, and nothing would tell why.
void Core::require_handler(u64 handler, const Trap& trap) {
    if (u16 code = 0; handler != known_handler_ && !bus.peek(handler, &code, sizeof code)) {
        const bool is_of_address = trap.cause != Cause::kIllegalInstruction && trap.cause != Cause::kBreakpoint &&
                                   (trap.cause < Cause::kUserCall || trap.cause > Cause::kEnvironmentCall);
        fail(is_of_address ? FaultKind::kWildAddress : FaultKind::kIllegalInstruction,
             "The hart traps with mcause {} and mtval {:#x}, and there is no code at its handler's address, {:#x}.",
             u32(trap.cause), trap.value, handler);
    }
    known_handler_ = handler;
}

void Core::take_exception(const Trap& trap) {
    const bool is_in_rnmi = (hart.mnstatus & kNmie) == 0;
    const bool is_delegated = !is_in_rnmi && hart.mode != Mode::kMachine && flag(u32(hart.medeleg), u32(trap.cause));
    const u64 handler = is_in_rnmi ? bus.handler_of_rnmi_exceptions() & ~u64{1} : hart.mtvec & ~u64{3};
    if (!is_delegated) require_handler(handler, trap);
    ++hart.retired;  // so that a handler that traps still uses up its turn
    if ((hart.mcountinhibit & kInstretCounter) == 0) --hart.instret_offset;
    ++hart.traps;
    yield();
    if (!is_in_rnmi) return enter_handler(u64(trap.cause), trap.value, is_delegated);
    hart.mncause = u64(trap.cause);
    hart.pc = handler;
    switch_to(Mode::kMachine);
}

u64 Core::interrupts_to_take() const {
    const bool machine_listens = hart.mode != Mode::kMachine || (hart.mstatus & kMie) != 0;
    const bool supervisor_listens =
        hart.mode == Mode::kUser || (hart.mode == Mode::kSupervisor && (hart.mstatus & kSie) != 0);
    if (!machine_listens || (hart.mnstatus & kNmie) == 0) return 0;
    const u64 enabled = enabled_interrupts(), for_machine = enabled & ~hart.mideleg;
    return for_machine != 0 || !supervisor_listens ? for_machine : enabled;
}

void Core::take_interrupt() {
    if (hart.activity == Activity::kWaitingForInterrupt && enabled_interrupts() != 0)
        hart.activity = Activity::kRunning;
    if (hart.activity != Activity::kRunning) return;
    if (const u64 interrupts = interrupts_to_take(); interrupts != 0)
        enter_handler(kTopBit | most_urgent(interrupts), 0, (interrupts & hart.mideleg) != 0);
}

bool Core::takes_rnmi() const { return (hart.mnstatus & kNmie) != 0 && hart.activity != Activity::kCeased; }

void Core::take_rnmi(u64 handler) {
    hart.mnstatus = with_previous_mode(0, hart.mode);
    hart.mnepc = hart.pc;
    hart.mncause = kTopBit | 2;
    hart.pc = handler & ~u64{1};
    hart.activity = Activity::kRunning;
    switch_to(Mode::kMachine);
}

u64 Core::return_from_trap(u32 word) {
    require_legal(word == kSret ? is_allowed_by(hart, kTsr) : hart.mode == Mode::kMachine, word);
    const u64 status = hart.mstatus;
    if (word == kSret) {
        hart.mstatus = with_bit_moved(status & ~kSpp, kSpie, kSie, true);
        switch_to((status & kSpp) != 0 ? Mode::kSupervisor : Mode::kUser);
        return hart.sepc;
    }
    if (word == kMret) {
        hart.mstatus = with_bit_moved(status & ~kMpp, kMpie, kMie, true);
        switch_to(previous_mode(status));
        return hart.mepc;
    }
    hart.mnstatus |= kNmie;
    switch_to(previous_mode(hart.mnstatus));
    return hart.mnepc;
}

void Core::fence_translations(u32 word) {
    require_legal(is_allowed_by(hart, kTvm), word);
    const u32 rs1 = field(word, 15, 5), rs2 = field(word, 20, 5);
    mmu.fence(rs1 != 0 ? std::optional(hart.x[rs1]) : std::nullopt,
              rs2 != 0 ? std::optional(u16(hart.x[rs2])) : std::nullopt);
    window.is_stale = true;
}

u64 Core::execute_system(u32 word) {
    if (field(word, 12, 2) != 0) {
        execute_csr(word);
        return hart.pc + 4;
    }
    yield();
    switch (word) {
        case kEcall:  // not thrown, which is slow
            take_exception({Cause(u8(Cause::kUserCall) + u8(hart.mode)), 0});
            --hart.retired;  // the caller counts it
            return hart.pc;
        case kEbreak: raise(Cause::kBreakpoint, hart.pc);
        case kSret:
        case kMret:
        case kMnret: return return_from_trap(word);
        case kWfi:
            require_legal(is_allowed_by(hart, kTw), word);
            hart.activity = Activity::kWaitingForInterrupt;
            break;
        case kCease:
            require_legal(hart.mode == Mode::kMachine, word);
            hart.activity = Activity::kCeased;
            break;
        default:
            if ((word & 0xFE00'7FFF) == kSfence) {
                fence_translations(word);
            } else {  // L1D empties into caches that are coherent with it, so software cannot tell
                const u32 without_rs1 = word & ~(31U << 15);
                require_legal((without_rs1 == kFlushL1 || without_rs1 == kDiscardL1) && hart.mode == Mode::kMachine,
                              word);
            }
    }
    return hart.pc + 4;
}

}  // namespace ttcpu::x280
