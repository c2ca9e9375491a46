// Random Tensix instructions, drawn from the fields of their rows.
#pragma once

#include "random.h"
#include "tensix/isa.h"

namespace ttcpu::test {

/// Each number is zero, small or anything. Most flags are clear, as many of them rule others out.
inline u32 draw_instruction(Random& random, const tensix::InstructionTable& isa, u32 opcode) {
    u32 word = opcode << tensix::kOpcodeShift;
    // A field can decide which others follow it.
    for (size_t n = 0; n < isa.fields_of(word).size(); ++n) {
        const tensix::Field field = isa.fields_of(word)[n];
        const u32 value = field.is_flag ? u32(random.one_in(4)) : random.among({0U, random.below(8), random.word()});
        word = merge_bits(low_mask(field.bits.width) << field.bits.first, value << field.bits.first, word);
    }
    return word;
}

}  // namespace ttcpu::test
