// Instructions as the interpreter holds them.
#pragma once

#include "base/types.h"

namespace ttcpu::x280 {

// clang-format off
enum class Op : u8 {
    kUndecoded, kIllegal, kAuipc, kJal, kJalr, kBeq, kBne, kBlt, kBge, kBltu, kBgeu,
    kLb, kLh, kLw, kLd, kLbu, kLhu, kLwu, kSb, kSh, kSw, kSd,
    // The second operand of these is rs2 plus the immediate, of which one is zero.
    kAdd, kSub, kSll, kSlt, kSltu, kXor, kSrl, kSra, kOr, kAnd, kAddw, kSubw, kSllw, kSrlw, kSraw,
    kMul, kMulh, kMulhsu, kMulhu, kDiv, kDivu, kRem, kRemu, kMulw, kDivw, kDivuw, kRemw, kRemuw,
    kAddUw, kSh1add, kSh2add, kSh3add, kSh1addUw, kSh2addUw, kSh3addUw, kSlliUw,
    kAndn, kOrn, kXnor, kClz, kClzw, kCtz, kCtzw, kCpop, kCpopw, kMax, kMaxu, kMin, kMinu,
    kSextB, kSextH, kZextH, kRol, kRolw, kRor, kRorw, kOrcB, kRev8, kFence,
    // These keep their whole word as the immediate.
    kFenceI, kAtomic, kSystem, kFloatTransfer, kFloat, kVector,
};
// clang-format on

struct Instruction {
    static constexpr u8 kDiscard = 32;  // rd in place of x0

    Op op;
    u8 rd, rs1;
    u8 rs2 : 5;
    u8 bytes : 3;
    i32 immediate;
};

/// A compressed instruction is in the low half of `word`.
Instruction decode(u32 word);

/// The full instruction that a compressed one stands for, or 0, which is illegal.
u32 expand(u32 half);

}  // namespace ttcpu::x280
