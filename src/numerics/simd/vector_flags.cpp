// The vector instructions that steer lanes. Each bears the name of its page in the manual.
#include "base/fault.h"
#include "numerics/simd/lanes.h"

namespace ttcpu::TTCPU_BUILD {
namespace {

/// One of the twelve ways in which SFPPUSHC and SFPPOPC join two flags.
[[gnu::noinline]] void join(u32 mode, Lanes& a, const Lanes& b) {
    // Truth tables, whose bit 2a + b is the result.
    constexpr u8 kTables[] = {0,      0b1010, 0b0101, 0b1000, 0b1110, 0b0100, 0b1101,
                              0b0010, 0b1011, 0b0001, 0b0111, 0b0110, 0b1001};
    const auto when = [table = kTables[mode]](u32 bit) { return mask_if(flag(table, bit)); };
    each_lane([&](u32 n) {
        a[n] = merge_bits(a[n], merge_bits(b[n], when(3), when(2)), merge_bits(b[n], when(1), when(0)));
    });
}

void invert(Lanes& lanes) {
    each_lane([&](u32 n) { lanes[n] = ~lanes[n]; });
}

void fill(LaneFlags& flags, bool value, bool in_use) {
    flags.value.fill(mask_if(value));
    flags.in_use.fill(mask_if(in_use));
}

void sfpsetcc(VectorRegisters& r, SfpSetCc op) {
    const Lanes &c = r.lreg[op.vc], &in_use = r.flags.in_use;
    if (op.clear || op.imm_bit0)
        return set_flags(r, [&, value = mask_if(!op.clear && op.imm1)](u32 n) { return in_use[n] & value; });
    const u32 tested = op.tests_all_bits ? ~0U : kSignBit, inversion = mask_if(op.inverts);
    set_flags(r, [&](u32 n) { return in_use[n] & (mask_if((c[n] & tested) != 0) ^ inversion); });
}

void sfpencc(VectorRegisters& r, SfpEnCc op) {
    if (op.enable_immediate) {
        r.flags.in_use.fill(mask_if(op.imm_enable));
    } else if (op.enable_complement) {
        invert(r.flags.in_use);
    }
    r.flags.value.fill(mask_if(!op.result_immediate || op.imm_result));
    refresh_enabled(r);
}

void sfpcompc(VectorRegisters& r, VectorOp /*op*/) {
    each_lane([&](u32 n) { r.flags.value[n] = ~r.flags.value[n] & r.flags.in_use[n]; });
    if (r.depth != 0) {
        const LaneFlags& top = r.stack[r.depth - 1];
        each_lane([&](u32 n) { r.flags.value[n] &= top.value[n] & top.in_use[n]; });
    }
    refresh_enabled(r);
}

void sfppushc(VectorRegisters& r, SfpStack op) {
    if (op.mod1 == SfpStack::kPlain) {
        require_defined(r.depth < VectorRegisters::kStackDepth, "SFPPUSHC overflows the stack of lane flags.");
        r.stack[r.depth++] = r.flags;
        return;
    }
    require_defined(r.depth != 0, "SFPPUSHC changes the top of an empty stack of lane flags.");
    LaneFlags& top = r.stack[r.depth - 1];
    if (op.mod1 == SfpStack::kSet || op.mod1 == SfpStack::kClear) return fill(top, op.mod1 == SfpStack::kSet, true);
    top.in_use = r.flags.in_use;
    if (op.mod1 != SfpStack::kInvert) return join(op.mod1, top.value, r.flags.value);
    invert(r.flags.value);
    top.value = r.flags.value;
    refresh_enabled(r);
}

void sfppopc(VectorRegisters& r, SfpStack op) {
    static constexpr LaneFlags kEmpty{};
    const LaneFlags& top = r.depth != 0 ? r.stack[r.depth - 1] : kEmpty;
    if (r.errata && op.mod1 != SfpStack::kPlain && r.depth == VectorRegisters::kStackDepth) r.stack[0] = top;
    if (op.mod1 == SfpStack::kPlain) {
        require_defined(r.depth != 0, "SFPPOPC pops an empty stack of lane flags.");
        r.flags = r.stack[--r.depth];
    } else if (op.mod1 == SfpStack::kInvert) {
        invert(r.flags.value);
    } else if (op.mod1 == SfpStack::kSet || op.mod1 == SfpStack::kClear) {
        fill(r.flags, op.mod1 == SfpStack::kSet, true);
    } else {
        r.flags.in_use = top.in_use;
        join(op.mod1, r.flags.value, top.value);
    }
    refresh_enabled(r);
}

/// SFPGT and SFPLE.
template <bool kGreater>
void compare(VectorRegisters& r, SfpCompare op) {
    const Lanes &b = r.lreg[op.vb], &c = r.lreg[op.vc];
    const Lanes holds = lanes_of([&](u32 n) { return mask_if((total_order(b[n]) > total_order(c[n])) == kGreater); });
    if (op.set_vd) set_lreg(r, op.vd, [&](u32 n) { return holds[n]; });
    if (op.set_cc) set_flags(r, [&](u32 n) { return holds[n]; });
    if (op.mutate_stack && r.depth != 0)
        join(op.mutate_or ? SfpStack::kOr : SfpStack::kAnd, r.stack[r.depth - 1].value, holds);
}

u32 configured_value(SfpConfig op, u32 old, u32 from_lreg) {
    constexpr u32 kDefaultConstants[] = {0xBF80'0000, 0x3780'0000, 0xBF2C'C4C7, 0xBEB0'8FF9};
    const bool immediate = op.imm16_is_value;
    if (op.vd < VectorRegisters::kFirstSequence) return from_lreg;
    if (op.vd >= SfpConfig::kFirstConstant && op.vd < SfpConfig::kLaneConfig)
        return immediate ? kDefaultConstants[op.vd - SfpConfig::kFirstConstant] : from_lreg;
    const u32 value = immediate ? op.immediate : from_lreg;
    if (op.vd < VectorRegisters::kMacroMisc) return value;
    const u32 results[] = {value, old | value, old & value, old ^ value};
    if (op.vd == VectorRegisters::kMacroMisc) return field(results[op.bitwise], 0, 12);
    return field(results[op.bitwise], 0, 18) | (immediate ? old & ~0xFFFFU : 0);
}

void sfpconfig(VectorRegisters& r, SfpConfig op) {
    if ((op.vd >= r.macro_config.size() && op.vd < SfpConfig::kFirstConstant) || op.vd == kMacroLReg) return;
    Lanes& lreg_or_config = op.vd == SfpConfig::kLaneConfig ? r.config : r.lreg[op.vd];
    Lanes& target = op.vd < r.macro_config.size() ? r.macro_config[op.vd] : lreg_or_config;
    // The first row of lanes decides for all four.
    for (u32 column = 0; column < 8; ++column) {
        if (op.skips_column(column) || (r.flags.in_use[column] & ~r.flags.value[column]) != 0) continue;
        const u32 value = configured_value(op, target[column], r.lreg[0][column]);
        for (u32 n = column; n < kLanes; n += 8) target[n] = value;
    }
    if (op.vd != SfpConfig::kLaneConfig) return;
    r.any_config = 0;
    for (u32 n = 0; n < kLanes; ++n) {
        r.any_config |= r.config[n];
        r.unmasked[n] = mask_if(!flag(r.config[n], lane_config::kRowMaskShift + n / 8));
    }
    refresh_enabled(r);
}

}  // namespace

void add_vector_flag_kernels(Kernels& kernels) {
    define<sfpsetcc>(kernels, VectorOperation::kSetCC);
    define<sfpencc>(kernels, VectorOperation::kEnCC);
    define<sfpcompc>(kernels, VectorOperation::kCompC);
    define<sfppushc>(kernels, VectorOperation::kPushC);
    define<sfppopc>(kernels, VectorOperation::kPopC);
    define<compare<true>>(kernels, VectorOperation::kGt);
    define<compare<false>>(kernels, VectorOperation::kLe);
    define<sfpconfig>(kernels, VectorOperation::kConfig);
}

}  // namespace ttcpu::TTCPU_BUILD
