// How the matrix unit's configuration decides its arithmetic.
#pragma once

#include "tensix/units.h"

namespace ttcpu::tensix {

constexpr u32 src_mask_of(Format format) {
    if (format == Format::kTf32) return kTf32Mask;
    return has_wide_exponent(format) ? kBf16Mask : kSrcFp16Mask;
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
                    .errata = tensix.spec.first_generation_errata};
    if (free_to_choose && alu.integer_math()) {
        mode.style = MatrixStyle::kInteger;
        mode.a_mask = mode.b_mask = kTf32Mask;
    }
    return mode;
}

}  // namespace ttcpu::tensix
