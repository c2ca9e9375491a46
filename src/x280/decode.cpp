#include "x280/decode.h"

namespace ttcpu::x280 {
namespace {

enum Operands : u8 { kRegisters, kImmediate, kStore, kBranch, kUpper, kJump, kWord };

struct Encoding {
    u32 mask, match;
    Op op;
    Operands operands;
};

// Each mask takes in the fields below the one that it is named after.
constexpr u32 kOpcode = 0x7F, kFunct3 = 0x707F, kFunct6 = 0xFC00'707F, kFunct7 = 0xFE00'707F, kFunct12 = 0xFFF0'707F;

constexpr Encoding kEncodings[] = {
    {kOpcode, 0x0000'0037, Op::kAdd, kUpper},          {kOpcode, 0x0000'0017, Op::kAuipc, kUpper},
    {kOpcode, 0x0000'006F, Op::kJal, kJump},           {kFunct3, 0x0000'0067, Op::kJalr, kImmediate},
    {kFunct3, 0x0000'0063, Op::kBeq, kBranch},         {kFunct3, 0x0000'1063, Op::kBne, kBranch},
    {kFunct3, 0x0000'4063, Op::kBlt, kBranch},         {kFunct3, 0x0000'5063, Op::kBge, kBranch},
    {kFunct3, 0x0000'6063, Op::kBltu, kBranch},        {kFunct3, 0x0000'7063, Op::kBgeu, kBranch},
    {kFunct3, 0x0000'0003, Op::kLb, kImmediate},       {kFunct3, 0x0000'1003, Op::kLh, kImmediate},
    {kFunct3, 0x0000'2003, Op::kLw, kImmediate},       {kFunct3, 0x0000'3003, Op::kLd, kImmediate},
    {kFunct3, 0x0000'4003, Op::kLbu, kImmediate},      {kFunct3, 0x0000'5003, Op::kLhu, kImmediate},
    {kFunct3, 0x0000'6003, Op::kLwu, kImmediate},      {kFunct3, 0x0000'0023, Op::kSb, kStore},
    {kFunct3, 0x0000'1023, Op::kSh, kStore},           {kFunct3, 0x0000'2023, Op::kSw, kStore},
    {kFunct3, 0x0000'3023, Op::kSd, kStore},           {kFunct3, 0x0000'0013, Op::kAdd, kImmediate},
    {kFunct3, 0x0000'2013, Op::kSlt, kImmediate},      {kFunct3, 0x0000'3013, Op::kSltu, kImmediate},
    {kFunct3, 0x0000'4013, Op::kXor, kImmediate},      {kFunct3, 0x0000'6013, Op::kOr, kImmediate},
    {kFunct3, 0x0000'7013, Op::kAnd, kImmediate},      {kFunct3, 0x0000'001B, Op::kAddw, kImmediate},
    {kFunct6, 0x0000'1013, Op::kSll, kImmediate},      {kFunct6, 0x0000'5013, Op::kSrl, kImmediate},
    {kFunct6, 0x4000'5013, Op::kSra, kImmediate},      {kFunct6, 0x6000'5013, Op::kRor, kImmediate},
    {kFunct6, 0x0800'101B, Op::kSlliUw, kImmediate},   {kFunct7, 0x0000'101B, Op::kSllw, kImmediate},
    {kFunct7, 0x0000'501B, Op::kSrlw, kImmediate},     {kFunct7, 0x4000'501B, Op::kSraw, kImmediate},
    {kFunct7, 0x6000'501B, Op::kRorw, kImmediate},     {kFunct7, 0x0000'0033, Op::kAdd, kRegisters},
    {kFunct7, 0x0000'1033, Op::kSll, kRegisters},      {kFunct7, 0x0000'2033, Op::kSlt, kRegisters},
    {kFunct7, 0x0000'3033, Op::kSltu, kRegisters},     {kFunct7, 0x0000'4033, Op::kXor, kRegisters},
    {kFunct7, 0x0000'5033, Op::kSrl, kRegisters},      {kFunct7, 0x0000'6033, Op::kOr, kRegisters},
    {kFunct7, 0x0000'7033, Op::kAnd, kRegisters},      {kFunct7, 0x4000'0033, Op::kSub, kRegisters},
    {kFunct7, 0x4000'4033, Op::kXnor, kRegisters},     {kFunct7, 0x4000'5033, Op::kSra, kRegisters},
    {kFunct7, 0x4000'6033, Op::kOrn, kRegisters},      {kFunct7, 0x4000'7033, Op::kAndn, kRegisters},
    {kFunct7, 0x0000'003B, Op::kAddw, kRegisters},     {kFunct7, 0x4000'003B, Op::kSubw, kRegisters},
    {kFunct7, 0x0000'103B, Op::kSllw, kRegisters},     {kFunct7, 0x0000'503B, Op::kSrlw, kRegisters},
    {kFunct7, 0x4000'503B, Op::kSraw, kRegisters},     {kFunct7, 0x0200'003B, Op::kMulw, kRegisters},
    {kFunct7, 0x0200'403B, Op::kDivw, kRegisters},     {kFunct7, 0x0200'503B, Op::kDivuw, kRegisters},
    {kFunct7, 0x0200'603B, Op::kRemw, kRegisters},     {kFunct7, 0x0200'703B, Op::kRemuw, kRegisters},
    {kFunct7, 0x0800'003B, Op::kAddUw, kRegisters},    {kFunct7, 0x2000'203B, Op::kSh1addUw, kRegisters},
    {kFunct7, 0x2000'403B, Op::kSh2addUw, kRegisters}, {kFunct7, 0x2000'603B, Op::kSh3addUw, kRegisters},
    {kFunct7, 0x6000'103B, Op::kRolw, kRegisters},     {kFunct7, 0x6000'503B, Op::kRorw, kRegisters},
    {kFunct7, 0x0200'0033, Op::kMul, kRegisters},      {kFunct7, 0x0200'1033, Op::kMulh, kRegisters},
    {kFunct7, 0x0200'2033, Op::kMulhsu, kRegisters},   {kFunct7, 0x0200'3033, Op::kMulhu, kRegisters},
    {kFunct7, 0x0200'4033, Op::kDiv, kRegisters},      {kFunct7, 0x0200'5033, Op::kDivu, kRegisters},
    {kFunct7, 0x0200'6033, Op::kRem, kRegisters},      {kFunct7, 0x0200'7033, Op::kRemu, kRegisters},
    {kFunct7, 0x2000'2033, Op::kSh1add, kRegisters},   {kFunct7, 0x2000'4033, Op::kSh2add, kRegisters},
    {kFunct7, 0x2000'6033, Op::kSh3add, kRegisters},   {kFunct7, 0x0A00'4033, Op::kMin, kRegisters},
    {kFunct7, 0x0A00'5033, Op::kMinu, kRegisters},     {kFunct7, 0x0A00'6033, Op::kMax, kRegisters},
    {kFunct7, 0x0A00'7033, Op::kMaxu, kRegisters},     {kFunct7, 0x6000'1033, Op::kRol, kRegisters},
    {kFunct7, 0x6000'5033, Op::kRor, kRegisters},      {kFunct12, 0x6000'1013, Op::kClz, kImmediate},
    {kFunct12, 0x6010'1013, Op::kCtz, kImmediate},     {kFunct12, 0x6020'1013, Op::kCpop, kImmediate},
    {kFunct12, 0x6040'1013, Op::kSextB, kImmediate},   {kFunct12, 0x6050'1013, Op::kSextH, kImmediate},
    {kFunct12, 0x6000'101B, Op::kClzw, kImmediate},    {kFunct12, 0x6010'101B, Op::kCtzw, kImmediate},
    {kFunct12, 0x6020'101B, Op::kCpopw, kImmediate},   {kFunct12, 0x0800'403B, Op::kZextH, kImmediate},
    {kFunct12, 0x2870'5013, Op::kOrcB, kImmediate},    {kFunct12, 0x6B80'5013, Op::kRev8, kImmediate},
    {kFunct3, 0x0000'000F, Op::kFence, kWord},         {kFunct3, 0x0000'100F, Op::kFenceI, kWord},
    {0x607f, 0x0000'202F, Op::kAtomic, kWord},         {kOpcode, 0x0000'0073, Op::kSystem, kWord},
    {0x5f, 0x0000'0007, Op::kFloatTransfer, kWord},    {0x73, 0x0000'0043, Op::kFloat, kWord},
    {kOpcode, 0x0000'0053, Op::kFloat, kWord},         {kOpcode, 0x0000'0057, Op::kVector, kWord},
};

i32 immediate_of(Operands operands, u32 w) {
    switch (operands) {
        case kImmediate: return i32(w) >> 20;
        case kStore: return sign_extend(field(w, 25, 7) << 5 | field(w, 7, 5), 12);
        case kBranch:
            return sign_extend(
                field(w, 31, 1) << 12 | field(w, 7, 1) << 11 | field(w, 25, 6) << 5 | field(w, 8, 4) << 1, 13);
        case kUpper: return i32(w & ~0xFFFU);
        case kJump:
            return sign_extend(
                field(w, 31, 1) << 20 | field(w, 12, 8) << 12 | field(w, 20, 1) << 11 | field(w, 21, 10) << 1, 21);
        case kWord: return i32(w);
        default: return 0;
    }
}

}  // namespace

Instruction decode(u32 word) {
    const bool is_compressed = (word & 3) != 3;
    const u32 full = is_compressed ? expand(u16(word)) : word, rd = field(full, 7, 5);
    Instruction result{.op = Op::kIllegal, .immediate = i32(is_compressed ? u16(word) : word)};
    result.bytes = is_compressed ? 2 : 4;
    for (const auto& [mask, match, op, operands] : kEncodings) {
        if ((full & mask) != match) continue;
        result.op = op;
        result.rd = rd == 0 ? Instruction::kDiscard : u8(rd);
        result.rs1 = operands == kUpper ? 0 : u8(field(full, 15, 5));
        result.rs2 = operands == kUpper || operands == kImmediate ? 0 : field(full, 20, 5);
        result.immediate = immediate_of(operands, full);
        break;
    }
    return result;
}

}  // namespace ttcpu::x280
