// The instructions whose result depends on their sources alone. riscv/semantics.h is the twin.
#include "jit/emitter.h"
#include "riscv/semantics.h"

namespace ttcpu::jit {
namespace {

using namespace riscv;  // NOLINT(google-build-using-namespace): all that is compiled
using namespace x86;    // NOLINT(google-build-using-namespace): register names

/// The executor that works out a result whose sources are known.
template <class Word>
struct Folder {
    static constexpr bool runs(Category /*category*/) { return true; }
    template <class Value>
    static bool load(Word /*address*/, Word& /*result*/) {
        return false;
    }
    template <class Value>
    static bool store(Word /*address*/, Word /*value*/) {
        return false;
    }
    static Flow branch(bool /*is_taken*/, Word /*target*/) { return Flow::kStalled; }
    static Flow execute_other(const Instruction& /*instruction*/) { return Flow::kStalled; }

    std::array<Word, kSink + 1> x{};
    Word pc = 0;
};

/// With its sign extended.
template <class Word>
i64 folded(const Instruction& instruction, const Emitter::Facts& facts) {
    Folder<Word> folder;
    for (const u8 source : {instruction.rs1, u8{instruction.rs2}}) folder.x[source] = Word(i32(facts.values[source]));
    execute_on(folder, instruction);
    return std::make_signed_t<Word>(folder.x[instruction.rd]);
}

/// What an instruction on the low halves of 64-bit registers does with them.
std::optional<Op> on_low_halves(Op op) {
    switch (op) {
        case Op::kAddw: return Op::kAdd;
        case Op::kSubw: return Op::kSub;
        case Op::kMulw: return Op::kMul;
        case Op::kSllw: return Op::kSll;
        case Op::kSrlw: return Op::kSrl;
        case Op::kSraw: return Op::kSra;
        case Op::kRolw: return Op::kRol;
        case Op::kRorw: return Op::kRor;
        default: return std::nullopt;
    }
}

class Arithmetic {
public:
    explicit Arithmetic(Emitter& code)
        : code_(code),
          instruction_(code.instruction()),
          second_(instruction_.rs2 != 0 ? code.value(instruction_.rs2) : Operand(instruction_.imm)),
          rs2_(code.guest(instruction_.rs2)),
          result_(instruction_.rd != instruction_.rs2 ? code.host_or(instruction_.rd, code.ax) : code.ax) {}

    void emit() {
        const Op op = instruction_.op;
        const u8 rd = instruction_.rd, rs1 = instruction_.rs1;
        if (op == Op::kAdd && second_.is_immediate() && rs1 == rd) return code_.add(code_.guest(rd), second_);
        const Register result = code_.host_or(rd, code_.ax);
        switch (op) {
            case Op::kAdd: add(result); break;
            case Op::kSh1add: shift_and_add(result, 1); break;
            case Op::kSh2add: shift_and_add(result, 2); break;
            case Op::kSh3add: shift_and_add(result, 3); break;
            case Op::kAddUw: shift_unsigned_and_add(result, 0); break;
            case Op::kSh1addUw: shift_unsigned_and_add(result, 1); break;
            case Op::kSh2addUw: shift_unsigned_and_add(result, 2); break;
            case Op::kSh3addUw: shift_unsigned_and_add(result, 3); break;
            case Op::kSlliUw: return shift_unsigned();
            case Op::kZextH: code_.movzx(result, code_.guest(rs1).narrowed(2)); break;
            case Op::kSlt: set_if(result, kLess); break;
            case Op::kSltu: set_if(result, kBelow); break;
            case Op::kSextB: code_.movsx(result, code_.guest(rs1).narrowed(1)); break;
            case Op::kSextH: code_.movsx(result, code_.guest(rs1).narrowed(2)); break;
            case Op::kPack: return pack_halves();
            case Op::kMulh: return multiply_high(true, true);
            case Op::kMulhsu: return multiply_high(true, false);
            case Op::kMulhu: return multiply_high(false, false);
            case Op::kDivu: return divide_unsigned(false);
            case Op::kRemu: return divide_unsigned(true);
            default:
                if (const auto narrow = on_low_halves(op)) {
                    change_first(*narrow, eax);
                    code_.movsxd(result, eax);
                } else {
                    change_first(op, result_);
                    return code_.set(rd, result_);
                }
        }
        code_.set(rd, result);
    }

private:
    void add(Register result) {
        if (second_.is_immediate()) return code_.load_sum(result, instruction_.rs1, second_.immediate);
        if (const auto first = code_.constant(instruction_.rs1))
            return code_.load_sum(result, instruction_.rs2, i32(*first));
        shift_and_add(result, 0);
    }

    void shift_and_add(Register result, u8 by) {
        const Register first = code_.loaded(instruction_.rs1, code_.ax);
        code_.lea(result, {code_.loaded(instruction_.rs2, code_.cx), 0, first, by});
    }

    void shift_unsigned_and_add(Register result, u8 by) {
        code_.mov(eax, code_.value(instruction_.rs1).narrowed(4));
        code_.lea(result, {code_.loaded(instruction_.rs2, rcx), 0, rax, by});
    }

