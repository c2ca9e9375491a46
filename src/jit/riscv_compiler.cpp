// Guest registers stay in memory, so any instruction can be entered and helpers need no spills. Host registers:
//   rbx the hart (biased, so that each guest register has a short offset)   rbp the core   r12 L1
//   r15 the guest address of the region   r14 the fuel, plus the offset of the pc in the region.
// Straight-line code therefore does no accounting at all.
#include "jit/riscv_compiler.h"

#include <bit>
#include <functional>

#include "base/mapping.h"
#include "jit/bus_calls.h"
#include "jit/x86_assembler.h"

namespace ttcpu::jit {
namespace {

using namespace riscv;  // NOLINT(google-build-using-namespace): all that is compiled
using namespace x86;    // NOLINT(google-build-using-namespace): register names

#if defined(__x86_64__)
constexpr bool kHostIsX86 = true;
#else
constexpr bool kHostIsX86 = false;
#endif

constexpr size_t kCodeBytes = 512 << 20;  // small enough that it mostly lands where a direct call reaches the library
constexpr i32 kHartBias = 64;

Address in_hart(size_t offset) { return {rbx, i32(offset) - kHartBias}; }
Address in_core(size_t offset) { return {rbp, i32(offset)}; }
Operand guest(u32 reg) { return dword_at(in_hart(offsetof(Hart, x) + size_t{4} * reg)); }
Operand guest_pc() { return dword_at(in_hart(offsetof(Hart, pc))); }
Operand saved_fuel() { return dword_at(in_core(offsetof(Core, fuel))); }

/// Of an arithmetic instruction that has a form with an immediate, or of a branch with `constant` 0.
Operand second_operand(u8 rs2, i32 constant) { return rs2 != 0 ? guest(rs2) : Operand(constant); }

u32 help_execute(Core& core, const Instruction& instruction) noexcept try {
    const Flow flow = execute(core, instruction);
    return flow == Flow::kPaused ? u32(Stop::kPaused) : stop_unless(flow != Flow::kStalled);
} catch (...) {
    return note_thrown(core);
}

struct NoUsualBus {
    static Bus* of(Core& /*core*/) { return nullptr; }
};

/// Shared code that regions jump to. Each expects the next pc in eax; `leave` also a `Stop` in edx.
struct Stubs {
    const u8 *enter, *missing, *out_of_fuel, *leave, *leave_in_place;
};

class StubCompiler : public Assembler {
public:
    using Assembler::Assembler;

    Stubs compile() {
        constexpr Register kSaved[] = {rbx, rbp, r12, r14, r15};  // an odd number keeps the stack aligned
        Stubs stubs{};
        const Label leave = new_label();
        stubs.enter = here();
        for (const Register reg : kSaved) push(reg);
        mov(rbp, rdi);
        mov(rbx, qword_at(in_core(offsetof(Core, hart))));
        add(rbx, kHartBias);
        mov(r12, qword_at(in_core(offsetof(Core, l1_data))));
        mov(r14d, saved_fuel());
        mov(eax, guest_pc());
        mov(r15d, edx);
        sub(eax, r15d);
        add(r14d, eax);
        jmp(rsi);

        stubs.missing = here();
        mov(edx, i32(Stop::kNeedsCode));
        jmp(leave);
        stubs.out_of_fuel = here();
        mov(edx, i32(Stop::kOutOfFuel));
        stubs.leave = here();
        bind(leave);
        mov(guest_pc(), eax);
        mov(saved_fuel(), r14d);
        mov(eax, edx);
        stubs.leave_in_place = here();
        for (size_t n = std::size(kSaved); n-- > 0;) pop(kSaved[n]);
        ret();
        return stubs;
    }
};

class RegionCompiler : public Assembler {
public:
    RegionCompiler(const Stubs& stubs, const Shortcuts& shortcuts, Region& region)
        : Assembler(region.native),
          shortcuts_(shortcuts),
          region_(region),
          out_of_fuel_(label_at(stubs.out_of_fuel)),
          missing_(label_at(stubs.missing)),
          leave_(label_at(stubs.leave)),
          leave_in_place_(label_at(stubs.leave_in_place)) {}

