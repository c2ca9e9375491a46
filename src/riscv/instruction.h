// A decoded instruction of the baby RISC-V cores.
#pragma once

#include "base/types.h"

namespace ttcpu::riscv {

// Kept in groups, which the predicates below rely on.
enum class Op : u8 {
    kIllegal,
    kVector,
    kLeaveRegion,
    kPause,
    kJal,
    kJalr,
    kBeq,
    kBne,
    kBlt,
    kBge,
    kBltu,
    kBgeu,
    kLb,
    kLbu,
    kLh,
    kLhu,
    kLw,
    kSb,
    kSh,
    kSw,
    kAuipc,
    kFence,
    kAdd,
    kSub,
    kAnd,
    kOr,
    kXor,
    kSll,
    kSrl,
    kSra,
    kSlt,
    kSltu,
    kMul,
    kMulh,
    kMulhsu,
    kMulhu,
    kDiv,
    kDivu,
    kRem,
    kRemu,
    kSh1add,
    kSh2add,
    kSh3add,
    kAndn,
    kOrn,
    kXnor,
    kMin,
    kMinu,
    kMax,
    kMaxu,
    kRol,
    kRor,
    kClz,
    kCtz,
    kCpop,
    kSextB,
    kSextH,
    kOrcB,
    kGrev,
    kPack,
    kCsr,
    kAtomic,
    kFloat,
    kTensix,
};

constexpr bool is_branch(Op op) { return op >= Op::kBeq && op <= Op::kBgeu; }
constexpr bool is_load(Op op) { return op >= Op::kLb && op <= Op::kLw; }
constexpr bool is_store(Op op) { return op >= Op::kSb && op <= Op::kSw; }
constexpr bool is_arithmetic(Op op) { return op >= Op::kAdd && op <= Op::kPack; }

constexpr u32 access_bytes(Op op) {
    if (op == Op::kLw || op == Op::kSw) return 4;
    return op == Op::kLh || op == Op::kLhu || op == Op::kSh ? 2 : 1;
}

/// Results for x0 go to this register, which nothing reads.
constexpr u8 kSink = 32;

/// Unused sources are x0. An arithmetic instruction's second operand is x[rs2] + imm, one of which is zero.
/// CSR, atomic and float instructions keep their whole word in `imm`.
struct Instruction {
    Op op = Op::kIllegal;
    u8 rd = kSink, rs1 = 0;
    u8 rs2 : 7 = 0;
    u8 closes_poll : 1 = 0;  // a jump back over a loop that can only wait for memory to change
    i32 imm = 0;
};

/// `extensions` turns on what Blackhole has beyond RV32IM.
Instruction decode(u32 word, bool extensions);

}  // namespace ttcpu::riscv
