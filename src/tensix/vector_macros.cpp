// The schedule of SFPLOADMACRO. Manual: SFPLOADMACRO.md.
//
// Each instruction that the macro's thread issues counts as a cycle. All that runs in one cycle reads the registers as
// they were before it. The first lane's configuration stands for all.
#include "tensix/vector.h"

namespace ttcpu::tensix {
namespace {

enum SubUnit : u8 { kSimple, kMultiplier, kRounder, kStorer, kLoader };

using Entry = MacroSchedule::Entry;

constexpr SubUnit sub_unit_of(VectorOpcode opcode) {
    using enum VectorOpcode;
    switch (opcode) {
        case kLoad:
        case kLoadI:
        case kLoadMacro:
        case kNop: return kLoader;
        case kStore: return kStorer;
        case kShft2:
        case kStochRnd: return kRounder;
        case kMad:
        case kAdd:
        case kMul:
        case kAddI:
        case kMulI:
        case kLut:
        case kLutFp32:
        case kMul24: return kMultiplier;
        default: return kSimple;
    }
}

constexpr auto kSubUnitOf = [] {
    std::array<SubUnit, size_t(VectorOpcode::kCount)> table{};
    for (size_t n = 0; n < table.size(); ++n) table[n] = sub_unit_of(VectorOpcode(n));
    return table;
}();

constexpr u64 slot_bit(u32 sub_unit, u32 delay) { return u64{1} << (8 * sub_unit + delay); }

constexpr u64 kDueNow = 0x0101'0101;

u32 misc_of(const Coprocessor& tensix) { return tensix.vector.macro_config[VectorRegisters::kMacroMisc][0]; }

bool counts_instructions(const Coprocessor& tensix) {
    for (u32 sub_unit = 0; sub_unit < MacroSchedule::kSubUnits; ++sub_unit)
        if (flag(misc_of(tensix), 8 + sub_unit) && u8(tensix.macros.occupied >> 8 * sub_unit) != 0) return true;
    return false;
}

[[gnu::always_inline]] inline void run(Coprocessor& tensix, const Entry& entry) {
    if (entry.opcode == VectorOpcode::kLoad || entry.opcode == VectorOpcode::kStore)
        return execute_vector(tensix, entry.opcode, entry.op);
    tensix.kernels.vector[size_t(entry.opcode)](tensix.vector, entry.op);
}

/// Runs an instruction, but holds back what it writes to VD.
[[gnu::always_inline]] inline void run_late(Coprocessor& tensix, const Entry& entry, MacroSchedule::LateWrite& write) {
    write.lanes = tensix.vector.lreg[entry.op.vd];
    run(tensix, entry);
    tensix.kernels.hold_back(tensix.vector, entry.op.vd, write.value, write.lanes);
}

void land(Coprocessor& tensix, u32 lreg, const MacroSchedule::LateWrite& write) {
    tensix.kernels.merge_lanes(write.value, write.lanes, tensix.vector.lreg[lreg]);
}

/// An issued instruction waits for the product of the one issued before it. No other pair does.
[[gnu::noinline]] void run_after_product(Coprocessor& tensix, const Entry& entry, MacroSchedule::LateWrite* write) {
    MacroSchedule& schedule = tensix.macros;
    const Lanes old = tensix.vector.lreg[schedule.product_lreg];
    land(tensix, schedule.product_lreg, schedule.product);
    if (write == nullptr) {  // the last one of its cycle
        schedule.has_product = false;
        return run(tensix, entry);
    }
    run_late(tensix, entry, *write);
    tensix.vector.lreg[schedule.product_lreg] = old;
}

void run_cycle(Coprocessor& tensix, const Entry* issued, bool counts_down) {
    MacroSchedule& schedule = tensix.macros;
    const SubUnit issued_to = issued != nullptr ? kSubUnitOf[size_t(issued->opcode)] : kLoader;
    const auto due = [&, occupied = schedule.occupied](SubUnit sub_unit) -> const Entry* {
        const Entry* entry = sub_unit == issued_to ? issued : nullptr;
        if ((occupied & slot_bit(sub_unit, 0)) != 0) entry = &schedule.entries[sub_unit % kLoader][schedule.now];
        return entry != nullptr && entry->opcode != VectorOpcode::kNop ? entry : nullptr;
    };
    const Entry *const simple = due(kSimple), *const multiply = due(kMultiplier), *const round = due(kRounder);
    const Entry *const store = due(kStorer), *const load = due(kLoader);
    schedule.occupied &= ~kDueNow;

    // The simple sub-unit goes last, as it alone changes the lane flags.
    MacroSchedule::LateWrite loaded, product, rounded, stored;
    const Entry* const waiting = schedule.has_product && schedule.product_was_issued ? issued : nullptr;
    const auto start = [&](const Entry* entry, MacroSchedule::LateWrite& write) __attribute__((always_inline)) {
        if (entry == nullptr) return;
        if (entry == waiting) return run_after_product(tensix, *entry, entry == simple ? nullptr : &write);
        if (&write == &stored) return run(tensix, *entry);
        run_late(tensix, *entry, write);
    };
    start(store, stored);
    start(load, loaded);
    start(multiply, product);
    start(round, rounded);
    start(simple, stored);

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

VectorOpcode opcode_of_template(const Coprocessor& tensix, u32 choice) {
    require_defined(choice != 1, "SFPLOADMACRO's sequence names no instruction.");
    if (choice < 4) return choice == 2 ? VectorOpcode::kNop : VectorOpcode::kStore;
    const u32 number = (tensix.vector.macro_config[choice - 4][0] >> 24) - kFirstVectorOpcode;
    const bool exists = number < u32(tensix.spec.second_generation ? VectorOpcode::kCount : VectorOpcode::kLe);
    return exists ? VectorOpcode(number) : VectorOpcode::kNop;
}

}  // namespace

void issue_beside_macros(Coprocessor& tensix, VectorOpcode opcode, VectorOp op) {
    const Entry issued{op, opcode};
    run_cycle(tensix, &issued, true);
}

void pass_macro_cycle(Coprocessor& tensix) { run_cycle(tensix, nullptr, !counts_instructions(tensix)); }

void finish_macros(Coprocessor& tensix, u32 thread) {
    const MacroSchedule& schedule = tensix.macros;
    while (schedule.active && schedule.thread == thread &&
           (schedule.has_product || (schedule.occupied & kDueNow) != 0 || !counts_instructions(tensix)))
        pass_macro_cycle(tensix);
}

void schedule_macro(Coprocessor& tensix, const Thread& thread, u32 index, VectorOp load, u32 load_format_code) {
    MacroSchedule& schedule = tensix.macros;
    schedule.thread = u8(thread.index);
    const u32 sequence = tensix.vector.macro_config[VectorRegisters::kFirstSequence + index][0], misc = misc_of(tensix);
#pragma GCC unroll 4
    for (u32 sub_unit = 0; sub_unit < MacroSchedule::kSubUnits; ++sub_unit) {
        const u32 bits = field(sequence, 8 * sub_unit, 8), choice = field(bits, 0, 3), delay = field(bits, 3, 3);
        // Even an empty choice drops what was due then, unless its delay is zero.
        if (delay != 0) schedule.occupied &= ~slot_bit(sub_unit, delay);
        if (choice == 0) continue;
        VectorOpcode opcode = opcode_of_template(tensix, choice);
        VectorOp op{};
        if (choice >= 4)
            op = decode_vector(opcode, tensix.vector.macro_config[choice - 4][0], tensix.spec.second_generation);
        if (kSubUnitOf[size_t(opcode)] != sub_unit) {
            require_defined(sub_unit != kStorer, "SFPLOADMACRO gives the store sub-unit another instruction.");
            opcode = VectorOpcode::kNop;
        }
        if (sub_unit == kStorer) {
            op.immediate = load.immediate;
            op.mode =
                u8(resolve_format(tensix, thread, flag(misc, 4 + index) ? load_format_code : field(misc, 0, 4), true));
            if (!flag(bits, 7)) op.vd = load.vd;
        } else {
            op.vd = load.vd;
            op.vb = flag(bits, 7) ? load.vd : op.vb;
            op.vc = flag(bits, 7) ? op.vc : load.vd;
        }
        if (flag(bits, 6)) op.vd = kMacroLReg;
        Entry& entry = schedule.entries[sub_unit][(schedule.now + delay) % MacroSchedule::kSlots];
        entry.op = op;
        entry.opcode = opcode;
        schedule.occupied |= slot_bit(sub_unit, delay);
    }
    schedule.active = schedule.occupied != 0 || schedule.has_product;
}

}  // namespace ttcpu::tensix