    void compile() {
        guess_pointers({});
        for (size_t n = 0; n < region_.instructions.size(); ++n) starts_.push_back(new_label());
        for (const Instruction& instruction : region_.instructions) {
            bind(starts_[region_.native_offsets.size()]);
            const i32 at = 4 * i32(region_.native_offsets.size());
            region_.native_offsets.push_back(size());
            emit(instruction, at);
            guess_pointers(instruction);
        }
        for (size_t n = 0; n < cold_.size(); ++n) {  // NOLINT(modernize-loop-convert): cold code adds cold code
            const Cold cold = std::move(cold_[n]);
            bind(cold.label);
            cold.emit();
        }
    }

private:
    struct Cold {
        Label label;
        std::function<void()> emit;
    };

    enum class Points : u8 { kAtL1, kAtLocal, kAtRegisters };

    /// A guess only decides what an access tries first.
    void guess_pointers(const Instruction& instruction) {
        constexpr u8 kStackPointer = 2, kGlobalPointer = 3;
        Points guess = Points::kAtL1;
        if (const Base base = base_of(instruction.op); base == Base::kEither || base == Base::kSecond)
            guess = std::max(points_[instruction.rs1], points_[instruction.rs2]);
        if (const auto constant = u32(instruction.imm);
            instruction.op == Op::kAdd && instruction.rs1 == 0 && constant >= kLocalBase && instruction.imm < -2048)
            guess = constant - kLocalBase <= kMostLocalBytes ? Points::kAtLocal : Points::kAtRegisters;
        points_[instruction.rd] = guess;
        points_[kStackPointer] = points_[kGlobalPointer] = Points::kAtLocal;
    }

    Label cold(std::function<void()> emit) {
        cold_.push_back({new_label(), std::move(emit)});
        return cold_.back().label;
    }

    [[nodiscard]] Label start_of(i32 at) const { return starts_[size_t(at) / 4]; }

    void emit(const Instruction& instruction, i32 at) {
        if (instruction.op == Op::kLeaveRegion) {
            aim_at(at, at);
            return go_on(false);
        }
        switch (category_of(instruction.op)) {
            case Category::kSimple:
            case Category::kMultiply:
            case Category::kDivide:
                if (instruction.rd != kSink && !emit_arithmetic(instruction)) interpret(instruction, at);
                break;
            case Category::kLoad:
            case Category::kStore: emit_access(instruction, at); break;
            case Category::kBranch: emit_branch(instruction, at); break;
            case Category::kAddToPc: set_to_address(instruction.rd, i32(u32(at) + u32(instruction.imm))); break;
            case Category::kJump:
                set_to_address(instruction.rd, at + 4);
                emit_jump(instruction, at);
                break;
            case Category::kIndirectJump:
                load_sum(eax, instruction.rs1, instruction.imm);
                and_(eax, -2);
                set_to_address(instruction.rd, at + 4);
                sub(r14d, at + 4);
                go_on(true);
                break;
            case Category::kFence:
            case Category::kHint: break;
            case Category::kTensix: emit_push(u32(instruction.imm), at); break;
            default: interpret(instruction, at);
        }
    }

    void set_to_address(u8 rd, i32 offset) {
        if (rd == kSink) return;
        lea(ecx, {r15, offset});
        mov(guest(rd), ecx);
    }

    void load_sum(Register to, u8 rs, i32 constant) {
        mov(to, guest(rs));
        if (constant != 0) add(to, constant);
    }

    void aim_at(i32 target, i32 fuel_offset) {
        lea(eax, {r15, target});
        sub(r14d, fuel_offset);
    }

    /// Jumps to the pc in eax. Each jump has a look-up of its own, so that the processor can predict it.
    void go_on(bool checks_fuel) {
        if (checks_fuel) {
            test(r14d, r14d);
            jcc(kNotGreater, out_of_fuel_);
        }
        mov(ecx, eax);
        and_(ecx, 4 * (CodeView::kEntries - 1));
        shl(ecx, std::countr_zero(sizeof(CodeView::Entry) / 4));
        add(rcx, qword_at(in_core(offsetof(Core, entries))));
        cmp(eax, dword_at({rcx, offsetof(CodeView::Entry, pc)}));
        jcc(kNotEqual, missing_);
        mov(r15d, dword_at({rcx, offsetof(CodeView::Entry, region_start)}));
        sub(eax, r15d);
        add(r14d, eax);
        jmp(qword_at({rcx, offsetof(CodeView::Entry, native)}));
    }

