// What each integer instruction does, written once for 32 and 64 bits. src/jit is the twin.
#pragma once

#include <bit>
#include <type_traits>

#include "riscv/instruction.h"

namespace ttcpu::riscv {

/// An instruction that stalls or pauses has changed nothing.
enum class Flow : u8 { kNext, kJumped, kStalled, kPaused };

template <class Word>
constexpr Word signed_quotient(Word a, Word b) {
    using Signed = std::make_signed_t<Word>;
    if (b == 0) return ~Word{0};
    return Signed(b) == -1 ? -a : Word(Signed(a) / Signed(b));  // the least number over -1 would trap on the host
}

template <class Word>
constexpr Word signed_remainder(Word a, Word b) {
    using Signed = std::make_signed_t<Word>;
    if (b == 0) return a;
    return Signed(b) == -1 ? 0 : Word(Signed(a) % Signed(b));
}

template <class Word>
constexpr Word unsigned_quotient(Word a, Word b) {
    return b == 0 ? ~Word{0} : a / b;
}

template <class Word>
constexpr Word unsigned_remainder(Word a, Word b) {
    return b == 0 ? a : a % b;
}

/// The upper half of the product. The factors' types say whether they are signed.
template <class First, class Second>
constexpr auto high_product(First a, Second b) {
    using Wide = std::conditional_t<sizeof(First) == 4, u64, __uint128_t>;
    return std::make_unsigned_t<First>(Wide(a) * Wide(b) >> 8 * sizeof(First));
}

template <class Word>
constexpr Word or_combine_bytes(Word value) {
    for (Word byte = 0xFF; byte != 0; byte <<= 8)
        if ((value & byte) != 0) value |= byte;
    return value;
}

constexpr u32 generalised_reverse(u32 value, u32 control) {
    constexpr std::array<u32, 5> kLowHalves{0x5555'5555, 0x3333'3333, 0x0F0F'0F0F, 0x00FF'00FF, 0x0000'FFFF};
    for (u32 stage = 0; stage < 5; ++stage)
        if (flag(control, stage))
            value = (value & kLowHalves[stage]) << (1U << stage) | (value >> (1U << stage) & kLowHalves[stage]);
    return value;
}

/// What AMO instruction `operation` (its top five bits) leaves in memory. The NoC's atomics share it.
template <class Word>
constexpr Word atomic_result(u32 operation, Word old, Word operand) {
    using Signed = std::make_signed_t<Word>;
    enum : u8 { kAdd = 0, kSwap = 1, kXor = 4, kOr = 8, kAnd = 12, kMin = 16, kMax = 20, kMinu = 24 };
    switch (operation) {
        case kAdd: return old + operand;
        case kSwap: return operand;
        case kXor: return old ^ operand;
        case kOr: return old | operand;
        case kAnd: return old & operand;
        case kMin: return Word(std::min(Signed(old), Signed(operand)));
        case kMax: return Word(std::max(Signed(old), Signed(operand)));
        case kMinu: return std::min(old, operand);
        default: return std::max(old, operand);
    }
}

/// Carries out an instruction. After kNext the caller moves the pc on. The executor is all else that a hart needs:
///
///     x, pc                                  the registers, and the instruction's address
///     bool runs(Category)                        static; an instruction of another category stalls
///     bool load<Value>(address, result)      false to stall; it extends the value as its type says
///     bool store<Value>(address, value)      likewise
///     Flow branch(is_taken, target)          sets the pc if it returns kJumped
///     Flow execute_other(instruction)        the groups at the end of the table, and what is no instruction
template <class Executor>
[[gnu::always_inline]] inline Flow execute_on(Executor& executor, const Instruction& instruction) {
    using Word = std::remove_cvref_t<decltype(executor.pc)>;
    using Signed = std::make_signed_t<Word>;
    constexpr u32 kBits = 8 * sizeof(Word);
    const Op op = instruction.op;
    const Word pc = executor.pc, imm = Word(instruction.imm);
    const Word a = executor.x[instruction.rs1], rs2 = executor.x[instruction.rs2], b = rs2 + imm;
    Word& rd = executor.x[instruction.rd];

    // Each case knows its `op`, so the host's compiler settles `runs`.
    const auto set = [&](Word result) {
        if (!Executor::runs(category_of(op))) return Flow::kStalled;
        rd = result;
        return Flow::kNext;
    };
    const auto set_word = [&](Word result) { return set(Word(i32(result))); };
    const auto done_if = [](bool is_done) { return is_done ? Flow::kNext : Flow::kStalled; };
    const auto jump = [&](Word target) {
        const Flow flow = Executor::runs(category_of(op)) ? executor.branch(true, target) : Flow::kStalled;
        if (flow == Flow::kJumped) rd = pc + instruction.bytes();
        return flow;
    };

    switch (op) {
        case Op::kAuipc: return set(pc + imm);
        case Op::kJal: return jump(pc + imm);
        case Op::kJalr: return jump((a + imm) & ~Word{1});
        case Op::kBeq: return executor.branch(a == rs2, pc + imm);
        case Op::kBne: return executor.branch(a != rs2, pc + imm);
        case Op::kBlt: return executor.branch(Signed(a) < Signed(rs2), pc + imm);
        case Op::kBge: return executor.branch(Signed(a) >= Signed(rs2), pc + imm);
        case Op::kBltu: return executor.branch(a < rs2, pc + imm);
        case Op::kBgeu: return executor.branch(a >= rs2, pc + imm);

        case Op::kLb: return done_if(executor.template load<i8>(a + imm, rd));
        case Op::kLbu: return done_if(executor.template load<u8>(a + imm, rd));
        case Op::kLh: return done_if(executor.template load<i16>(a + imm, rd));
        case Op::kLhu: return done_if(executor.template load<u16>(a + imm, rd));
        case Op::kLw: return done_if(executor.template load<i32>(a + imm, rd));
        case Op::kSb: return done_if(executor.template store<u8>(a + imm, rs2));
        case Op::kSh: return done_if(executor.template store<u16>(a + imm, rs2));
        case Op::kSw: return done_if(executor.template store<u32>(a + imm, rs2));
        case Op::kFence: return Flow::kNext;  // every access is complete when its instruction is
        case Op::kHint: return done_if(Executor::runs(Category::kHint));

        case Op::kAdd: return set(a + b);
        case Op::kSub: return set(a - b);
        case Op::kAnd: return set(a & b);
        case Op::kOr: return set(a | b);
        case Op::kXor: return set(a ^ b);
        case Op::kSll: return set(a << b % kBits);
        case Op::kSrl: return set(a >> b % kBits);
        case Op::kSra: return set(Word(Signed(a) >> b % kBits));
        case Op::kSlt: return set(Word(Signed(a) < Signed(b)));
        case Op::kSltu: return set(Word(a < b));

        case Op::kMul: return set(a * b);
        case Op::kMulh: return set(high_product(Signed(a), Signed(b)));
        case Op::kMulhsu: return set(high_product(Signed(a), b));
        case Op::kMulhu: return set(high_product(a, b));
        case Op::kDiv: return set(signed_quotient(a, b));
        case Op::kDivu: return set(unsigned_quotient(a, b));
        case Op::kRem: return set(signed_remainder(a, b));
        case Op::kRemu: return set(unsigned_remainder(a, b));

        case Op::kSh1add: return set((a << 1) + b);
        case Op::kSh2add: return set((a << 2) + b);
        case Op::kSh3add: return set((a << 3) + b);
        case Op::kAndn: return set(a & ~b);
        case Op::kOrn: return set(a | ~b);
        case Op::kXnor: return set(~(a ^ b));
        case Op::kMin: return set(Word(std::min(Signed(a), Signed(b))));
        case Op::kMinu: return set(std::min(a, b));
        case Op::kMax: return set(Word(std::max(Signed(a), Signed(b))));
        case Op::kMaxu: return set(std::max(a, b));
        case Op::kRol: return set(std::rotl(a, int(b % kBits)));
        case Op::kRor: return set(std::rotr(a, int(b % kBits)));
        case Op::kClz: return set(Word(std::countl_zero(a)));
        case Op::kCtz: return set(Word(std::countr_zero(a)));
        case Op::kCpop: return set(Word(std::popcount(a)));
        case Op::kSextB: return set(Word(sign_extend(u32(a), 8)));
        case Op::kSextH: return set(Word(sign_extend(u32(a), 16)));
        case Op::kOrcB: return set(or_combine_bytes(a));

        // Only with 32 bits.
        case Op::kGrev: return set(generalised_reverse(u32(a), u32(b)));
        case Op::kPack: return set((a & 0xFFFF) | b << 16);

        // Only with 64 bits.
        case Op::kLwu: return done_if(executor.template load<u32>(a + imm, rd));
        case Op::kLd: return done_if(executor.template load<Word>(a + imm, rd));
        case Op::kSd: return done_if(executor.template store<Word>(a + imm, rs2));
        case Op::kAddw: return set_word(a + b);
        case Op::kSubw: return set_word(a - b);
        case Op::kSllw: return set_word(a << b % 32);
        case Op::kSrlw: return set_word(u32(a) >> b % 32);
        case Op::kSraw: return set_word(Word(i32(a) >> b % 32));
        case Op::kMulw: return set_word(a * b);
        case Op::kDivw: return set_word(signed_quotient(u32(a), u32(b)));
        case Op::kDivuw: return set_word(unsigned_quotient(u32(a), u32(b)));
        case Op::kRemw: return set_word(signed_remainder(u32(a), u32(b)));
        case Op::kRemuw: return set_word(unsigned_remainder(u32(a), u32(b)));
        case Op::kAddUw: return set(u32(a) + b);
        case Op::kSh1addUw: return set((Word{u32(a)} << 1) + b);
        case Op::kSh2addUw: return set((Word{u32(a)} << 2) + b);
        case Op::kSh3addUw: return set((Word{u32(a)} << 3) + b);
        case Op::kSlliUw: return set(Word{u32(a)} << b % kBits);
        case Op::kRolw: return set_word(std::rotl(u32(a), int(b % 32)));
        case Op::kRorw: return set_word(std::rotr(u32(a), int(b % 32)));
        case Op::kClzw: return set(Word(std::countl_zero(u32(a))));
        case Op::kCtzw: return set(Word(std::countr_zero(u32(a))));
        case Op::kCpopw: return set(Word(std::popcount(u32(a))));
        case Op::kZextH: return set(u16(a));
        case Op::kRev8: return set(Word(__builtin_bswap64(a)));

        default: return executor.execute_other(instruction);
    }
}

}  // namespace ttcpu::riscv
