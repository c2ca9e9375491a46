// The schedule of SFPLOADMACRO. Manual: SFPLOADMACRO.md.
//
// Each instruction that the macro's thread issues counts as a cycle. All that runs in one cycle reads the registers as
// they were before it. The first lane's configuration stands for all.
#include "tensix/vector.h"

namespace ttcpu::tensix {
namespace {

using Entry = MacroSchedule::Entry;
using LateWrite = MacroSchedule::LateWrite;

/// One sub-unit's byte of a macro's sequence.
struct SequenceBits {
    enum Choice : u8 { kNothing, kUndefined, kNop, kStore, kFirstTemplate };
    u32 bits;
    u32 choice = field(bits, 0, 3), delay = field(bits, 3, 3);
    bool uses_lreg16 = flag(bits, 6);
    bool replaces_vb = flag(bits, 7);  // and not VC; for a store, this keeps the template's VD
};

struct MacroMisc {
    u32 bits;

    [[nodiscard]] u32 store_mod0(u32 macro, u32 load_mod0) const {
        return flag(bits, 4 + macro) ? load_mod0 : field(bits, 0, 4);
    }
    [[nodiscard]] bool counts_instructions(u32 sub_unit) const { return flag(bits, 8 + sub_unit); }
};

MacroMisc misc_of(const Coprocessor& tensix) { return {tensix.vector.macro_config[VectorRegisters::kMacroMisc][0]}; }

constexpr u64 slot_bit(SubUnit sub_unit, u32 delay) { return u64{1} << (8 * u32(sub_unit) + delay); }
constexpr u64 kDueNow = 0x0101'0101;

bool counts_instructions(const Coprocessor& tensix) {
    for (u32 sub_unit = 0; sub_unit < MacroSchedule::kSubUnits; ++sub_unit)
        if (misc_of(tensix).counts_instructions(sub_unit) && u8(tensix.macros.occupied >> 8 * sub_unit) != 0)
            return true;
    return false;
}

[[gnu::always_inline]] inline void run_now(Coprocessor& tensix, SubUnit sub_unit, const Entry& entry) {
    if (sub_unit == SubUnit::kStore) return store_lreg(tensix, entry.op);
    if (sub_unit == SubUnit::kLoad && entry.operation == VectorOperation::kLoad) return load_lreg(tensix, entry.op);
    tensix.kernels.vector[size_t(entry.operation)](tensix.vector, entry.op);
}

/// Runs an instruction. What it writes to VD is held back in `write`, if there is one.
[[gnu::always_inline]] inline void run(Coprocessor& tensix, SubUnit sub_unit, const Entry& entry, LateWrite* write) {
    if (write != nullptr) write->lanes = tensix.vector.lreg[entry.op.vd];
    run_now(tensix, sub_unit, entry);
    if (write != nullptr) tensix.kernels.hold_back(tensix.vector, entry.op.vd, write->value, write->lanes);
}

void land(Coprocessor& tensix, u32 lreg, const LateWrite& write) {
    tensix.kernels.merge_lanes(write.value, write.lanes, tensix.vector.lreg[lreg]);
}

/// An issued instruction waits for the product of the one issued before it. No other pair does.
[[gnu::noinline]] void run_after_product(Coprocessor& tensix, SubUnit sub_unit, const Entry& entry, LateWrite* write) {
    MacroSchedule& schedule = tensix.macros;
    const Lanes old = tensix.vector.lreg[schedule.product_lreg];
    land(tensix, schedule.product_lreg, schedule.product);
    run(tensix, sub_unit, entry, write);
    if (sub_unit == SubUnit::kSimple) {  // the last of its cycle
        schedule.has_product = false;
    } else {
        tensix.vector.lreg[schedule.product_lreg] = old;
    }
}

void run_cycle(Coprocessor& tensix, const Entry* issued, SubUnit issued_to, bool counts_down) {
    MacroSchedule& schedule = tensix.macros;
    const Entry* const waiting = schedule.has_product && schedule.product_was_issued ? issued : nullptr;
    const u64 occupied = schedule.occupied;
    schedule.occupied &= ~kDueNow;

    // Runs what the sub-unit has for this cycle, and returns that. A scheduled instruction displaces an issued one.
    const auto start = [&](SubUnit sub_unit, LateWrite* write) __attribute__((always_inline)) -> const Entry* {
        const Entry* entry = sub_unit == issued_to ? issued : nullptr;
        if (sub_unit != SubUnit::kLoad && (occupied & slot_bit(sub_unit, 0)) != 0)
            entry = &schedule.entries[size_t(sub_unit)][schedule.now];
        if (entry == nullptr || entry->operation == VectorOperation::kNop) return nullptr;
        if (entry == waiting) {
            run_after_product(tensix, sub_unit, *entry, write);
        } else {
            run(tensix, sub_unit, *entry, write);
        }
        return entry;
    };
    LateWrite loaded, product, rounded;
    start(SubUnit::kStore, nullptr);
    const Entry* const load = start(SubUnit::kLoad, &loaded);
    const Entry* const multiply = start(SubUnit::kMad, &product);
    const Entry* const round = start(SubUnit::kRound, &rounded);
    start(SubUnit::kSimple, nullptr);  // last, as it alone changes the lane flags

    if (schedule.has_product) land(tensix, schedule.product_lreg, schedule.product);
    // An issued product is held back only if something scheduled for the next cycle could see that.
    const bool is_followed = counts_down && (schedule.occupied >> 1 & kDueNow) != 0;
    schedule.has_product = multiply != nullptr && (multiply != issued || is_followed);
    if (schedule.has_product) {
        schedule.product = product;
        schedule.product_lreg = multiply->op.vd;
        schedule.product_was_issued = multiply == issued;
    } else if (multiply != nullptr) {
        land(tensix, multiply->op.vd, product);
    }
    if (round != nullptr) land(tensix, round->op.vd, rounded);
    if (load != nullptr) land(tensix, load->op.vd, loaded);

    if (counts_down) {
        schedule.occupied >>= 1;
        schedule.now = (schedule.now + 1) % MacroSchedule::kSlots;
    }
    schedule.active = schedule.occupied != 0 || schedule.has_product;
    if (!schedule.active && tensix.threads[schedule.thread].wait.for_macros) tensix.conditions_changed();
}

struct Choice {
    VectorOp op;
    VectorOperation operation;
};

/// The instruction that a sequence chooses. One that the sub-unit cannot run becomes SFPNOP.
[[gnu::always_inline]] inline Choice choice_of(const Coprocessor& tensix, SubUnit sub_unit, u32 choice) {
    require_defined(choice != SequenceBits::kUndefined, "SFPLOADMACRO's sequence names no instruction.");
    if (choice == SequenceBits::kStore && sub_unit == SubUnit::kStore) return {{}, VectorOperation::kStore};
    if (choice >= SequenceBits::kFirstTemplate) {
        const u32 word = tensix.vector.macro_config[choice - SequenceBits::kFirstTemplate][0];
        const Instruction& instruction = tensix.isa.row_of(word);
        if (instruction.sub_unit == sub_unit)
            return {instruction.vector_op(word, tensix.isa.set), instruction.operation};
    }
    require_defined(sub_unit != SubUnit::kStore, "SFPLOADMACRO gives the store sub-unit another instruction.");
    return {{}, VectorOperation::kNop};
}

}  // namespace

[[gnu::noinline]] void issue_beside_macros(Coprocessor& tensix, SubUnit sub_unit, VectorOperation operation,
                                           VectorOp op) {
    const Entry issued{op, operation};
    run_cycle(tensix, &issued, sub_unit, true);
}

void pass_macro_cycle(Coprocessor& tensix) { run_cycle(tensix, nullptr, SubUnit::kLoad, !counts_instructions(tensix)); }

[[gnu::noinline]] void finish_macros(Coprocessor& tensix, u32 thread) {
    const MacroSchedule& schedule = tensix.macros;
    while (schedule.active && schedule.thread == thread &&
           (schedule.has_product || (schedule.occupied & kDueNow) != 0 || !counts_instructions(tensix)))
        pass_macro_cycle(tensix);
}

void schedule_macro(Coprocessor& tensix, const Thread& thread, u32 index, VectorOp load, u32 load_mod0) {
    MacroSchedule& schedule = tensix.macros;
    schedule.thread = u8(thread.index);
    const u32 sequence = tensix.vector.macro_config[VectorRegisters::kFirstSequence + index][0];
#pragma GCC unroll 4
    for (u32 n = 0; n < MacroSchedule::kSubUnits; ++n) {
        const auto sub_unit = SubUnit(n);
        const SequenceBits step{field(sequence, 8 * n, 8)};
        // Even an empty choice drops what was due then, unless its delay is zero.
        if (step.delay != 0) schedule.occupied &= ~slot_bit(sub_unit, step.delay);
        if (step.choice == SequenceBits::kNothing) continue;

        // The operands are made whole. Changing single fields would store bytes and load them as a word, which stalls.
        const auto [chosen, operation] = choice_of(tensix, sub_unit, step.choice);
        const bool stores = sub_unit == SubUnit::kStore;
        const u64 vd = step.uses_lreg16 ? kMacroLReg : stores && step.replaces_vb ? chosen.vd : load.vd;
        const u64 mode = stores
                             ? u64(resolve_format(tensix, thread, misc_of(tensix).store_mod0(index, load_mod0), true))
                             : chosen.mode;
        Entry& entry = schedule.entries[n][(schedule.now + step.delay) % MacroSchedule::kSlots];
        entry.op = VectorOp{.immediate = stores ? load.immediate : chosen.immediate,
                            .va = chosen.va,
                            .vb = !stores && step.replaces_vb ? load.vd : chosen.vb,
                            .vc = !stores && !step.replaces_vb ? load.vd : chosen.vc,
                            .vd = vd,
                            .mode = mode,
                            .rounding = chosen.rounding};
        entry.operation = operation;
        schedule.occupied |= slot_bit(sub_unit, step.delay);
    }
    schedule.active = schedule.occupied != 0 || schedule.has_product;
}

}  // namespace ttcpu::tensix