    /// The helper gets the core, and returns a `Stop`.
    template <class Helper>
    void call_helper(Helper* helper, i32 at) {
        lea(eax, {r15, at});
        mov(guest_pc(), eax);
        lea(eax, {r14, -at});
        mov(saved_fuel(), eax);
        mov(rdi, rbp);
        call(std::bit_cast<const u8*>(helper));
        test(eax, eax);
        jcc(kNotEqual, leave_in_place_);
    }

    void interpret(const Instruction& instruction, i32 at) {
        movabs(rsi, std::bit_cast<u64>(&instruction));
        call_helper(help_execute, at);
    }

    void emit_push(u32 word, i32 at) {
        const auto through_bus = [=, this] {
            mov(esi, i32(word));
            call_helper(shortcuts_.bus.push, at);
        };
        const auto shortcut = shortcuts_.find ? shortcuts_.find(word) : std::nullopt;
        if (!shortcut) return through_bus();
        const Label without_context = cold([=, this] {
            through_bus();
            jmp(start_of(at + 4));
        });
        mov(rdi, qword_at(in_core(offsetof(Core, shortcut_context))));
        test(rdi, rdi);
        jcc(kEqual, without_context);
        mov(rax, qword_at(in_core(offsetof(Core, shortcut_count))));
        add(qword_at({rax}), 1);
        if (shortcut->call == nullptr) return;
        movabs(rsi, shortcut->operand);
        call(std::bit_cast<const u8*>(shortcut->call));
    }

    void emit_jump(const Instruction& instruction, i32 at) {
        const i32 target = at + instruction.imm;
        if (instruction.closes_poll) {
            mov(edx, i32(Stop::kPollLoop));
            aim_at(target, at + 4);
            return jmp(leave_);
        }
        if (target < 0 || target >= i32(4 * region_.words.size()) || target % 4 != 0) {
            aim_at(target, at + 4);
            return go_on(target <= at);
        }
        add(r14d, instruction.imm - 4);
        if (target > at) return jmp(start_of(target));
        cmp(r14d, target);
        jcc(kGreater, start_of(target));
        aim_at(target, target);
        jmp(out_of_fuel_);
    }

    static Condition not_taken_if(Op op) {
        switch (op) {
            case Op::kBeq: return kNotEqual;
            case Op::kBne: return kEqual;
            case Op::kBlt: return kNotLess;
            case Op::kBge: return kLess;
            case Op::kBltu: return kNotBelow;
            default: return kBelow;
        }
    }

    void emit_branch(const Instruction& instruction, i32 at) {
        mov(eax, guest(instruction.rs1));
        cmp(eax, second_operand(instruction.rs2, 0));
        jcc(not_taken_if(instruction.op), start_of(at + 4));
        emit_jump(instruction, at);
    }

    // Rotating the address turns a misaligned one into a huge index, so one comparison checks both.
    void try_memory(const Instruction& instruction, bool local, Label otherwise) {
        constexpr Register kValueByScale[] = {cl, cx, ecx};
        const u32 bytes = access_bytes(instruction.op);
        const u8 scale = u8(std::countr_zero(bytes));
        const size_t limits = local ? offsetof(Core, local_units) : offsetof(Core, l1_units);
        const Address start = local ? in_hart(offsetof(Hart, local)) : Address{r12};
        const Operand memory(bytes, {start.base, start.offset, rax, scale});
        load_sum(eax, instruction.rs1, i32(u32(instruction.imm) - (local ? kLocalBase : 0)));
        ror(eax, scale);
        cmp(eax, dword_at(in_core(limits + size_t{4} * scale)));
        jcc(kNotBelow, otherwise);
        if (is_load(instruction.op)) return emit_load(instruction, memory);
        if (!local) {
            mov(ecx, eax);
            shr(ecx, i32(WatchedMemory::kLineShift - scale));
            cmp(byte_at({r12, -i32(WatchedMemory::kMarkBytes), rcx}), 0);
            jcc(kNotEqual, otherwise);
        }
        mov(ecx, guest(instruction.rs2));
        mov(memory, kValueByScale[scale]);
    }