    void shift_unsigned() {
        code_.mov(eax, code_.value(instruction_.rs1).narrowed(4));
        code_.shl(rax, second_);
        code_.set(instruction_.rd, rax);
    }

    void set_if(Register result, Condition condition) {
        code_.cmp(code_.loaded(instruction_.rs1, code_.ax), second_);
        code_.setcc(condition, al);
        code_.movzx(result, al);
    }

    /// Those that x86 does in the first source's place, on as many bytes as `place` has.
    void change_first(Op op, Register place) {
        const Operand second = second_.narrowed(place.bytes);
        code_.mov(place, code_.value(instruction_.rs1).narrowed(place.bytes));
        switch (op) {
            case Op::kAdd: return code_.add(place, second);
            case Op::kSub: return code_.sub(place, second);
            case Op::kAnd: return code_.and_(place, second);
            case Op::kOr: return code_.or_(place, second);
            case Op::kXor: return code_.xor_(place, second);
            case Op::kSll: return code_.shl(place, shift_count(place));
            case Op::kSrl: return code_.shr(place, shift_count(place));
            case Op::kSra: return code_.sar(place, shift_count(place));
            case Op::kRol: return code_.rol(place, shift_count(place));
            case Op::kRor: return code_.ror(place, shift_count(place));
            case Op::kMul: return code_.imul(place, rs2_.narrowed(place.bytes));
            case Op::kAndn: return code_.and_(place, inverted_second());
            case Op::kOrn: return code_.or_(place, inverted_second());
            case Op::kXnor: return code_.xor_(place, inverted_second());
            case Op::kMin: return take_second_if(kGreater);
            case Op::kMinu: return take_second_if(kAbove);
            case Op::kMax: return take_second_if(kLess);
            default: return take_second_if(kBelow);
        }
    }

    Operand shift_count(Register shifted) {
        if (second_.is_immediate()) return second_.immediate & (8 * shifted.bytes - 1);
        code_.mov(ecx, second_.narrowed(4));
        return cl;
    }

    Operand inverted_second() {
        code_.mov(code_.cx, second_);
        code_.not_(code_.cx);
        return code_.cx;
    }

    void take_second_if(Condition condition) {
        code_.cmp(result_, rs2_);
        code_.cmovcc(condition, result_, rs2_);
    }

    void pack_halves() {
        code_.movzx(result_, code_.guest(instruction_.rs1).narrowed(2));
        if (instruction_.rs2 != 0) {
            code_.mov(ecx, second_);
            code_.shl(ecx, 16);
            code_.or_(result_, ecx);
        }
        code_.set(instruction_.rd, result_);
    }

    void widen(Register to, const Operand& from, bool is_signed) {
        is_signed ? code_.movsxd(to, from) : code_.mov(Register{to.number, 4}, from);
    }

    void multiply_high(bool first_signed, bool second_signed) {
        if (code_.is_wide()) {
            code_.mov(rax, code_.value(instruction_.rs1));
            first_signed ? code_.imul(rs2_) : code_.mul(rs2_);
            return code_.set(instruction_.rd, rdx);
        }
        widen(rax, code_.guest(instruction_.rs1), first_signed);
        widen(rcx, rs2_, second_signed);
        code_.imul(rax, rcx);
        code_.shr(rax, 32);
        code_.set(instruction_.rd, eax);
    }

    void divide_unsigned(bool wants_remainder) {
        const Label done = code_.new_label();
        code_.mov(code_.ax, code_.value(instruction_.rs1));
        code_.mov(code_.cx, second_);
        code_.test(code_.cx, code_.cx);
        code_.jcc(kEqual, code_.cold([&code = code_, done] {
            code.mov(code.dx, code.ax);
            code.mov(code.ax, -1);
            code.jmp(done);
        }));
        code_.xor_(edx, edx);
        code_.div(code_.cx);
        code_.bind(done);
        code_.set(instruction_.rd, wants_remainder ? code_.dx : code_.ax);
    }

    Emitter& code_;
    const Instruction& instruction_;
    const Operand second_, rs2_;  // the first may be a number
    const Register result_;       // where it can be made without spoiling the second source
};

}  // namespace

bool is_compiled_arithmetic(Op op, bool is_wide) {
    constexpr Op kRare[] = {Op::kDiv,   Op::kRem,  Op::kClz,   Op::kCtz,  Op::kCpop, Op::kOrcB,  Op::kGrev, Op::kDivw,
                            Op::kDivuw, Op::kRemw, Op::kRemuw, Op::kClzw, Op::kCtzw, Op::kCpopw, Op::kRev8};
    return is_arithmetic(op) && std::ranges::find(kRare, op) == std::end(kRare) && (!is_wide || op != Op::kMulhsu);
}

void emit_arithmetic(Emitter& code) {
    const Instruction& instruction = code.instruction();
    if (instruction.rd == kSink) return;
    if (code.constant(instruction.rs1) && code.constant(instruction.rs2)) {
        const i64 result = (code.is_wide() ? folded<u64> : folded<u32>)(instruction, code.site.facts);
        if (result == i32(result)) {
            code.set(instruction.rd, i32(result));
            return code.learn(instruction.rd, u32(result));
        }
    }
    Arithmetic(code).emit();
    code.learn(instruction.rd, std::nullopt);
}

}  // namespace ttcpu::jit
