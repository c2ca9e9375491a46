#include "jit/x86_assembler.h"

#include <bit>
#include <cstdlib>

namespace ttcpu::jit::x86 {
namespace {

constexpr bool fits_byte(i32 value) { return value >= -128 && value < 128; }

}  // namespace

const std::vector<u8>& Assembler::finish() {
    for (const Use& use : uses_) write_as(&bytes_[use.end - 4], i32(labels_[use.label.number] - use.end));
    return bytes_;
}

Label Assembler::new_label() { return label_at(origin_); }

Label Assembler::label_at(const u8* address) {
    labels_.push_back(std::bit_cast<i64>(address) - std::bit_cast<i64>(origin_));
    return {u32(labels_.size() - 1)};
}

void Assembler::word(u32 value) {
    for (u32 shift = 0; shift < 32; shift += 8) byte(u8(value >> shift));
}

void Assembler::encode(std::initializer_list<u8> opcode, u8 reg, const Operand& operand, Width width) {
    const u8 index = operand.index.value_or(rsp), base = operand.base & 7;
    const u32 prefix = (width == Width::k64 ? 8 : 0) | (reg >> 3) << 2 | (index >> 3) << 1 | operand.base >> 3;
    if (prefix != 0) byte(u8(0x40 | prefix));
    for (const u8 part : opcode) byte(part);
    const u32 middle = (reg & 7) << 3;
    if (!operand.in_memory) return byte(u8(0xC0 | middle | base));
    const bool has_offset = operand.offset != 0 || base == rbp, is_short = fits_byte(operand.offset);
    const bool has_index_byte = operand.index || base == rsp;
    const u32 mode = is_short ? 0x40 : 0x80;
    byte(u8((has_offset ? mode : 0) | middle | (has_index_byte ? u8(rsp) : base)));
    if (has_index_byte) byte(u8(operand.scale << 6 | (index & 7) << 3 | base));
    if (has_offset) is_short ? byte(u8(operand.offset)) : word(u32(operand.offset));
}

void Assembler::set(const Operand& to, u32 value) {
    if (to.in_memory) {
        encode({0xC7}, 0, to);
    } else {
        stack(0xB8, to.base);
    }
    word(value);
}

void Assembler::set_pointer(Reg to, u64 value) {
    byte(0x48 | to >> 3);
    byte(0xB8 | (to & 7));
    word(u32(value));
    word(u32(value >> 32));
}

void Assembler::alu(Alu op, Reg to, const Operand& from, Width width) {
    encode({u8(u8(op) << 3 | 3)}, to, from, width);
}

void Assembler::alu_constant(Alu op, const Operand& to, i32 value, Width width) {
    encode({u8(fits_byte(value) ? 0x83 : 0x81)}, u8(op), to, width);
    fits_byte(value) ? byte(u8(value)) : word(u32(value));
}

void Assembler::shift(Shift op, Reg reg, u8 by, Width width) {
    if (by == 0) return;
    encode({0xC1}, u8(op), reg, width);
    byte(by);
}

void Assembler::call(const u8* function) {
    constexpr i64 kReach = INT32_MAX - 16;
    const auto address = std::bit_cast<i64>(function);
    if (std::abs(address - std::bit_cast<i64>(here())) < kReach) return transfer({0xE8}, label_at(function));
    set_pointer(rax, u64(address));
    encode({0xFF}, 2, rax);
}

void Assembler::stack(u8 opcode, Reg reg) {
    if (reg >= r8) byte(0x41);
    byte(opcode | (reg & 7));
}

void Assembler::transfer(std::initializer_list<u8> opcode, Label to) {
    for (const u8 part : opcode) byte(part);
    word(0);
    uses_.push_back({size(), to});
}

}  // namespace ttcpu::jit::x86