    void emit_load(const Instruction& instruction, const Operand& memory) {
        switch (instruction.op) {
            case Op::kLb:
            case Op::kLh: movsx(eax, memory); break;
            case Op::kLbu:
            case Op::kLhu: movzx(eax, memory); break;
            default: mov(eax, memory);
        }
        mov(guest(instruction.rd), eax);
    }

    void emit_bus_access(const Instruction& instruction, i32 at) {
        if (access_bytes(instruction.op) != 4) return interpret(instruction, at);
        load_sum(esi, instruction.rs1, instruction.imm);
        if (is_load(instruction.op)) {
            mov(edx, instruction.rd);
            call_helper(shortcuts_.bus.load_word, at);
        } else {
            mov(edx, guest(instruction.rs2));
            call_helper(shortcuts_.bus.store_word, at);
        }
    }

    void emit_access(const Instruction& instruction, i32 at) {
        if (points_[instruction.rs1] == Points::kAtRegisters) return emit_bus_access(instruction, at);
        const bool local_first = points_[instruction.rs1] == Points::kAtLocal;
        const Label elsewhere = cold([=, this, &instruction] {
            const Label bus = new_label();
            try_memory(instruction, !local_first, bus);
            jmp(start_of(at + 4));
            bind(bus);
            emit_bus_access(instruction, at);
            jmp(start_of(at + 4));
        });
        try_memory(instruction, local_first, elsewhere);
    }

    Operand shift_count(const Instruction& instruction) {
        if (instruction.rs2 == 0) return instruction.imm;
        mov(ecx, guest(instruction.rs2));
        return cl;
    }

    Operand inverted(const Operand& value) {
        mov(ecx, value);
        not_(ecx);
        return ecx;
    }

    void set_if(Condition condition, const Operand& second) {
        cmp(eax, second);
        setcc(condition, al);
        movzx(eax, al);
    }

    void take_second_if(Condition condition, const Operand& second) {
        cmp(eax, second);
        cmovcc(condition, eax, second);
    }

    void shift_and_add(i32 by, const Operand& second) {
        shl(eax, by);
        add(eax, second);
    }

    void multiply_high(bool first_signed, bool second_signed, const Operand& second) {
        if (first_signed) movsxd(rax, eax);
        if (second_signed) {
            movsxd(rcx, second);
        } else {
            mov(ecx, second);
        }
        imul(rax, rcx);
        shr(rax, 32);
    }

    void divide_unsigned(bool wants_remainder, const Operand& second) {
        const Label done = new_label(), divide = new_label();
        mov(ecx, second);
        test(ecx, ecx);
        jcc(kNotEqual, divide);
        if (!wants_remainder) mov(eax, -1);
        jmp(done);
        bind(divide);
        xor_(edx, edx);
        div(ecx);
        if (wants_remainder) mov(eax, edx);
        bind(done);
    }

    void pack_halves(u8 rs2) {
        movzx(eax, ax);
        if (rs2 == 0) return;
        mov(ecx, guest(rs2));
        shl(ecx, 16);
        or_(eax, ecx);
    }

