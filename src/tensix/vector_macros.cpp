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

constexpr u64 slot_bit(u32 sub_unit, u32 delay) { return u64{1} << (8 * sub_unit + delay); }

u32 misc_of(const Coprocessor& tensix) { return tensix.vector.macro_config[VectorRegisters::kMacroMisc][0]; }

bool counts_instructions(const Coprocessor& tensix) {
    for (u32 sub_unit = 0; sub_unit < MacroSchedule::kSubUnits; ++sub_unit)
        if (flag(misc_of(tensix), 8 + sub_unit) && u8(tensix.macros.occupied >> 8 * sub_unit) != 0) return true;
    return false;
}

/// Runs an instruction, but holds back what it writes to VD.
void run_late(Coprocessor& tensix, const Entry& entry, MacroSchedule::LateWrite& write) {
    Lanes& target = tensix.vector.lreg[entry.op.vd];
    write.lanes = target;
    execute_vector(tensix, entry.opcode, entry.op);
    write.value = target;
    target = write.lanes;
    write.lanes = tensix.vector.enabled;
}

void land(Lanes& target, const MacroSchedule::LateWrite& write) {
    for (u32 n = 0; n < kLanes; ++n) target[n] = merge_bits(write.lanes[n], write.value[n], target[n]);
}

void run_cycle(Coprocessor& tensix, const Entry* issued, bool counts_down) {
    MacroSchedule& schedule = tensix.macros;
    std::array<const Entry*, kLoader + 1> due{};
    if (issued != nullptr && issued->opcode != VectorOpcode::kNop) due[sub_unit_of(issued->opcode)] = issued;
    for (u32 sub_unit = 0; sub_unit < MacroSchedule::kSubUnits; ++sub_unit)
        if ((schedule.occupied & slot_bit(sub_unit, 0)) != 0) due[sub_unit] = &schedule.entries[sub_unit][schedule.now];
    schedule.occupied &= ~u64{0x0101'0101};

    // The simple sub-unit goes last, as it alone changes the lane flags.
    std::array<MacroSchedule::LateWrite, kLoader + 1> writes;
    if (due[kStorer] != nullptr) execute_vector(tensix, due[kStorer]->opcode, due[kStorer]->op);
    for (const SubUnit sub_unit : {kLoader, kMultiplier, kRounder})
        if (due[sub_unit] != nullptr) run_late(tensix, *due[sub_unit], writes[sub_unit]);
    if (due[kSimple] != nullptr) execute_vector(tensix, due[kSimple]->opcode, due[kSimple]->op);

    auto& lreg = tensix.vector.lreg;
    if (schedule.has_product) land(lreg[schedule.product_lreg], schedule.product);
    schedule.has_product =
        due[kMultiplier] != nullptr && due[kMultiplier] != issued && due[kMultiplier]->opcode != VectorOpcode::kNop;
    if (schedule.has_product) {
        schedule.product = writes[kMultiplier];
        schedule.product_lreg = due[kMultiplier]->op.vd;
    }
    for (const SubUnit sub_unit : {kMultiplier, kRounder, kLoader})
        if (const Entry* entry = due[sub_unit];
            entry != nullptr && entry->opcode != VectorOpcode::kNop && (sub_unit != kMultiplier || entry == issued))
            land(lreg[entry->op.vd], writes[sub_unit]);

    if (counts_down) {
        schedule.occupied >>= 1;
        schedule.now = (schedule.now + 1) % MacroSchedule::kSlots;
    }
    schedule.active = schedule.occupied != 0 || schedule.has_product;
}

Entry from_template(const Coprocessor& tensix, u32 choice) {
    require_defined(choice != 1, "SFPLOADMACRO's sequence names no instruction.");
    if (choice < 4) return {.opcode = choice == 2 ? VectorOpcode::kNop : VectorOpcode::kStore};
    const u32 word = tensix.vector.macro_config[choice - 4][0], number = (word >> 24) - kFirstVectorOpcode;
    if (number >= u32(tensix.spec.second_generation ? VectorOpcode::kCount : VectorOpcode::kLe))
        return {.opcode = VectorOpcode::kNop};
    return {decode_vector(VectorOpcode(number), word, tensix.spec.second_generation), VectorOpcode(number)};
}

}  // namespace

void issue_beside_macros(Coprocessor& tensix, VectorOpcode opcode, VectorOp op) {
    const Entry issued{op, opcode};
    run_cycle(tensix, &issued, true);
}

void pass_macro_cycle(Coprocessor& tensix) { run_cycle(tensix, nullptr, !counts_instructions(tensix)); }

void finish_macros(Coprocessor& tensix, u32 thread) {
    while (tensix.macros.active && tensix.macros.thread == thread) run_cycle(tensix, nullptr, true);
}

void schedule_macro(Coprocessor& tensix, const Thread& thread, u32 index, VectorOp load, u32 load_format_code) {
    MacroSchedule& schedule = tensix.macros;
    schedule.thread = u8(thread.index);
    const u32 sequence = tensix.vector.macro_config[VectorRegisters::kFirstSequence + index][0], misc = misc_of(tensix);
    for (u32 sub_unit = 0; sub_unit < MacroSchedule::kSubUnits; ++sub_unit) {
        const u32 bits = field(sequence, 8 * sub_unit, 8), delay = field(bits, 3, 3);
        // The manual has even an empty choice drop what was due then, but TT-Metal's FP32 reciprocal needs it kept.
        if (field(bits, 0, 3) == 0) continue;
        Entry entry = from_template(tensix, field(bits, 0, 3));
        VectorOp& op = entry.op;
        if (sub_unit_of(entry.opcode) != sub_unit) {
            require_defined(sub_unit != kStorer, "SFPLOADMACRO gives the store sub-unit another instruction.");
            entry.opcode = VectorOpcode::kNop;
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
        schedule.entries[sub_unit][(schedule.now + delay) % MacroSchedule::kSlots] = entry;
        schedule.occupied |= slot_bit(sub_unit, delay);
        schedule.active = true;
    }
}

}  // namespace ttcpu::tensix
