// A decoded RISC-V instruction, and what the table of instructions says of it.
#pragma once

#include "riscv/instruction_set.h"

namespace ttcpu::riscv {

/// Results for x0 go to this register, which nothing reads.
constexpr u8 kSink = 32;

/// It reads x[rs1] and x[rs2], and writes x[rd]. Unused sources are x0, and an unused result is kSink.
/// An arithmetic instruction's second operand is x[rs2] + imm, one of which is zero.
struct Instruction {
    Op op = Op::kUndecoded;
    u8 rd = kSink, rs1 = 0;
    u8 rs2 : 6 = 0;
    u8 is_compressed : 1 = 0;
    u8 closes_poll : 1 = 0;  // a jump back over a loop that can only wait for memory to change
    i32 imm = 0;             // the whole word, for an illegal instruction and the forms that say so

    [[nodiscard]] constexpr u32 bytes() const { return is_compressed != 0 ? 2 : 4; }
};

Instruction decode(u32 word, Isa isa);

constexpr Category category_of(Op op) { return kTraits[u8(op)].category; }
constexpr Base base_of(Op op) { return kTraits[u8(op)].base; }

constexpr bool is_branch(Op op) { return category_of(op) == Category::kBranch; }
constexpr bool is_jump(Op op) {
    return category_of(op) == Category::kJump || category_of(op) == Category::kIndirectJump;
}
constexpr bool is_load(Op op) { return category_of(op) == Category::kLoad; }
constexpr bool is_store(Op op) { return category_of(op) == Category::kStore; }
constexpr bool is_atomic(Op op) { return category_of(op) == Category::kAtomic; }

/// Its result depends on its sources alone.
constexpr bool is_arithmetic(Op op) {
    return category_of(op) == Category::kSimple || category_of(op) == Category::kMultiply ||
           category_of(op) == Category::kDivide;
}

/// It reads and writes nothing but x registers and the pc.
constexpr bool touches_only_registers(Op op) {
    return category_of(op) >= Category::kSimple && category_of(op) <= Category::kHint;
}

/// It may write an x register that only its whole word names.
constexpr bool hides_its_result(Op op) {
    return category_of(op) == Category::kFloat || category_of(op) == Category::kVector || op == Op::kSystem;
}

/// Of a load, a store or a 32-bit atomic. Zero for all else.
constexpr u32 access_bytes(Op op) { return kTraits[u8(op)].access_bytes; }

/// Where such an access goes, given x[rs1].
constexpr u32 access_address(const Instruction& instruction, u32 base) {
    return is_atomic(instruction.op) ? base : base + u32(instruction.imm);
}

}  // namespace ttcpu::riscv