    /// False for the rare instructions that are left to the interpreter.
    bool emit_arithmetic(const Instruction& instruction) {
        const bool adds_constant = instruction.op == Op::kAdd && instruction.rs2 == 0;
        if (adds_constant && instruction.rs1 == 0) {
            mov(guest(instruction.rd), instruction.imm);
            return true;
        }
        if (adds_constant && instruction.rs1 == instruction.rd) {
            add(guest(instruction.rd), instruction.imm);
            return true;
        }
        const Operand second = second_operand(instruction.rs2, instruction.imm), rs2 = guest(instruction.rs2);
        mov(eax, guest(instruction.rs1));
        switch (instruction.op) {
            case Op::kAdd:
                if (!adds_constant || instruction.imm != 0) add(eax, second);
                break;
            case Op::kSub: sub(eax, second); break;
            case Op::kAnd: and_(eax, second); break;
            case Op::kOr: or_(eax, second); break;
            case Op::kXor: xor_(eax, second); break;
            case Op::kSll: shl(eax, shift_count(instruction)); break;
            case Op::kSrl: shr(eax, shift_count(instruction)); break;
            case Op::kSra: sar(eax, shift_count(instruction)); break;
            case Op::kRol: rol(eax, shift_count(instruction)); break;
            case Op::kRor: ror(eax, shift_count(instruction)); break;
            case Op::kSlt: set_if(kLess, second); break;
            case Op::kSltu: set_if(kBelow, second); break;
            case Op::kMul: imul(eax, rs2); break;
            case Op::kMulh: multiply_high(true, true, rs2); break;
            case Op::kMulhsu: multiply_high(true, false, rs2); break;
            case Op::kMulhu: multiply_high(false, false, rs2); break;
            case Op::kDivu: divide_unsigned(false, rs2); break;
            case Op::kRemu: divide_unsigned(true, rs2); break;
            case Op::kSh1add: shift_and_add(1, rs2); break;
            case Op::kSh2add: shift_and_add(2, rs2); break;
            case Op::kSh3add: shift_and_add(3, rs2); break;
            case Op::kAndn: and_(eax, inverted(rs2)); break;
            case Op::kOrn: or_(eax, inverted(rs2)); break;
            case Op::kXnor: xor_(eax, inverted(rs2)); break;
            case Op::kMin: take_second_if(kGreater, rs2); break;
            case Op::kMinu: take_second_if(kAbove, rs2); break;
            case Op::kMax: take_second_if(kLess, rs2); break;
            case Op::kMaxu: take_second_if(kBelow, rs2); break;
            case Op::kSextB: movsx(eax, al); break;
            case Op::kSextH: movsx(eax, ax); break;
            case Op::kPack: pack_halves(instruction.rs2); break;
            default: return false;
        }
        mov(guest(instruction.rd), eax);
        return true;
    }

    const Shortcuts& shortcuts_;
    Region& region_;
    Label out_of_fuel_, missing_, leave_, leave_in_place_;
    std::array<Points, kSink + 1> points_{};  // for each register, going by the code above
    std::vector<Label> starts_;
    std::vector<Cold> cold_;
};

class X86Compiler final : public Compiler {
public:
    explicit X86Compiler(Shortcuts shortcuts)
        : shortcuts_(std::move(shortcuts)), code_(kCodeBytes, Mapping::Use::kCode) {
        if (shortcuts_.bus.push == nullptr) shortcuts_.bus = CallsTo<NoUsualBus>::kAll;
        StubCompiler compiler(code_.data());
        stubs_ = compiler.compile();
        append(compiler.finish());
        stub_bytes_ = used_;
    }

    [[nodiscard]] NativeEntry entry() const override { return std::bit_cast<NativeEntry>(stubs_.enter); }

    void compile(Region& region) override {
        region.native = code_.data() + used_;
        RegionCompiler compiler(stubs_, shortcuts_, region);
        compiler.compile();
        append(compiler.finish());
    }

    void clear() override { used_ = stub_bytes_; }

private:
    void append(const std::vector<u8>& code) {
        if (used_ + code.size() > code_.size()) fail(FaultKind::kHostResource, "compiled RISC-V code outgrew 512 MiB.");
        std::memcpy(code_.data() + used_, code.data(), code.size());
        used_ += round_up(u32(code.size()), 64);
    }

    Shortcuts shortcuts_;
    Mapping code_;
    Stubs stubs_{};
    size_t used_ = 0, stub_bytes_ = 0;
};

}  // namespace

std::unique_ptr<riscv::Compiler> make_riscv_compiler(Shortcuts shortcuts) {
    return kHostIsX86 ? std::make_unique<X86Compiler>(std::move(shortcuts)) : nullptr;
}

}  // namespace ttcpu::jit
