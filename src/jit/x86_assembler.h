// Just enough of x86-64's encoding for the native compiler.
#pragma once

#include <initializer_list>
#include <optional>
#include <vector>

#include "base/types.h"

namespace ttcpu::jit::x86 {

enum Reg : u8 { rax, rcx, rdx, rbx, rsp, rbp, rsi, rdi, r8, r9, r10, r11, r12, r13, r14, r15 };
enum class Condition : u8 {
    kBelow = 2,
    kNotBelow,
    kEqual,
    kNotEqual,
    kAbove = 7,
    kSign,
    kLess = 12,
    kNotLess,
    kNotGreater,
    kGreater
};
enum class Alu : u8 { kAdd = 0, kOr = 1, kAnd = 4, kSub = 5, kXor = 6, kCmp = 7 };
enum class Shift : u8 { kRol = 0, kRor = 1, kShl = 4, kShr = 5, kSar = 7 };
enum class Width : u8 { k32, k64 };

constexpr Condition opposite(Condition condition) { return Condition(u8(condition) ^ 1); }

/// A register, or the memory at base + (index << scale) + offset.
struct Operand {
    Reg base;
    bool in_memory = false;
    i32 offset = 0;
    std::optional<Reg> index;
    u8 scale = 0;

    Operand(Reg reg) : base(reg) {}  // NOLINT(google-explicit-constructor): a register is an operand
    Operand(Reg at, i32 plus, std::optional<Reg> scaled = {}, u8 shift = 0)
        : base(at), in_memory(true), offset(plus), index(scaled), scale(shift) {}
};

struct Label {
    u32 number;
};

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

    /// Any instruction with a ModRM byte; `reg` is a register or an extension of the opcode.
    void encode(std::initializer_list<u8> opcode, u8 reg, const Operand& operand, Width width = Width::k32);
    void byte(u8 value) { bytes_.push_back(value); }
    void word(u32 value);

    void load(Reg to, const Operand& from, Width width = Width::k32) { encode({0x8B}, to, from, width); }
    void store(const Operand& to, Reg from, Width width = Width::k32) { encode({0x89}, from, to, width); }
    void lea(Reg to, const Operand& address) { encode({0x8D}, to, address); }
    void set(const Operand& to, u32 value);
    void set_pointer(Reg to, u64 value);
    void alu(Alu op, Reg to, const Operand& from, Width width = Width::k32);
    void alu_constant(Alu op, const Operand& to, i32 value, Width width = Width::k32);
    void shift(Shift op, Reg reg, u8 by, Width width = Width::k32);
    void shift_by_cl(Shift op, Reg reg) { encode({0xD3}, u8(op), reg); }
    void invert(Reg reg) { encode({0xF7}, 2, reg); }
    void test(Reg reg, Width width = Width::k32) { encode({0x85}, reg, reg, width); }
    void push(Reg reg) { stack(0x50, reg); }
    void pop(Reg reg) { stack(0x58, reg); }
    void jump(Label to) { transfer({0xE9}, to); }
    void jump_if(Condition condition, Label to) { transfer({0x0F, u8(0x80 | u8(condition))}, to); }
    void jump_through(const Operand& pointer) { encode({0xFF}, 4, pointer); }
    void call(const u8* function);  // may use rax
    void ret() { byte(0xC3); }

private:
    struct Use {
        u32 end;
        Label label;
    };

    void stack(u8 opcode, Reg reg);
    void transfer(std::initializer_list<u8> opcode, Label to);

    const u8* origin_;
    std::vector<u8> bytes_;
    std::vector<i64> labels_;
    std::vector<Use> uses_;
};

}  // namespace ttcpu::jit::x86
