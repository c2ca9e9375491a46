// The vector instructions that work on integers and on a float's fields. Each bears the name of its page in the manual.
#include <bit>

#include "base/fault.h"
#include "numerics/simd/lanes.h"

namespace ttcpu::TTCPU_BUILD {
namespace {

/// VD = f(VB, VC).
template <class Function>
[[gnu::always_inline]] inline void compute(VectorRegisters& r, VectorOp op, Function f) {
    const Lanes &b = r.lreg[op.vb], &c = r.lreg[op.vc];
    set_lreg(r, op.vd, [&](u32 n) { return f(b[n], c[n]); });
}

/// The flags follow a test of the result if `tests`, and are then inverted if mode bit 3 is set.
template <class Test>
[[gnu::always_inline]] inline void flag_result(VectorRegisters& r, VectorOp op, bool tests, Test test) {
    if (!is_writable(op.vd) || (!tests && !flag(op.mode, 3))) return;
    const u32 tested = mask_if(tests), inversion = mask_if(flag(op.mode, 3));
    const Lanes& result = r.lreg[op.vd];
    set_flags(r, [&](u32 n) { return merge_bits(tested, mask_if(test(result[n])), r.flags.value[n]) ^ inversion; });
}

constexpr auto kIsNegative = [](u32 word) { return i32(word) < 0; };

void sfploadi(VectorRegisters& r, VectorOp op) {
    require_defined(is_immediate_format(op.mode), "SFPLOADI has no such format.");
    const u32 immediate = op.immediate, shift = flag(op.mode, 1) ? 0 : 16;
    u32 value = immediate << shift;
    if (op.mode == 1) value = src_from_fp16(immediate) + (kFp16Rebias << 23);
    if (op.mode == 4) value = u32(sign_extend(immediate, 16));
    if (op.vd >= kWritableLRegs) return;
    Lanes& lreg = r.lreg[op.vd];
    const u32 written = flag(op.mode, 3) ? 0xFFFFU << shift : ~0U;
    each_lane([&](u32 n) { lreg[n] = merge_bits(r.enabled[n] & written, value, lreg[n]); });
}

void sfpiadd(VectorRegisters& r, VectorOp op) {
    if (flag(op.mode, 0)) {
        compute(r, op, [constant = u32(sign_extend(op.immediate, 12))](u32, u32 c) { return c + constant; });
    } else {
        compute(r, op,
                [negation = mask_if(flag(op.mode, 1))](u32 b, u32 c) { return c + ((b ^ negation) - negation); });
    }
    flag_result(r, op, !flag(op.mode, 2), kIsNegative);
}

void sfpshft(VectorRegisters& r, VectorOp op) {
    const u32 arithmetic = mask_if(flag(op.mode, 1));
    const auto shifted = [&](u32 value, u32 by) {
        const u32 fill = u32(i32(value) >> 31) & arithmetic;
        return merge_bits(mask_if(i32(by) < 0), ((value ^ fill) >> ((0 - by) & 31)) ^ fill, value << (by & 31));
    };
    if (!flag(op.mode, 0)) return compute(r, op, shifted);
    if (flag(op.mode, 2)) op.vb = op.vc;
    compute(r, op, [&, by = u32(sign_extend(op.immediate, 12))](u32 b, u32) { return shifted(b, by); });
}

void sfpabs(VectorRegisters& r, VectorOp op) {
    if (!flag(op.mode, 0)) return compute(r, op, [](u32, u32 c) { return i32(c) < 0 ? 0 - c : c; });
    compute(r, op, [](u32, u32 c) { return c > (kSignBit | kExponentMask) ? c : c & ~kSignBit; });
}

void sfplz(VectorRegisters& r, VectorOp op) {
    compute(r, op,
            [counted = flag(op.mode, 2) ? ~kSignBit : ~0U](u32, u32 c) { return u32(std::countl_zero(c & counted)); });
    flag_result(r, op, flag(op.mode, 1), [](u32 zeros) { return zeros != 32; });
}

void sfpexexp(VectorRegisters& r, VectorOp op) {
    compute(r, op, [bias = flag(op.mode, 0) ? 0U : 127U](u32, u32 c) { return exponent_of(c) - bias; });
    flag_result(r, op, flag(op.mode, 1), kIsNegative);
}

void sfpexman(VectorRegisters& r, VectorOp op) {
    compute(r, op, [hidden = flag(op.mode, 0) ? 0 : kHiddenBit](u32, u32 c) { return (c & kMantissaMask) | hidden; });
}

/// Replaces a field of VC by the immediate, if mode bit 0 is set, or else by VB.
void set_field(VectorRegisters& r, VectorOp op, u32 mask, u32 immediate_shift, u32 b_shift) {
    if (!flag(op.mode, 0)) return compute(r, op, [&](u32 b, u32 c) { return merge_bits(mask, b << b_shift, c); });
    compute(r, op,
            [&, value = u32(op.immediate) << immediate_shift](u32, u32 c) { return merge_bits(mask, value, c); });
}

void sfpdivp2(VectorRegisters& r, VectorOp op) {
    const u32 immediate = u32(op.immediate) << 23;
    if (!flag(op.mode, 0)) return compute(r, op, [&](u32, u32 c) { return merge_bits(kExponentMask, immediate, c); });
    compute(r, op, [&](u32, u32 c) { return exponent_of(c) == 255 ? c : merge_bits(kExponentMask, c + immediate, c); });
}

Lanes special_value(VectorRegisters& r, u32 which) {
    if (which < r.macro_config.size()) return r.macro_config[which];
    if (which == 9) return draw_random(r);
    return which == 15 ? r.config : Lanes{};
}

void sfpmov(VectorRegisters& r, VectorOp op) {
    if (flag(op.mode, 3)) return set_lreg(r, op.vd, [value = special_value(r, op.vc)](u32 n) { return value[n]; });
    if (op.mode != 2) return compute(r, op, [sign = flag(op.mode, 0) ? kSignBit : 0](u32, u32 c) { return c ^ sign; });
    if (is_writable(op.vd)) r.lreg[op.vd] = r.lreg[op.vc];
}

}  // namespace

void add_vector_bit_kernels(Kernels& kernels) {
    using enum VectorOpcode;
    using Registers = VectorRegisters;
    define(kernels, kNop, [](Registers&, VectorOp) {});
    define(kernels, kLoadI, sfploadi);
    define(kernels, kIAdd, sfpiadd);
    define(kernels, kShft, sfpshft);
    define(kernels, kAbs, sfpabs);
    define(kernels, kLz, sfplz);
    define(kernels, kExExp, sfpexexp);
    define(kernels, kExMan, sfpexman);
    define(kernels, kDivP2, sfpdivp2);
    define(kernels, kMov, sfpmov);
    define(kernels, kAnd, [](Registers& r, VectorOp op) { compute(r, op, [](u32 b, u32 c) { return b & c; }); });
    define(kernels, kOr, [](Registers& r, VectorOp op) { compute(r, op, [](u32 b, u32 c) { return b | c; }); });
    define(kernels, kXor, [](Registers& r, VectorOp op) { compute(r, op, [](u32 b, u32 c) { return b ^ c; }); });
    define(kernels, kNot, [](Registers& r, VectorOp op) { compute(r, op, [](u32, u32 c) { return ~c; }); });
    define(kernels, kSetSgn, [](Registers& r, VectorOp op) { set_field(r, op, kSignBit, 31, 0); });
    define(kernels, kSetMan, [](Registers& r, VectorOp op) { set_field(r, op, kMantissaMask, 11, 0); });
    define(kernels, kSetExp,
           [](Registers& r, VectorOp op) { set_field(r, op, kExponentMask, 23, flag(op.mode, 1) ? 0 : 23); });
}

}  // namespace ttcpu::TTCPU_BUILD
