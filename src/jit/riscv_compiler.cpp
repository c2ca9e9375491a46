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

Operand in_hart(size_t offset) { return {rbx, i32(offset) - kHartBias}; }
Operand in_core(size_t offset) { return {rbp, i32(offset)}; }
Operand guest(u32 reg) { return in_hart(offsetof(Hart, x) + size_t{4} * reg); }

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

constexpr Reg kSaved[] = {rbx, rbp, r12, r14, r15};  // an odd number keeps the stack aligned

/// Jumps to the pc in eax. Each jump has a copy of its own, so that the processor can predict it.
void emit_lookup(Assembler& as, Label missing) {
    as.load(rcx, rax);
    as.alu_constant(Alu::kAnd, rcx, 4 * (CodeView::kEntries - 1));
    as.shift(Shift::kShl, rcx, u8(std::countr_zero(sizeof(CodeView::Entry) / 4)));
    as.alu(Alu::kAdd, rcx, in_core(offsetof(Core, entries)), Width::k64);
    as.alu(Alu::kCmp, rax, {rcx, offsetof(CodeView::Entry, pc)});
    as.jump_if(Condition::kNotEqual, missing);
    as.load(r15, {rcx, offsetof(CodeView::Entry, region_start)});
    as.alu(Alu::kSub, rax, r15);
    as.alu(Alu::kAdd, r14, rax);
    as.jump_through({rcx, offsetof(CodeView::Entry, native)});
}

Stubs emit_stubs(Assembler& as) {
    Stubs stubs{};
    const Label leave = as.new_label();
    stubs.enter = as.here();
    for (const Reg reg : kSaved) as.push(reg);
    as.load(rbp, rdi, Width::k64);
    as.load(rbx, in_core(offsetof(Core, hart)), Width::k64);
    as.alu_constant(Alu::kAdd, rbx, kHartBias, Width::k64);
    as.load(r12, in_core(offsetof(Core, l1_data)), Width::k64);
    as.load(r14, in_core(offsetof(Core, fuel)));
    as.load(rax, in_hart(offsetof(Hart, pc)));
    as.load(r15, rdx);
    as.alu(Alu::kSub, rax, r15);
    as.alu(Alu::kAdd, r14, rax);
    as.jump_through(rsi);

    stubs.missing = as.here();
    as.set(rdx, u32(Stop::kNeedsCode));
    as.jump(leave);
    stubs.out_of_fuel = as.here();
    as.set(rdx, u32(Stop::kOutOfFuel));
    stubs.leave = as.here();
    as.bind(leave);
    as.store(in_hart(offsetof(Hart, pc)), rax);
    as.store(in_core(offsetof(Core, fuel)), r14);
    as.load(rax, rdx);
    stubs.leave_in_place = as.here();
    for (size_t n = std::size(kSaved); n-- > 0;) as.pop(kSaved[n]);
    as.ret();
    return stubs;
}

class RegionCompiler {
public:
    RegionCompiler(Assembler& assembler, const Stubs& stubs, const Shortcuts& shortcuts, Region& region)
        : as_(assembler),
          shortcuts_(shortcuts),
          region_(region),
          out_of_fuel_(as_.label_at(stubs.out_of_fuel)),
          missing_(as_.label_at(stubs.missing)),
          leave_(as_.label_at(stubs.leave)),
          leave_in_place_(as_.label_at(stubs.leave_in_place)) {}

