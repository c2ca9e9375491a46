// How the matrix unit's configuration decides its arithmetic.
#pragma once

#include "tensix/units.h"

namespace ttcpu::tensix {

constexpr u32 src_mask_of(Format format) {
    if (format == Format::kTf32) return kTf32Mask;
    return has_wide_exponent(format) ? kBf16Mask : kSrcFp16Mask;
}

constexpr u32 kArithmeticReads = kSrcA | kSrcB | kSrcBanks | kDst, kArithmeticWrites = kDst | kSrcBanks | kRwcs;

/// The first of the `count` rows, a power of two, among which `row` lies.
constexpr u32 aligned_row(u32 row, u32 count) { return row & ~(count - 1); }

template <class Op>
[[gnu::always_inline]] inline void finish_arithmetic(Coprocessor& tensix, Thread& thread, const Op& op) {
    finish_with_src(tensix, thread, op.flip_src);
    apply_address_mode(thread, op.addr_mod);
}

inline bool has_operands(const Coprocessor& tensix) { return tensix.src[0].can_read() && tensix.src[1].can_read(); }

[[gnu::always_inline]] inline MatrixMode matrix_mode(Coprocessor& tensix, const Thread& thread) {
    const AluConfig alu{tensix.config_of(thread)};
    const Format a = src_format_of(tensix, thread, 0), b = src_format_of(tensix, thread, 1);
    const bool free_to_choose = !thread.settings.force_fp16;
    MatrixMode mode{.a_mask = src_mask_of(a),
                    .b_mask = src_mask_of(b),
                    .style = has_wide_exponent(a) ? MatrixStyle::kWideExponent : MatrixStyle::kNarrowExponent,
                    .phase = u8((thread.fidelity + thread.settings.fidelity_base) & 3),
                    .wide_dst = free_to_choose && (alu.fp32_dst() || alu.integer_math()),
                    .flushes_b = alu.flushes_src(),
                    .errata = tensix.spec.arithmetic_errata};
    if (free_to_choose && alu.integer_math()) {
        mode.style = MatrixStyle::kInteger;
        mode.a_mask = mode.b_mask = kTf32Mask;
    }
    return mode;
}

/// The mode of an instruction that multiplies or adds.
[[gnu::always_inline]] inline MatrixMode arithmetic_mode(Coprocessor& tensix, const Thread& thread) {
    const AluConfig alu{tensix.config_of(thread)};
    refuse_if(alu.changes_operand_widths(), Missing::kOperandWidths);
    MatrixMode mode = matrix_mode(tensix, thread);
    if (alu.stochastic_matrix()) mode.noise = &tensix.matrix_noise;
    return mode;
}

/// Rows that arithmetic adds to. Those that ZEROACC has made undefined are zero, unless that is turned off.
[[gnu::always_inline]] inline u8* accumulator(Coprocessor& tensix, const Thread& thread, DstRows rows) {
    if (!AluConfig{tensix.config_of(thread)}.shows_undefined_dst()) [[likely]]
        return tensix.dst.for_updating(rows);
    refuse_if(!tensix.spec.arithmetic_can_read_undefined_dst && !tensix.dst.is_defined(rows),
              Missing::kUndefinedDstOperand);
    return tensix.dst.for_overwriting(rows);
}

}  // namespace ttcpu::tensix
