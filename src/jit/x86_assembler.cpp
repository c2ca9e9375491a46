#include "jit/x86_assembler.h"

#include <algorithm>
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

Label Assembler::new_label() {
    constexpr i64 kUnbound = INT32_MIN;
    labels_.push_back(kUnbound);
    return {u32(labels_.size() - 1)};
}

Label Assembler::label_at(const u8* address) {
    labels_.push_back(std::bit_cast<i64>(address) - std::bit_cast<i64>(origin_));
    return {u32(labels_.size() - 1)};
}

void Assembler::put_dword(u32 value) {
    for (u32 at = 0; at < 32; at += 8) put_byte(u8(value >> at));
}

void Assembler::encode_fields(Opcode opcode, u8 middle, const Operand& operand, u32 operand_bytes) {
    constexpr u8 kHalfPrefix = 0x66, kRex = 0x40, kNoOffset = 0x00, kShortOffset = 0x40, kLongOffset = 0x80,
                 kDirect = 0xC0;
    const Address& address = operand.address;
    const u8 index = address.index.value_or(rsp).number;  // rsp stands for no index
    const u8 base = address.base.number % 8;
    const u32 rex = (operand_bytes == 8 ? 8 : 0) | (middle / 8) << 2 | (index / 8) << 1 | address.base.number / 8;
    if (operand_bytes == 2) put_byte(kHalfPrefix);
    // Without the prefix, the low bytes of rsi and rdi would name others.
    const bool has_new_byte =
        (operand_bytes == 1 && middle >= 4) || (operand.is_register() && operand.bytes == 1 && base >= 4);
    if (rex != 0 || has_new_byte) put_byte(u8(kRex | rex));
    for (const u8 part : opcode) put_byte(part);
    if (operand.kind == Operand::Kind::kRegister) return put_byte(u8(kDirect | (middle % 8) << 3 | base));

    u8 mode = fits_byte(address.offset) ? kShortOffset : kLongOffset;
    if (address.offset == 0 && base != rbp.number) mode = kNoOffset;
    const bool has_index_byte = address.index || base == rsp.number;
    put_byte(u8(mode | (middle % 8) << 3 | (has_index_byte ? rsp.number : base)));
    if (has_index_byte) put_byte(u8(address.shift << 6 | (index % 8) << 3 | base));
    if (mode == kShortOffset) put_byte(u8(address.offset));
    if (mode == kLongOffset) put_dword(u32(address.offset));
}

void Assembler::encode_in_opcode(u8 opcode, u8 number) {
    if (number >= 8) put_byte(0x41);
    put_byte(opcode | number % 8);
}

void Assembler::mov(const Operand& to, const Operand& from) {
    const bool is_to_register = to.kind == Operand::Kind::kRegister;
    if (from.kind == Operand::Kind::kImmediate) {
        if (is_to_register && (to.bytes != 8 || from.immediate >= 0)) {
            encode_in_opcode(0xB8, to.address.base.number);
        } else {
            encode_extended({u8(to.bytes == 1 ? 0xC6 : 0xC7)}, 0, to);
        }
        for (u32 n = 0; n < std::min<u32>(to.bytes, 4); ++n) put_byte(u8(from.immediate >> 8 * n));
    } else if (is_to_register) {
        if (from.is_register() && from.address.base.number == to.address.base.number) return;
        encode({0x8B}, to.address.base, from);
    } else {
        encode({u8(from.bytes == 1 ? 0x88 : 0x89)}, from.address.base, to);
    }
}

void Assembler::movabs(Register to, u64 value) {
    put_byte(0x48 | to.number / 8);
    put_byte(0xB8 | to.number % 8);
    put_dword(u32(value));
    put_dword(u32(value >> 32));
}

void Assembler::arithmetic(u8 extension, const Operand& to, const Operand& from) {
    if (!to.is_register() && from.is_register()) {
        encode({u8(extension << 3 | 1)}, from.address.base, to);
    } else if (!from.is_immediate()) {
        encode({u8(extension << 3 | 3)}, to.address.base, from);
    } else if (fits_byte(from.immediate)) {
        encode_extended({u8(to.bytes == 1 ? 0x80 : 0x83)}, extension, to);
        put_byte(u8(from.immediate));
    } else {
        encode_extended({0x81}, extension, to);
        put_dword(u32(from.immediate));
    }
}

void Assembler::shift(u8 extension, Register value, const Operand& by) {
    if (by.kind == Operand::Kind::kRegister) {
        encode_extended({0xD3}, extension, value);
    } else if (by.immediate != 0) {
        encode_extended({0xC1}, extension, value);
        put_byte(u8(by.immediate));
    }
}

void Assembler::call(const u8* function) {
    constexpr i64 kReach = INT32_MAX - 16;
    const auto address = std::bit_cast<i64>(function);
    if (std::abs(address - std::bit_cast<i64>(here())) < kReach) return transfer({0xE8}, label_at(function));
    movabs(rax, u64(address));
    encode_fields({0xFF}, 2, rax, 4);
}

bool Assembler::transfer_back(u8 opcode, Label to) {
    const i64 distance = labels_[to.number] - (size() + 2);
    if (distance < INT8_MIN || distance >= 0) return false;
    put_byte(opcode);
    put_byte(u8(distance));
    return true;
}

void Assembler::transfer(Opcode opcode, Label to) {
    for (const u8 part : opcode) put_byte(part);
    put_dword(0);
    uses_.push_back({size(), to});
}

}  // namespace ttcpu::jit::x86