    void compile() {
        guess_pointers({});
        for (size_t n = 0; n < region_.instructions.size(); ++n) starts_.push_back(as_.new_label());
        for (const Instruction& instruction : region_.instructions) {
            as_.bind(starts_[region_.native_offsets.size()]);
            const i32 at = 4 * i32(region_.native_offsets.size());
            region_.native_offsets.push_back(as_.size());
            emit(instruction, at);
            guess_pointers(instruction);
        }
        for (size_t n = 0; n < cold_.size(); ++n) {  // NOLINT(modernize-loop-convert): cold code adds cold code
            const Cold cold = std::move(cold_[n]);
            as_.bind(cold.label);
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
        if (instruction.op == Op::kAdd || instruction.op == Op::kOr ||
            (instruction.op >= Op::kSh1add && instruction.op <= Op::kSh3add))
            guess = std::max(points_[instruction.rs1], points_[instruction.rs2]);
        if (const auto constant = u32(instruction.imm);
            instruction.op == Op::kAdd && instruction.rs1 == 0 && constant >= kLocalBase && instruction.imm < -2048)
            guess = constant - kLocalBase <= kMostLocalBytes ? Points::kAtLocal : Points::kAtRegisters;
        points_[instruction.rd] = guess;
        points_[kStackPointer] = points_[kGlobalPointer] = Points::kAtLocal;
    }

    Label cold(std::function<void()> emit) {
        cold_.push_back({as_.new_label(), std::move(emit)});
        return cold_.back().label;
    }

    [[nodiscard]] Label start_of(i32 at) const { return starts_[size_t(at) / 4]; }

    void emit(const Instruction& instruction, i32 at) {
        const Op op = instruction.op;
        if (is_branch(op)) return emit_branch(instruction, at);
        if (is_load(op) || is_store(op)) return emit_access(instruction, at);
        if (is_arithmetic(op) && (instruction.rd == kSink || emit_arithmetic(instruction))) return;
        switch (op) {
            case Op::kFence: return;
            case Op::kAuipc: return set_to_address(instruction.rd, i32(u32(at) + u32(instruction.imm)));
            case Op::kJal: set_to_address(instruction.rd, at + 4); return emit_jump(instruction, at);
            case Op::kJalr:
                add_to(rax, instruction.rs1, instruction.imm);
                as_.alu_constant(Alu::kAnd, rax, -2);
                set_to_address(instruction.rd, at + 4);
                as_.alu_constant(Alu::kSub, r14, at + 4);
                return go_on(true);
            case Op::kLeaveRegion: aim_at(at, at); return go_on(false);
            case Op::kTensix: return emit_push(u32(instruction.imm), at);
            default: return interpret(instruction, at);
        }
    }

    void set_to_address(u8 rd, i32 offset) {
        if (rd == kSink) return;
        as_.lea(rcx, {r15, offset});
        as_.store(guest(rd), rcx);
    }

    void add_to(Reg to, u8 rs, i32 constant) {
        as_.load(to, guest(rs));
        if (constant != 0) as_.alu_constant(Alu::kAdd, to, constant);
    }

    void aim_at(i32 target, i32 fuel_offset) {
        as_.lea(rax, {r15, target});
        as_.alu_constant(Alu::kSub, r14, fuel_offset);
    }

    void go_on(bool checks_fuel) {
        if (checks_fuel) {
            as_.test(r14);
            as_.jump_if(Condition::kNotGreater, out_of_fuel_);
        }
        emit_lookup(as_, missing_);
    }

    template <class Helper>
    void call(Helper* helper, i32 at) {
        as_.lea(rax, {r15, at});
        as_.store(in_hart(offsetof(Hart, pc)), rax);
        as_.lea(rax, {r14, -at});
        as_.store(in_core(offsetof(Core, fuel)), rax);
        as_.load(rdi, rbp, Width::k64);
        as_.call(std::bit_cast<const u8*>(helper));
        as_.test(rax);
        as_.jump_if(Condition::kNotEqual, leave_in_place_);
    }

    void interpret(const Instruction& instruction, i32 at) {
        as_.set_pointer(rsi, std::bit_cast<u64>(&instruction));
        call(help_execute, at);
    }

    void emit_push(u32 word, i32 at) {
        const auto through_bus = [=, this] {
            as_.set(rsi, word);
            call(shortcuts_.bus.push, at);
        };
        const auto shortcut = shortcuts_.find ? shortcuts_.find(word) : std::nullopt;
        if (!shortcut) return through_bus();
        as_.load(rdi, in_core(offsetof(Core, shortcut_context)), Width::k64);
        as_.test(rdi, Width::k64);
        as_.jump_if(Condition::kEqual, cold([=, this] {
                        through_bus();
                        as_.jump(start_of(at + 4));
                    }));
        as_.load(rax, in_core(offsetof(Core, shortcut_count)), Width::k64);
        as_.alu_constant(Alu::kAdd, {rax, 0}, 1, Width::k64);
        if (shortcut->call == nullptr) return;
        as_.set_pointer(rsi, shortcut->operand);
        as_.call(std::bit_cast<const u8*>(shortcut->call));
    }

    void emit_jump(const Instruction& instruction, i32 at) {
        const i32 target = at + instruction.imm;
        if (instruction.closes_poll) {
            as_.set(rdx, u32(Stop::kPollLoop));
            aim_at(target, at + 4);
            return as_.jump(leave_);
        }
        if (target < 0 || target >= i32(4 * region_.words.size()) || target % 4 != 0) {
            aim_at(target, at + 4);
            return go_on(target <= at);
        }
        as_.alu_constant(Alu::kAdd, r14, instruction.imm - 4);
        if (target > at) return as_.jump(start_of(target));
        as_.alu_constant(Alu::kCmp, r14, target);
        as_.jump_if(Condition::kGreater, start_of(target));
        aim_at(target, target);
        as_.jump(out_of_fuel_);
    }

    void emit_branch(const Instruction& instruction, i32 at) {
        constexpr Condition kTakenIf[] = {Condition::kEqual,   Condition::kNotEqual, Condition::kLess,
                                          Condition::kNotLess, Condition::kBelow,    Condition::kNotBelow};
        as_.load(rax, guest(instruction.rs1));
        combine(Alu::kCmp, instruction.rs2, 0);
        as_.jump_if(opposite(kTakenIf[u8(instruction.op) - u8(Op::kBeq)]), start_of(at + 4));
        emit_jump(instruction, at);
    }

    // Rotating the address turns a misaligned one into a huge index, so one comparison checks both.
    void try_memory(const Instruction& instruction, bool local, Label otherwise) {
        const u8 scale = u8(std::countr_zero(access_bytes(instruction.op)));
        add_to(rax, instruction.rs1, i32(u32(instruction.imm) - (local ? kLocalBase : 0)));
        as_.shift(Shift::kRor, rax, scale);
        const size_t limits = local ? offsetof(Core, local_units) : offsetof(Core, l1_units);
        as_.alu(Alu::kCmp, rax, in_core(limits + size_t{4} * scale));
        as_.jump_if(Condition::kNotBelow, otherwise);
        const Operand memory =
            local ? Operand(rbx, i32(offsetof(Hart, local)) - kHartBias, rax, scale) : Operand(r12, 0, rax, scale);
        if (is_load(instruction.op)) return emit_load(instruction, memory);
        if (!local) {
            as_.load(rcx, rax);
            as_.shift(Shift::kShr, rcx, u8(WatchedMemory::kLineShift - scale));
            as_.encode({0x80}, u8(Alu::kCmp), {r12, -i32(WatchedMemory::kMarkBytes), rcx});
            as_.byte(0);
            as_.jump_if(Condition::kNotEqual, otherwise);
        }
        as_.load(rcx, guest(instruction.rs2));
        if (scale == 1) as_.byte(0x66);
        as_.encode({u8(scale == 0 ? 0x88 : 0x89)}, rcx, memory);
    }

    void emit_load(const Instruction& instruction, const Operand& memory) {
        constexpr u8 kExtendingMoves[] = {0xBE, 0xB6, 0xBF, 0xB7};
        if (instruction.op == Op::kLw) {
            as_.load(rax, memory);
        } else {
            as_.encode({0x0F, kExtendingMoves[u8(instruction.op) - u8(Op::kLb)]}, rax, memory);
        }
        as_.store(guest(instruction.rd), rax);
    }

    void emit_bus_access(const Instruction& instruction, i32 at) {
        if (access_bytes(instruction.op) != 4) return interpret(instruction, at);
        add_to(rsi, instruction.rs1, instruction.imm);
        if (is_load(instruction.op)) {
            as_.set(rdx, instruction.rd);
            return call(shortcuts_.bus.load_word, at);
        }
        as_.load(rdx, guest(instruction.rs2));
        call(shortcuts_.bus.store_word, at);
    }

    void emit_access(const Instruction& instruction, i32 at) {
        if (points_[instruction.rs1] == Points::kAtRegisters) return emit_bus_access(instruction, at);
        const bool local_first = points_[instruction.rs1] == Points::kAtLocal;
        try_memory(instruction, local_first, cold([=, this, &instruction] {
                       const Label bus = as_.new_label();
                       try_memory(instruction, !local_first, bus);
                       as_.jump(start_of(at + 4));
                       as_.bind(bus);
                       emit_bus_access(instruction, at);
                       as_.jump(start_of(at + 4));
                   }));
    }

    void combine(Alu op, u8 rs2, i32 constant) {
        if (rs2 != 0) return as_.alu(op, rax, guest(rs2));
        if (constant != 0 || op != Alu::kAdd) as_.alu_constant(op, rax, constant);
    }

    void shift(Shift op, const Instruction& instruction) {
        if (instruction.rs2 == 0) return as_.shift(op, rax, u8(instruction.imm));
        as_.load(rcx, guest(instruction.rs2));
        as_.shift_by_cl(op, rax);
    }

    void set_if(Condition condition, const Instruction& instruction) {
        combine(Alu::kCmp, instruction.rs2, instruction.imm);
        as_.encode({0x0F, u8(0x90 | u8(condition))}, 0, rax);
        as_.encode({0x0F, 0xB6}, rax, rax);
    }

    void take_second_if(Condition condition, const Operand& second) {
        as_.alu(Alu::kCmp, rax, second);
        as_.encode({0x0F, u8(0x40 | u8(condition))}, rax, second);
    }

    void with_inverted(Alu op, const Operand& second) {
        as_.load(rcx, second);
        as_.invert(rcx);
        as_.alu(op, rax, rcx);
    }

    void multiply_high(bool first_signed, bool second_signed, const Operand& second) {
        if (first_signed) as_.encode({0x63}, rax, rax, Width::k64);
        second_signed ? as_.encode({0x63}, rcx, second, Width::k64) : as_.load(rcx, second);
        as_.encode({0x0F, 0xAF}, rax, rcx, Width::k64);
        as_.shift(Shift::kShr, rax, 32, Width::k64);
    }

    void divide_unsigned(bool remainder, const Operand& second) {
        const Label done = as_.new_label(), divide = as_.new_label();
        as_.load(rcx, second);
        as_.test(rcx);
        as_.jump_if(Condition::kNotEqual, divide);
        if (!remainder) as_.set(rax, ~0U);
        as_.jump(done);
        as_.bind(divide);
        as_.alu(Alu::kXor, rdx, rdx);
        as_.encode({0xF7}, 6, rcx);
        if (remainder) as_.load(rax, rdx);
        as_.bind(done);
    }

    /// False for the rare instructions that are left to the interpreter.
    bool emit_arithmetic(const Instruction& instruction) {
        const Op op = instruction.op;
        if (op == Op::kAdd && instruction.rs1 == 0 && instruction.rs2 == 0) {
            as_.set(guest(instruction.rd), u32(instruction.imm));
            return true;
        }
        if (op == Op::kAdd && instruction.rs1 == instruction.rd && instruction.rs2 == 0) {
            as_.alu_constant(Alu::kAdd, guest(instruction.rd), instruction.imm);
            return true;
        }
        const Operand second = guest(instruction.rs2);
        as_.load(rax, guest(instruction.rs1));
        switch (op) {
            case Op::kAdd: combine(Alu::kAdd, instruction.rs2, instruction.imm); break;
            case Op::kSub: combine(Alu::kSub, instruction.rs2, instruction.imm); break;
            case Op::kAnd: combine(Alu::kAnd, instruction.rs2, instruction.imm); break;
            case Op::kOr: combine(Alu::kOr, instruction.rs2, instruction.imm); break;
            case Op::kXor: combine(Alu::kXor, instruction.rs2, instruction.imm); break;
            case Op::kSll: shift(Shift::kShl, instruction); break;
            case Op::kSrl: shift(Shift::kShr, instruction); break;
            case Op::kSra: shift(Shift::kSar, instruction); break;
            case Op::kRol: shift(Shift::kRol, instruction); break;
            case Op::kRor: shift(Shift::kRor, instruction); break;
            case Op::kSlt: set_if(Condition::kLess, instruction); break;
            case Op::kSltu: set_if(Condition::kBelow, instruction); break;
            case Op::kMul: as_.encode({0x0F, 0xAF}, rax, second); break;
            case Op::kMulh: multiply_high(true, true, second); break;
            case Op::kMulhsu: multiply_high(true, false, second); break;
            case Op::kMulhu: multiply_high(false, false, second); break;
            case Op::kDivu: divide_unsigned(false, second); break;
            case Op::kRemu: divide_unsigned(true, second); break;
            case Op::kSh1add:
            case Op::kSh2add:
            case Op::kSh3add:
                as_.shift(Shift::kShl, rax, u8(u8(op) - u8(Op::kSh1add) + 1));
                as_.alu(Alu::kAdd, rax, second);
                break;
            case Op::kAndn: with_inverted(Alu::kAnd, second); break;
            case Op::kOrn: with_inverted(Alu::kOr, second); break;
            case Op::kXnor: with_inverted(Alu::kXor, second); break;
            case Op::kMin: take_second_if(Condition::kGreater, second); break;
            case Op::kMinu: take_second_if(Condition::kAbove, second); break;
            case Op::kMax: take_second_if(Condition::kLess, second); break;
            case Op::kMaxu: take_second_if(Condition::kBelow, second); break;
            case Op::kSextB: as_.encode({0x0F, 0xBE}, rax, rax); break;
            case Op::kSextH: as_.encode({0x0F, 0xBF}, rax, rax); break;
            case Op::kPack:
                as_.encode({0x0F, 0xB7}, rax, rax);
                if (instruction.rs2 == 0) break;
                as_.load(rcx, second);
                as_.shift(Shift::kShl, rcx, 16);
                as_.alu(Alu::kOr, rax, rcx);
                break;
            default: return false;
        }
        as_.store(guest(instruction.rd), rax);
        return true;
    }

    Assembler& as_;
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
        Assembler assembler(code_.data());
        stubs_ = emit_stubs(assembler);
        append(assembler.finish());
        stub_bytes_ = used_;
    }

    [[nodiscard]] NativeEntry entry() const override { return std::bit_cast<NativeEntry>(stubs_.enter); }

    void compile(Region& region) override {
        region.native = code_.data() + used_;
        Assembler assembler(region.native);
        RegionCompiler(assembler, stubs_, shortcuts_, region).compile();
        append(assembler.finish());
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
