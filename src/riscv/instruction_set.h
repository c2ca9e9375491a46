// The integer instructions of every RISC-V core on the card, a row each. semantics.h has their bodies.
// Manual: BabyRISCV/InstructionSet.md, and the RISC-V unprivileged specification.
#pragma once

#include <algorithm>
#include <array>
#include <string_view>

#include "base/types.h"

namespace ttcpu::riscv {

/// Each is a bit, so that a row can name several.
enum Isa : u8 {
    kRv32im = 1,    // the small cores without extensions
    kExtended = 2,  // those with Zba, Zbb, Zaamo, Zicsr and parts of F and Zfh
    kRv64 = 4,      // RV64GCV with Zba and Zbb
};
constexpr u8 kBaby = kRv32im | kExtended, kZb = kExtended | kRv64, kAll = kBaby | kRv64;

/// Names a body. An instruction and its twin with an immediate share one.
// clang-format off
enum class Op : u8 {
    kUndecoded, kIllegal, kVector, kLeaveRegion, kPause,
    kJal, kJalr, kBeq, kBne, kBlt, kBge, kBltu, kBgeu,
    kLb, kLbu, kLh, kLhu, kLw, kLwu, kLd, kSb, kSh, kSd, kSw, kAuipc, kFence, kHint,
    kAdd, kSub, kAnd, kOr, kXor, kSll, kSrl, kSra, kSlt, kSltu, kAddw, kSubw, kSllw, kSrlw, kSraw,
    kMul, kMulh, kMulhsu, kMulhu, kDiv, kDivu, kRem, kRemu, kMulw, kDivw, kDivuw, kRemw, kRemuw,
    kSh1add, kSh2add, kSh3add, kSh1addUw, kSh2addUw, kSh3addUw, kAddUw, kSlliUw,
    kAndn, kOrn, kXnor, kMin, kMinu, kMax, kMaxu, kRol, kRor, kRolw, kRorw,
    kClz, kCtz, kCpop, kClzw, kCtzw, kCpopw, kSextB, kSextH, kZextH, kOrcB, kRev8, kGrev, kPack,
    kCsr, kSystem, kFenceI, kAtomic, kFloatTransfer, kFloat, kTensix,
};
// clang-format on

/// Which registers an instruction reads and writes, and where its immediate is. The letters are the specification's.
/// The last three keep their whole word: with rd and rs1, with rs2 too, and with no register.
enum class Form : u8 { kNone, kR, kUnary, kI, kShift, kS, kB, kU, kJ, kWordRs1, kWordRs2, kWordOnly };

/// The class of an instruction. Tools ask for this, and not for an `Op`.
enum class Category : u8 {
    kNone,    // no instruction
    kSimple,  // arithmetic other than the next two
    kMultiply,
    kDivide,
    kAddToPc,
    kBranch,
    kJump,
    kIndirectJump,
    kFence,
    kHint,  // does nothing, and is kept for custom use
    // The rest reach beyond the x registers and the pc.
    kLoad,
    kStore,
    kAtomic,
    kCsr,
    kSystem,
    kFloat,
    kVector,
    kTensix,
};

/// Which source may be an address that the instruction only moves.
enum class Base : u8 { kNeither, kFirst, kSecond, kEither };

struct Row {
    std::string_view name;
    u8 isas;
    u32 mask, match;
    Form form;
    Op op;
    Category category;
    Base base = Base::kNeither;
};

// Each mask takes in the fields below the one that it is named after.
constexpr u32 kByOpcode = 0x7F, kByFunct3 = 0x707F, kByFunct6 = 0xFC00'707F, kByFunct7 = 0xFE00'707F,
              kByFunct12 = 0xFFF0'707F;

/// The first row that matches wins.
// clang-format off
inline constexpr Row kRows[] = {
    // I
    {"addi", kAll, kByFunct3, 0x0013, Form::kI, Op::kAdd, Category::kSimple, Base::kEither},
    {"lui", kAll, kByOpcode, 0x0037, Form::kU, Op::kAdd, Category::kSimple, Base::kEither},
    {"auipc",        kAll,      kByOpcode,   0x0017,      Form::kU,        Op::kAuipc,    Category::kAddToPc},
    {"lb",           kAll,      kByFunct3,   0x0003,      Form::kI,        Op::kLb,       Category::kLoad},
    {"lh",           kAll,      kByFunct3,   0x1003,      Form::kI,        Op::kLh,       Category::kLoad},
    {"lw",           kAll,      kByFunct3,   0x2003,      Form::kI,        Op::kLw,       Category::kLoad},
    {"ld",           kRv64,     kByFunct3,   0x3003,      Form::kI,        Op::kLd,       Category::kLoad},
    {"lbu",          kAll,      kByFunct3,   0x4003,      Form::kI,        Op::kLbu,      Category::kLoad},
    {"lhu",          kAll,      kByFunct3,   0x5003,      Form::kI,        Op::kLhu,      Category::kLoad},
    {"lwu",          kRv64,     kByFunct3,   0x6003,      Form::kI,        Op::kLwu,      Category::kLoad},
    {"sb",           kAll,      kByFunct3,   0x0023,      Form::kS,        Op::kSb,       Category::kStore},
    {"sh",           kAll,      kByFunct3,   0x1023,      Form::kS,        Op::kSh,       Category::kStore},
    {"sw",           kAll,      kByFunct3,   0x2023,      Form::kS,        Op::kSw,       Category::kStore},
    {"sd",           kRv64,     kByFunct3,   0x3023,      Form::kS,        Op::kSd,       Category::kStore},
    {"jal",          kAll,      kByOpcode,   0x006F,      Form::kJ,        Op::kJal,      Category::kJump},
    {"jalr",         kAll,      kByFunct3,   0x0067,      Form::kI,        Op::kJalr,     Category::kIndirectJump},
    {"beq",          kAll,      kByFunct3,   0x0063,      Form::kB,        Op::kBeq,      Category::kBranch},
    {"bne",          kAll,      kByFunct3,   0x1063,      Form::kB,        Op::kBne,      Category::kBranch},
    {"blt",          kAll,      kByFunct3,   0x4063,      Form::kB,        Op::kBlt,      Category::kBranch},
    {"bge",          kAll,      kByFunct3,   0x5063,      Form::kB,        Op::kBge,      Category::kBranch},
    {"bltu",         kAll,      kByFunct3,   0x6063,      Form::kB,        Op::kBltu,     Category::kBranch},
    {"bgeu",         kAll,      kByFunct3,   0x7063,      Form::kB,        Op::kBgeu,     Category::kBranch},
    {"slti x0",      kAll,      0x7FFF,      0x2013,      Form::kI,        Op::kHint,     Category::kHint},
    {"slti",         kAll,      kByFunct3,   0x2013,      Form::kI,        Op::kSlt,      Category::kSimple},
    {"sltiu",        kAll,      kByFunct3,   0x3013,      Form::kI,        Op::kSltu,     Category::kSimple},
    {"xori",         kAll,      kByFunct3,   0x4013,      Form::kI,        Op::kXor,      Category::kSimple},
    {"ori", kAll, kByFunct3, 0x6013, Form::kI, Op::kOr, Category::kSimple, Base::kEither},
    {"andi",         kAll,      kByFunct3,   0x7013,      Form::kI,        Op::kAnd,      Category::kSimple},
    {"slli",         kBaby,     kByFunct7,   0x1013,      Form::kShift,    Op::kSll,      Category::kSimple},
    {"slli",         kRv64,     kByFunct6,   0x1013,      Form::kShift,    Op::kSll,      Category::kSimple},
    {"srli",         kBaby,     kByFunct7,   0x5013,      Form::kShift,    Op::kSrl,      Category::kSimple},
    {"srli",         kRv64,     kByFunct6,   0x5013,      Form::kShift,    Op::kSrl,      Category::kSimple},
    {"srai",         kBaby,     kByFunct7,   0x4000'5013, Form::kShift,    Op::kSra,      Category::kSimple},
    {"srai",         kRv64,     kByFunct6,   0x4000'5013, Form::kShift,    Op::kSra,      Category::kSimple},
    {"add", kAll, kByFunct7, 0x0033, Form::kR, Op::kAdd, Category::kSimple, Base::kEither},
    {"sub", kAll, kByFunct7, 0x4000'0033, Form::kR, Op::kSub, Category::kSimple, Base::kFirst},
    {"sll",          kAll,      kByFunct7,   0x1033,      Form::kR,        Op::kSll,      Category::kSimple},
    {"slt",          kAll,      kByFunct7,   0x2033,      Form::kR,        Op::kSlt,      Category::kSimple},
    {"sltu",         kAll,      kByFunct7,   0x3033,      Form::kR,        Op::kSltu,     Category::kSimple},
    {"xor",          kAll,      kByFunct7,   0x4033,      Form::kR,        Op::kXor,      Category::kSimple},
    {"srl",          kAll,      kByFunct7,   0x5033,      Form::kR,        Op::kSrl,      Category::kSimple},
    {"sra",          kAll,      kByFunct7,   0x4000'5033, Form::kR,        Op::kSra,      Category::kSimple},
    {"or", kAll, kByFunct7, 0x6033, Form::kR, Op::kOr, Category::kSimple, Base::kEither},
    {"and",          kAll,      kByFunct7,   0x7033,      Form::kR,        Op::kAnd,      Category::kSimple},
    {"addiw",        kRv64,     kByFunct3,   0x001B,      Form::kI,        Op::kAddw,     Category::kSimple},
    {"slliw",        kRv64,     kByFunct7,   0x101B,      Form::kShift,    Op::kSllw,     Category::kSimple},
    {"srliw",        kRv64,     kByFunct7,   0x501B,      Form::kShift,    Op::kSrlw,     Category::kSimple},
    {"sraiw",        kRv64,     kByFunct7,   0x4000'501B, Form::kShift,    Op::kSraw,     Category::kSimple},
    {"addw",         kRv64,     kByFunct7,   0x003B,      Form::kR,        Op::kAddw,     Category::kSimple},
    {"subw",         kRv64,     kByFunct7,   0x4000'003B, Form::kR,        Op::kSubw,     Category::kSimple},
    {"sllw",         kRv64,     kByFunct7,   0x103B,      Form::kR,        Op::kSllw,     Category::kSimple},
    {"srlw",         kRv64,     kByFunct7,   0x503B,      Form::kR,        Op::kSrlw,     Category::kSimple},
    {"sraw",         kRv64,     kByFunct7,   0x4000'503B, Form::kR,        Op::kSraw,     Category::kSimple},
    {"fence",        kAll,      kByFunct3,   0x000F,      Form::kNone,     Op::kFence,    Category::kFence},
    // M
    {"mul",          kAll,      kByFunct7,   0x0200'0033, Form::kR,        Op::kMul,      Category::kMultiply},
    {"mulh",         kAll,      kByFunct7,   0x0200'1033, Form::kR,        Op::kMulh,     Category::kMultiply},
    {"mulhsu",       kAll,      kByFunct7,   0x0200'2033, Form::kR,        Op::kMulhsu,   Category::kMultiply},
    {"mulhu",        kAll,      kByFunct7,   0x0200'3033, Form::kR,        Op::kMulhu,    Category::kMultiply},
    {"div",          kAll,      kByFunct7,   0x0200'4033, Form::kR,        Op::kDiv,      Category::kDivide},
    {"divu",         kAll,      kByFunct7,   0x0200'5033, Form::kR,        Op::kDivu,     Category::kDivide},
    {"rem",          kAll,      kByFunct7,   0x0200'6033, Form::kR,        Op::kRem,      Category::kDivide},
    {"remu",         kAll,      kByFunct7,   0x0200'7033, Form::kR,        Op::kRemu,     Category::kDivide},
    {"mulw",         kRv64,     kByFunct7,   0x0200'003B, Form::kR,        Op::kMulw,     Category::kMultiply},
    {"divw",         kRv64,     kByFunct7,   0x0200'403B, Form::kR,        Op::kDivw,     Category::kDivide},
    {"divuw",        kRv64,     kByFunct7,   0x0200'503B, Form::kR,        Op::kDivuw,    Category::kDivide},
    {"remw",         kRv64,     kByFunct7,   0x0200'603B, Form::kR,        Op::kRemw,     Category::kDivide},
    {"remuw",        kRv64,     kByFunct7,   0x0200'703B, Form::kR,        Op::kRemuw,    Category::kDivide},
    // Zba
    {"sh1add", kZb, kByFunct7, 0x2000'2033, Form::kR, Op::kSh1add, Category::kSimple, Base::kSecond},
    {"sh2add", kZb, kByFunct7, 0x2000'4033, Form::kR, Op::kSh2add, Category::kSimple, Base::kSecond},
    {"sh3add", kZb, kByFunct7, 0x2000'6033, Form::kR, Op::kSh3add, Category::kSimple, Base::kSecond},
    {"sh1add.uw", kRv64, kByFunct7, 0x2000'203B, Form::kR, Op::kSh1addUw, Category::kSimple, Base::kSecond},
    {"sh2add.uw", kRv64, kByFunct7, 0x2000'403B, Form::kR, Op::kSh2addUw, Category::kSimple, Base::kSecond},
    {"sh3add.uw", kRv64, kByFunct7, 0x2000'603B, Form::kR, Op::kSh3addUw, Category::kSimple, Base::kSecond},
    {"add.uw", kRv64, kByFunct7, 0x0800'003B, Form::kR, Op::kAddUw, Category::kSimple, Base::kSecond},
    {"slli.uw",      kRv64,     kByFunct6,   0x0800'101B, Form::kShift,    Op::kSlliUw,   Category::kSimple},
    // Zbb. On the small cores zext.h is a case of pack, and rev8 and brev8 are cases of grevi.
    {"andn",         kZb,       kByFunct7,   0x4000'7033, Form::kR,        Op::kAndn,     Category::kSimple},
    {"orn",          kZb,       kByFunct7,   0x4000'6033, Form::kR,        Op::kOrn,      Category::kSimple},
    {"xnor",         kZb,       kByFunct7,   0x4000'4033, Form::kR,        Op::kXnor,     Category::kSimple},
    {"min",          kZb,       kByFunct7,   0x0A00'4033, Form::kR,        Op::kMin,      Category::kSimple},
    {"minu",         kZb,       kByFunct7,   0x0A00'5033, Form::kR,        Op::kMinu,     Category::kSimple},
    {"max",          kZb,       kByFunct7,   0x0A00'6033, Form::kR,        Op::kMax,      Category::kSimple},
    {"maxu",         kZb,       kByFunct7,   0x0A00'7033, Form::kR,        Op::kMaxu,     Category::kSimple},
    {"rol",          kZb,       kByFunct7,   0x6000'1033, Form::kR,        Op::kRol,      Category::kSimple},
    {"ror",          kZb,       kByFunct7,   0x6000'5033, Form::kR,        Op::kRor,      Category::kSimple},
    {"rori",         kExtended, kByFunct7,   0x6000'5013, Form::kShift,    Op::kRor,      Category::kSimple},
    {"rori",         kRv64,     kByFunct6,   0x6000'5013, Form::kShift,    Op::kRor,      Category::kSimple},
    {"clz",          kZb,       kByFunct12,  0x6000'1013, Form::kUnary,    Op::kClz,      Category::kSimple},
    {"ctz",          kZb,       kByFunct12,  0x6010'1013, Form::kUnary,    Op::kCtz,      Category::kSimple},
    {"cpop",         kZb,       kByFunct12,  0x6020'1013, Form::kUnary,    Op::kCpop,     Category::kSimple},
    {"sext.b",       kZb,       kByFunct12,  0x6040'1013, Form::kUnary,    Op::kSextB,    Category::kSimple},
    {"sext.h",       kZb,       kByFunct12,  0x6050'1013, Form::kUnary,    Op::kSextH,    Category::kSimple},
    {"orc.b",        kZb,       kByFunct12,  0x2870'5013, Form::kUnary,    Op::kOrcB,     Category::kSimple},
    {"pack",         kExtended, kByFunct7,   0x0800'4033, Form::kR,        Op::kPack,     Category::kSimple},
    {"grevi",        kExtended, kByFunct7,   0x6800'5013, Form::kShift,    Op::kGrev,     Category::kSimple},
    {"zext.h",       kRv64,     kByFunct12,  0x0800'403B, Form::kUnary,    Op::kZextH,    Category::kSimple},
    {"rev8",         kRv64,     kByFunct12,  0x6B80'5013, Form::kUnary,    Op::kRev8,     Category::kSimple},
    {"rolw",         kRv64,     kByFunct7,   0x6000'103B, Form::kR,        Op::kRolw,     Category::kSimple},
    {"rorw",         kRv64,     kByFunct7,   0x6000'503B, Form::kR,        Op::kRorw,     Category::kSimple},
    {"roriw",        kRv64,     kByFunct7,   0x6000'501B, Form::kShift,    Op::kRorw,     Category::kSimple},
    {"clzw",         kRv64,     kByFunct12,  0x6000'101B, Form::kUnary,    Op::kClzw,     Category::kSimple},
    {"ctzw",         kRv64,     kByFunct12,  0x6010'101B, Form::kUnary,    Op::kCtzw,     Category::kSimple},
    {"cpopw",        kRv64,     kByFunct12,  0x6020'101B, Form::kUnary,    Op::kCpopw,    Category::kSimple},
    // The rest are groups, which each kind of core tells apart and carries out in its own way.
    {"ecall, ebreak", kBaby,     0xFFEF'FFFF, 0x0073,      Form::kNone,     Op::kPause,    Category::kSystem},
    {"csrrw, csrrc", kExtended, 0x107F,      0x1073,      Form::kWordRs1,  Op::kCsr,      Category::kCsr},
    {"csrrs",        kExtended, 0x207F,      0x2073,      Form::kWordRs1,  Op::kCsr,      Category::kCsr},
    {"system",       kRv64,     kByOpcode,   0x0073,      Form::kWordOnly, Op::kSystem,   Category::kSystem},
    {"fence.i",      kRv64,     kByFunct3,   0x100F,      Form::kNone,     Op::kFenceI,   Category::kSystem},
    {"amo*.w",       kExtended, 0x1800'707F, 0x202F,      Form::kWordRs2,  Op::kAtomic,   Category::kAtomic},
    {"amoswap.w",    kExtended, 0xF800'707F, 0x0800'202F, Form::kWordRs2,  Op::kAtomic,   Category::kAtomic},
    {"amo*, lr, sc", kRv64,     0x607F,      0x202F,      Form::kWordRs2,  Op::kAtomic,   Category::kAtomic},
    {"flh, fsh",     kExtended, 0x705F,      0x1007,      Form::kWordOnly, Op::kFloat,    Category::kFloat},
    {"flw, fsw",     kExtended, 0x705F,      0x2007,      Form::kWordOnly, Op::kFloat,    Category::kFloat},
    {"fl*, fs*, vl*, vs*", kRv64,     0x005F,      0x0007,      Form::kWordOnly, Op::kFloatTransfer, Category::kFloat},
    {"fmadd, ...",   kZb,       0x0073,      0x0043,      Form::kWordOnly, Op::kFloat,    Category::kFloat},
    {"fadd, ...",    kZb,       kByOpcode,   0x0053,      Form::kWordOnly, Op::kFloat,    Category::kFloat},
    {"v*",           kZb,       kByOpcode,   0x0057,      Form::kWordOnly, Op::kVector,   Category::kVector},
    {"vl*, vs*",     kExtended, 0x005F,      0x0007,      Form::kWordOnly, Op::kVector,   Category::kVector},
};
// clang-format on

/// The rows' columns by `Op`, for the code that runs at each instruction.
struct alignas(4) Traits {
    Category category;
    Base base;
    u8 access_bytes;

    static constexpr Traits of(const Row& row) {
        const bool accesses =
            row.category == Category::kLoad || row.category == Category::kStore || row.category == Category::kAtomic;
        return {row.category, row.base, u8(accesses ? 1U << field(row.match, 12, 2) : 0)};
    }
    bool operator==(const Traits&) const = default;
};

inline constexpr auto kTraits = [] {
    std::array<Traits, u8(Op::kTensix) + 1> traits{};
    for (const Row& row : kRows) traits[u8(row.op)] = Traits::of(row);
    traits[u8(Op::kTensix)].category = Category::kTensix;
    return traits;
}();
static_assert(std::ranges::all_of(kRows, [](const Row& row) { return kTraits[u8(row.op)] == Traits::of(row); }),
              "rows that share a body must agree");

}  // namespace ttcpu::riscv
