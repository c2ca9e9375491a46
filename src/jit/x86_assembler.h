// Just enough of x86-64 for the compilers, in Intel's order of operands.
#pragma once

#include <initializer_list>
#include <optional>
#include <vector>

#include "base/types.h"

namespace ttcpu::jit::x86 {

struct Register {
    u8 number, bytes;
};

constexpr Register al{0, 1}, cl{1, 1};
constexpr Register eax{0, 4}, ecx{1, 4}, edx{2, 4}, esi{6, 4}, edi{7, 4}, r8d{8, 4}, r9d{9, 4}, r10d{10, 4},
    r11d{11, 4}, r13d{13, 4}, r14d{14, 4}, r15d{15, 4};
constexpr Register rax{0, 8}, rcx{1, 8}, rdx{2, 8}, rbx{3, 8}, rsp{4, 8}, rbp{5, 8}, rsi{6, 8}, rdi{7, 8}, r12{12, 8},
    r13{13, 8}, r14{14, 8}, r15{15, 8};

/// base + offset + (index << shift).
struct Address {
    Register base;
    i32 offset = 0;
    std::optional<Register> index;
    u8 shift = 0;
};

struct Operand {
    enum class Kind : u8 { kRegister, kMemory, kImmediate };

    // NOLINTBEGIN(google-explicit-constructor): registers and numbers are operands
    Operand(Register reg) : kind(Kind::kRegister), bytes(reg.bytes), address{reg} {}
    Operand(i32 value) : kind(Kind::kImmediate), immediate(value) {}
    // NOLINTEND(google-explicit-constructor)
    Operand(u32 size, Address at) : kind(Kind::kMemory), bytes(u8(size)), address(at) {}

    [[nodiscard]] bool is_register() const { return kind == Kind::kRegister; }
    [[nodiscard]] bool is_immediate() const { return kind == Kind::kImmediate; }

    /// Its low bytes.
    [[nodiscard]] Operand narrowed(u8 size) const {
        if (is_immediate()) return *this;
        return is_register() ? Operand(Register{address.base.number, size}) : Operand(size, address);
    }

    Kind kind;
    u8 bytes = 0;
    Address address{};  // a register is its base
    i32 immediate = 0;
};

inline Operand byte_at(Address address) { return {1, address}; }
inline Operand dword_at(Address address) { return {4, address}; }
inline Operand qword_at(Address address) { return {8, address}; }

enum Condition : u8 {
    kBelow = 2,
    kNotBelow,
    kEqual,
    kNotEqual,
    kNotAbove,
    kAbove,
    kLess = 12,
    kNotLess,
    kNotGreater,
    kGreater
};

constexpr Condition opposite(Condition condition) { return Condition(condition ^ 1); }

struct Label {
    u32 number;
};

/// Bytes and halves can be moved and extended, and a byte in memory compared. All else takes 32 or 64 bits.
class Assembler {
public:
    /// The code will run at `origin`.
    explicit Assembler(const u8* origin) : origin_(origin) {}

    [[nodiscard]] u32 size() const { return u32(bytes_.size()); }
    [[nodiscard]] const u8* here() const { return origin_ + size(); }

    /// Resolves the labels.
    const std::vector<u8>& finish();

    Label new_label();
    Label label_at(const u8* address);
    void bind(Label label) { labels_[label.number] = size(); }

    /// A move of a register to itself is left out. A number's sign is extended.
    void mov(const Operand& to, const Operand& from);
    void movabs(Register to, u64 value);
    void movzx(Register to, const Operand& from) { encode({0x0F, u8(from.bytes == 1 ? 0xB6 : 0xB7)}, to, from); }
    void movsx(Register to, const Operand& from) { encode({0x0F, u8(from.bytes == 1 ? 0xBE : 0xBF)}, to, from); }
    void movsxd(Register to, const Operand& from) { encode({0x63}, to, from); }
    void lea(Register to, Address address) { encode({0x8D}, to, dword_at(address)); }
    void cmovcc(Condition condition, Register to, const Operand& from) {
        encode({0x0F, u8(0x40 | u8(condition))}, to, from);
    }
    void setcc(Condition condition, Register to) { encode_extended({0x0F, u8(0x90 | u8(condition))}, 0, to); }
    void push(Register reg) { encode_in_opcode(0x50, reg.number); }
    void pop(Register reg) { encode_in_opcode(0x58, reg.number); }

    void add(const Operand& to, const Operand& from) { arithmetic(0, to, from); }
    void sub(const Operand& to, const Operand& from) { arithmetic(5, to, from); }
    void cmp(const Operand& first, const Operand& second) { arithmetic(7, first, second); }
    void test(Register first, Register second) { encode({0x85}, second, first); }
    void imul(Register to, const Operand& by) { encode({0x0F, 0xAF}, to, by); }
    // Of the accumulator, into it and rdx.
    void mul(const Operand& by) { encode_extended({0xF7}, 4, by); }
    void imul(const Operand& by) { encode_extended({0xF7}, 5, by); }
    void div(const Operand& by) { encode_extended({0xF7}, 6, by); }

    void or_(const Operand& to, const Operand& from) { arithmetic(1, to, from); }
    void and_(const Operand& to, const Operand& from) { arithmetic(4, to, from); }
    void xor_(const Operand& to, const Operand& from) { arithmetic(6, to, from); }
    void not_(const Operand& value) { encode_extended({0xF7}, 2, value); }

    // By a number, or by cl. A shift by 0 is left out.
    void rol(Register value, const Operand& by) { shift(0, value, by); }
    void ror(Register value, const Operand& by) { shift(1, value, by); }
    void shl(Register value, const Operand& by) { shift(4, value, by); }
    void shr(Register value, const Operand& by) { shift(5, value, by); }
    void sar(Register value, const Operand& by) { shift(7, value, by); }

    void jmp(Label to) {
        if (!transfer_back(0xEB, to)) transfer({0xE9}, to);
    }
    void jmp(const Operand& pointer) { encode_fields({0xFF}, 4, pointer, 4); }
    void jcc(Condition condition, Label to) {
        if (!transfer_back(0x70 | u8(condition), to)) transfer({0x0F, u8(0x80 | u8(condition))}, to);
    }
    void call(const u8* function);  // may use rax
    void ret() { put_byte(0xC3); }

private:
    using Opcode = std::initializer_list<u8>;

    struct Use {
        u32 end;
        Label label;
    };

    void put_byte(u8 value) { bytes_.push_back(value); }
    void put_dword(u32 value);

    /// An instruction with a ModRM byte, whose middle field is a register or an extension of the opcode.
    void encode_fields(Opcode opcode, u8 middle, const Operand& operand, u32 operand_bytes);
    void encode(Opcode opcode, Register reg, const Operand& other) {
        encode_fields(opcode, reg.number, other, reg.bytes);
    }
    void encode_extended(Opcode opcode, u8 extension, const Operand& only) {
        encode_fields(opcode, extension, only, only.bytes);
    }
    void encode_in_opcode(u8 opcode, u8 number);
    void arithmetic(u8 extension, const Operand& to, const Operand& from);
    void shift(u8 extension, Register value, const Operand& by);
    void transfer(Opcode opcode, Label to);
    /// The short form, if the label is bound and near.
    bool transfer_back(u8 opcode, Label to);

    const u8* origin_;
    std::vector<u8> bytes_;
    std::vector<i64> labels_;
    std::vector<Use> uses_;
};

}  // namespace ttcpu::jit::x86
