// The operands of the vector instructions. Positions are those of TT-Metal's ckernel_ops.h.
#pragma once

#include "numerics/vector_registers.h"

namespace ttcpu::tensix {

constexpr u32 kFirstVectorOpcode = 0x70, kFirstTemplateLReg = 12;

constexpr bool has_vd_on_top(VectorOpcode opcode) {
    return opcode <= VectorOpcode::kLut || opcode == VectorOpcode::kLoadMacro;
}

/// The bits of the mode that Wormhole looks at.
constexpr u32 first_generation_modes(VectorOpcode opcode) {
    using enum VectorOpcode;
    switch (opcode) {
        case kMad:
        case kAdd:
        case kMul:
        case kMulI:
        case kAddI: return 12;
        case kShft:
        case kCast: return 1;
        case kAnd:
        case kOr:
        case kPushC: return 0;
        default: return 15;
    }
}

[[gnu::always_inline]] constexpr VectorOp decode_vector(VectorOpcode opcode, u32 word, bool second_generation) {
    using enum VectorOpcode;
    if (has_vd_on_top(opcode))
        return {.immediate = u16(word), .vd = u8(field(word, 20, 4)), .mode = u8(field(word, 16, 4))};
    const auto vd = u8(field(word, 4, 4)), explicit_vb = u8(field(word, 12, 4));
    VectorOp op{.immediate = u16(field(word, 12, 12)),
                .va = u8(field(word, 16, 4)),
                .vb = vd,
                .vc = u8(field(word, 8, 4)),
                .vd = vd,
                .mode = u8(word & (second_generation ? 15 : first_generation_modes(opcode)))};
    switch (opcode) {
        case kMulI:
        case kAddI:
        case kConfig:
            op.immediate = u16(word >> 8);
            op.vc = vd;
            break;
        case kStochRnd:
            op.immediate = u16(field(word, 16, 5));
            op.rounding = u8(field(word, 21, second_generation ? 2 : 1));
            [[fallthrough]];
        case kMad:
        case kAdd:
        case kMul:
        case kMul24:
        case kARecip:
        case kShft2: op.vb = explicit_vb; break;
        case kAnd:
        case kOr: op.vb = flag(op.mode, 0) ? explicit_vb : vd; break;
        default: break;
    }
    return op;
}

}  // namespace ttcpu::tensix
