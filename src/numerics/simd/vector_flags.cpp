// The vector instructions that steer lanes. Each bears the name of its page in the manual.
#include "base/fault.h"
#include "numerics/simd/lanes.h"

namespace ttcpu::TTCPU_BUILD {
namespace {

/// One of the twelve ways in which SFPPUSHC and SFPPOPC join two flags.
void join(u32 mode, Lanes& a, const Lanes& b) {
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

void sfpsetcc(VectorRegisters& r, VectorOp op) {
    const Lanes &c = r.lreg[op.vc], &in_use = r.flags.in_use;
    if (flag(op.mode, 3) || flag(op.mode, 0))
        return set_flags(
            r, [&, value = mask_if(!flag(op.mode, 3) && flag(op.immediate, 0))](u32 n) { return in_use[n] & value; });
    const u32 tested = flag(op.mode, 1) ? ~0U : kSignBit, inversion = mask_if(flag(op.mode, 2));
    set_flags(r, [&](u32 n) { return in_use[n] & (mask_if((c[n] & tested) != 0) ^ inversion); });
}

void sfpencc(VectorRegisters& r, VectorOp op) {
    if (flag(op.mode, 1)) {
        r.flags.in_use.fill(mask_if(flag(op.immediate, 0)));
    } else if (flag(op.mode, 0)) {
        invert(r.flags.in_use);
    }
    r.flags.value.fill(mask_if(!flag(op.mode, 3) || flag(op.immediate, 1)));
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

void sfppushc(VectorRegisters& r, VectorOp op) {
    if (op.mode == 0) {
        require_defined(r.depth < VectorRegisters::kStackDepth, "SFPPUSHC overflows the stack of lane flags.");
        r.stack[r.depth++] = r.flags;
        return;
    }
    require_defined(r.depth != 0, "SFPPUSHC changes the top of an empty stack of lane flags.");
    LaneFlags& top = r.stack[r.depth - 1];
    if (op.mode > 13) return fill(top, op.mode == 14, true);
    top.in_use = r.flags.in_use;
    if (op.mode < 13) return join(op.mode, top.value, r.flags.value);
    invert(r.flags.value);
    top.value = r.flags.value;
    refresh_enabled(r);
}

void sfppopc(VectorRegisters& r, VectorOp op) {
    static constexpr LaneFlags kEmpty{};
    const LaneFlags& top = r.depth != 0 ? r.stack[r.depth - 1] : kEmpty;
    if (r.errata && op.mode != 0 && r.depth == VectorRegisters::kStackDepth) r.stack[0] = top;
    if (op.mode == 0) {
        require_defined(r.depth != 0, "SFPPOPC pops an empty stack of lane flags.");
        r.flags = r.stack[--r.depth];
    } else if (op.mode < 13) {
        r.flags.in_use = top.in_use;
        join(op.mode, r.flags.value, top.value);
    } else {
        op.mode == 13 ? invert(r.flags.value) : fill(r.flags, op.mode == 14, true);
    }
    refresh_enabled(r);
}

/// SFPGT and SFPLE.
template <bool kGreater>
void compare(VectorRegisters& r, VectorOp op) {
    const Lanes &b = r.lreg[op.vb], &c = r.lreg[op.vc];
    const Lanes holds = lanes_of([&](u32 n) { return mask_if((total_order(b[n]) > total_order(c[n])) == kGreater); });
    if (flag(op.mode, 3)) set_lreg(r, op.vd, [&](u32 n) { return holds[n]; });
    if (flag(op.mode, 0)) set_flags(r, [&](u32 n) { return holds[n]; });
    if (flag(op.mode, 1) && r.depth != 0) join(flag(op.mode, 2) ? 4 : 3, r.stack[r.depth - 1].value, holds);
}

u32 configured_value(VectorOp op, u32 old, u32 from_lreg) {
    constexpr u32 kDefaultConstants[] = {0xBF80'0000, 0x3780'0000, 0xBF2C'C4C7, 0xBEB0'8FF9};
    const bool immediate = flag(op.mode, 0);
    if (op.vd < VectorRegisters::kFirstSequence) return from_lreg;
    if (op.vd >= 11 && op.vd <= 14) return immediate ? kDefaultConstants[op.vd - 11] : from_lreg;
    const u32 value = immediate ? op.immediate : from_lreg;
    if (op.vd < VectorRegisters::kMacroMisc) return value;
    const u32 results[] = {value, old | value, old & value, old ^ value};
    if (op.vd == VectorRegisters::kMacroMisc) return field(results[field(op.mode, 1, 2)], 0, 12);
    return field(results[field(op.mode, 1, 2)], 0, 18) | (immediate ? old & ~0xFFFFU : 0);
}

void sfpconfig(VectorRegisters& r, VectorOp op) {
    if (op.vd == 9 || op.vd == 10 || op.vd == kMacroLReg) return;
    Lanes& lreg_or_config = op.vd == 15 ? r.config : r.lreg[op.vd];
    Lanes& target = op.vd < r.macro_config.size() ? r.macro_config[op.vd] : lreg_or_config;
    // The first row of lanes decides for all four.
    for (u32 column = 0; column < 8; ++column) {
        if ((flag(op.mode, 3) && !flag(op.immediate, 2 * column)) ||
            (r.flags.in_use[column] & ~r.flags.value[column]) != 0)
            continue;
        const u32 value = configured_value(op, target[column], r.lreg[0][column]);
        for (u32 n = column; n < kLanes; n += 8) target[n] = value;
    }
    if (op.vd != 15) return;
    r.any_config = 0;
    for (u32 n = 0; n < kLanes; ++n) {
        r.any_config |= r.config[n];
        r.unmasked[n] = mask_if(!flag(r.config[n], lane_config::kRowMaskShift + n / 8));
    }
    refresh_enabled(r);
}

}  // namespace

void add_vector_flag_kernels(Kernels& kernels) {
    define(kernels, VectorOpcode::kSetCC, sfpsetcc);
    define(kernels, VectorOpcode::kEnCC, sfpencc);
    define(kernels, VectorOpcode::kCompC, sfpcompc);
    define(kernels, VectorOpcode::kPushC, sfppushc);
    define(kernels, VectorOpcode::kPopC, sfppopc);
    define(kernels, VectorOpcode::kGt, compare<true>);
    define(kernels, VectorOpcode::kLe, compare<false>);
    define(kernels, VectorOpcode::kConfig, sfpconfig);
}

}  // namespace ttcpu::TTCPU_BUILD
