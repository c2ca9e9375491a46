// Manual: BabyRISCV/InstructionSet.md, and the RISC-V unprivileged specification.
#include <bit>

#include "riscv/instruction.h"

namespace ttcpu::riscv {
namespace {

enum class Form : u8 { kNone, kR, kUnary, kI, kShift, kS, kB, kU, kJ, kWordRs1, kWordRs2, kWordOnly };

struct Encoding {
    u32 mask, match;
    Op op;
    Form form;
    bool extension = false;
};

constexpr u32 kByOpcode = 0x7F, kByFunct3 = 0x707F, kByFunct7 = 0xFE00'707F, kByFunct12 = 0xFFF0'707F;

// The first match wins.
constexpr Encoding kEncodings[] = {
    {kByFunct3, 0x0013, Op::kAdd, Form::kI},
    {kByFunct3, 0x2003, Op::kLw, Form::kI},
    {kByFunct3, 0x2023, Op::kSw, Form::kS},
    {kByOpcode, 0x37, Op::kAdd, Form::kU},
    {kByOpcode, 0x17, Op::kAuipc, Form::kU},
    {kByOpcode, 0x6F, Op::kJal, Form::kJ},
    {kByFunct3, 0x0067, Op::kJalr, Form::kI},
    {kByFunct3, 0x0063, Op::kBeq, Form::kB},
    {kByFunct3, 0x1063, Op::kBne, Form::kB},
    {kByFunct3, 0x4063, Op::kBlt, Form::kB},
    {kByFunct3, 0x5063, Op::kBge, Form::kB},
    {kByFunct3, 0x6063, Op::kBltu, Form::kB},
    {kByFunct3, 0x7063, Op::kBgeu, Form::kB},
    {kByFunct3, 0x0003, Op::kLb, Form::kI},
    {kByFunct3, 0x1003, Op::kLh, Form::kI},
    {kByFunct3, 0x4003, Op::kLbu, Form::kI},
    {kByFunct3, 0x5003, Op::kLhu, Form::kI},
    {kByFunct3, 0x0023, Op::kSb, Form::kS},
    {kByFunct3, 0x1023, Op::kSh, Form::kS},
    {kByFunct3, 0x2013, Op::kSlt, Form::kI},
    {kByFunct3, 0x3013, Op::kSltu, Form::kI},
    {kByFunct3, 0x4013, Op::kXor, Form::kI},
    {kByFunct3, 0x6013, Op::kOr, Form::kI},
    {kByFunct3, 0x7013, Op::kAnd, Form::kI},
    {kByFunct7, 0x0000'1013, Op::kSll, Form::kShift},
    {kByFunct7, 0x0000'5013, Op::kSrl, Form::kShift},
    {kByFunct7, 0x4000'5013, Op::kSra, Form::kShift},
    {kByFunct7, 0x0000'0033, Op::kAdd, Form::kR},
    {kByFunct7, 0x4000'0033, Op::kSub, Form::kR},
    {kByFunct7, 0x0000'1033, Op::kSll, Form::kR},
    {kByFunct7, 0x0000'2033, Op::kSlt, Form::kR},
    {kByFunct7, 0x0000'3033, Op::kSltu, Form::kR},
    {kByFunct7, 0x0000'4033, Op::kXor, Form::kR},
    {kByFunct7, 0x0000'5033, Op::kSrl, Form::kR},
    {kByFunct7, 0x4000'5033, Op::kSra, Form::kR},
    {kByFunct7, 0x0000'6033, Op::kOr, Form::kR},
    {kByFunct7, 0x0000'7033, Op::kAnd, Form::kR},
    {kByFunct7, 0x0200'0033, Op::kMul, Form::kR},
    {kByFunct7, 0x0200'1033, Op::kMulh, Form::kR},
    {kByFunct7, 0x0200'2033, Op::kMulhsu, Form::kR},
    {kByFunct7, 0x0200'3033, Op::kMulhu, Form::kR},
    {kByFunct7, 0x0200'4033, Op::kDiv, Form::kR},
    {kByFunct7, 0x0200'5033, Op::kDivu, Form::kR},
    {kByFunct7, 0x0200'6033, Op::kRem, Form::kR},
    {kByFunct7, 0x0200'7033, Op::kRemu, Form::kR},
    {kByFunct3, 0x000F, Op::kFence, Form::kNone},
    {0xFFEF'FFFF, 0x0073, Op::kPause, Form::kNone},  // ecall and ebreak
    {kByFunct7, 0x2000'2033, Op::kSh1add, Form::kR, true},
    {kByFunct7, 0x2000'4033, Op::kSh2add, Form::kR, true},
    {kByFunct7, 0x2000'6033, Op::kSh3add, Form::kR, true},
    {kByFunct7, 0x4000'7033, Op::kAndn, Form::kR, true},
    {kByFunct7, 0x4000'6033, Op::kOrn, Form::kR, true},
    {kByFunct7, 0x4000'4033, Op::kXnor, Form::kR, true},
    {kByFunct7, 0x0A00'4033, Op::kMin, Form::kR, true},
    {kByFunct7, 0x0A00'5033, Op::kMinu, Form::kR, true},
    {kByFunct7, 0x0A00'6033, Op::kMax, Form::kR, true},
    {kByFunct7, 0x0A00'7033, Op::kMaxu, Form::kR, true},
    {kByFunct7, 0x6000'1033, Op::kRol, Form::kR, true},
    {kByFunct7, 0x6000'5033, Op::kRor, Form::kR, true},
    {kByFunct7, 0x6000'5013, Op::kRor, Form::kShift, true},
    {kByFunct7, 0x0800'4033, Op::kPack, Form::kR, true},      // zext.h too
    {kByFunct7, 0x6800'5013, Op::kGrev, Form::kShift, true},  // rev8 and brev8 too
    {kByFunct12, 0x6000'1013, Op::kClz, Form::kUnary, true},
    {kByFunct12, 0x6010'1013, Op::kCtz, Form::kUnary, true},
    {kByFunct12, 0x6020'1013, Op::kCpop, Form::kUnary, true},
    {kByFunct12, 0x6040'1013, Op::kSextB, Form::kUnary, true},
    {kByFunct12, 0x6050'1013, Op::kSextH, Form::kUnary, true},
    {kByFunct12, 0x2870'5013, Op::kOrcB, Form::kUnary, true},
    {0x107F, 0x1073, Op::kCsr, Form::kWordRs1, true},
    {0x207F, 0x2073, Op::kCsr, Form::kWordRs1, true},
    {0x1800'707F, 0x0000'202F, Op::kAtomic, Form::kWordRs2, true},
    {0xF800'707F, 0x0800'202F, Op::kAtomic, Form::kWordRs2, true},  // amoswap.w
    {0x705F, 0x1007, Op::kFloat, Form::kWordOnly, true},            // flh and fsh
    {0x705F, 0x2007, Op::kFloat, Form::kWordOnly, true},            // flw and fsw
    {0x73, 0x43, Op::kFloat, Form::kWordOnly, true},                // the four multiply-adds
    {kByOpcode, 0x53, Op::kFloat, Form::kWordOnly, true},
    {kByOpcode, 0x57, Op::kVector, Form::kWordOnly, true},
    {0x5F, 0x07, Op::kVector, Form::kWordOnly, true},
};

Instruction make(Op op, u32 rd, u32 rs1, u32 rs2, i32 imm) {
    return {.op = op, .rd = rd == 0 ? kSink : u8(rd), .rs1 = u8(rs1), .rs2 = u8(rs2), .imm = imm};
}

Instruction with_operands(Op op, Form form, u32 word) {
    const u32 rd = field(word, 7, 5), rs1 = field(word, 15, 5), rs2 = field(word, 20, 5);
    const u32 sign = word >> 31;
    switch (form) {
        case Form::kNone: break;
        case Form::kR: return make(op, rd, rs1, rs2, 0);
        case Form::kUnary: return make(op, rd, rs1, 0, 0);
        case Form::kI: return make(op, rd, rs1, 0, i32(word) >> 20);
        case Form::kShift: return make(op, rd, rs1, 0, i32(rs2));
        case Form::kS: return make(op, 0, rs1, rs2, sign_extend((word >> 25) << 5 | rd, 12));
        case Form::kB:
            return make(op, 0, rs1, rs2,
                        sign_extend(sign << 12 | (rd & 1) << 11 | field(word, 25, 6) << 5 | (rd & 30), 13));
        case Form::kU: return make(op, rd, 0, 0, i32(word & 0xFFFF'F000));
        case Form::kJ:
            return make(op, rd, 0, 0,
                        sign_extend(sign << 20 | (word & 0xF'F000) | (rs2 & 1) << 11 | field(word, 21, 10) << 1, 21));
        case Form::kWordRs1: return make(op, rd, rs1, 0, i32(word));
        case Form::kWordRs2: return make(op, rd, rs1, rs2, i32(word));
        case Form::kWordOnly: return make(op, 0, 0, 0, i32(word));
    }
    return make(op, 0, 0, 0, 0);
}

}  // namespace

Instruction decode(u32 word, bool extensions) {
    // Tensix instructions take the place of the compressed ones, rotated so that their low bits are never 0b11.
    if (word != 0 && (word & 3) != 3) return make(Op::kTensix, 0, 0, 0, i32(std::rotr(word, 2)));
    for (const Encoding& encoding : kEncodings)
        if ((word & encoding.mask) == encoding.match && (extensions || !encoding.extension))
            return with_operands(encoding.op, encoding.form, word);
    return make(Op::kIllegal, 0, 0, 0, i32(word));
}

}  // namespace ttcpu::riscv
