// Running: in host code where there is some, and else interpreted, which so comes to be compiled.
#include "x280/core.h"

#include <utility>

#include "riscv/semantics.h"

namespace ttcpu::x280 {

using riscv::Flow;
using riscv::Instruction;
using riscv::Op;
using riscv::Stop;

Core::Core(Bus& surroundings, CodeStore& code, u32 hart_id)
    : bus(surroundings), jumps(&code.jumps(hart_id)), id(hart_id), code_(code) {
    switch_to(Mode::kMachine);
}

void Core::raise(Cause cause, u64 value) { throw Trap{cause, value}; }

std::optional<u64> Core::physical_address(u64 address, bool as_supervisor) const {
    const Satp satp(hart.satp);
    if (satp.is_bare() || (hart.mode == Mode::kMachine && !as_supervisor)) return address;
    const auto leaf = walk(satp, address, [&](u64 physical) {
        u64 entry = 0;
        return bus.peek(physical, &entry, sizeof entry) ? entry : 0;
    });
    return leaf ? std::optional(leaf->frame + address % kPageBytes) : std::nullopt;
}

void Core::follow_registers() {
    mmu.forget_shortcuts();
    switch_to(hart.mode);
}

void Core::begin_turn() {
    hart.reservation = 0;  // others have run since
    window.is_stale = true;
}

void Core::transfer(Archive& archive) {
    archive.plain(hart);
    mmu.transfer(archive);
    if (archive.restores()) window.is_stale = true;
}

/// The executor of riscv/semantics.h. Nothing stalls: what cannot be done traps.
class Core::Interpreter {
public:
    explicit Interpreter(Core& core) : x(core.hart.x), pc(core.hart.pc), core_(core) {}

    static constexpr bool runs(riscv::Category /*category*/) { return true; }

    template <class Value>
    [[gnu::always_inline]] bool load(u64 address, u64& result) {
        // NOLINTNEXTLINE(bugprone-signed-char-misuse): lb extends the sign
        result = u64(Value(core_.load(address, sizeof(Value))));
        return true;
    }

    template <class Value>
    [[gnu::always_inline]] bool store(u64 address, u64 value) {
        core_.store(address, sizeof(Value), value);
        return true;
    }

    Flow branch(bool is_taken, u64 target) {
        if (!is_taken) return Flow::kNext;
        pc = target;
        return Flow::kJumped;
    }

    [[gnu::always_inline]] Flow execute_other(const Instruction& instruction) {
        const auto word = u32(instruction.imm);
        switch (instruction.op) {
            case Op::kSystem: return branch(true, core_.execute_system(word));
            case Op::kFenceI:
                core_.code_.fence(core_.id);
                core_.window.is_stale = true;
                break;
            case Op::kAtomic: x[instruction.rd] = core_.execute_atomic(word); break;
            case Op::kFloatTransfer: execute_float_transfer(core_, word); break;
            case Op::kFloat: execute_float(core_, word); break;
            case Op::kVector: execute_vector(core_, word); break;
            default: raise(Cause::kIllegalInstruction, word);
        }
        return Flow::kNext;
    }

    std::array<u64, 33>& x;
    u64 pc;

private:
    Core& core_;
};

/// Returns whether it has made a jump that may close a loop.
bool Core::execute(const Instruction& instruction) {
    Interpreter interpreter(*this);
    const bool has_jumped = riscv::execute_on(interpreter, instruction) == Flow::kJumped;
    hart.pc = has_jumped ? interpreter.pc : hart.pc + instruction.bytes();
    hart.x[riscv::kSink] = 0;
    ++hart.retired;
    if (!has_jumped || instruction.op == Op::kSystem) return false;
    if (instruction.op != Op::kJalr) return instruction.imm <= 0;
    window.is_stale = true;
    return true;
}

/// False if no region can hold the instruction at the pc.
bool Core::move_window() {
    window.is_stale = true;
    const Jumps::Entry* const found = code_.find(id, mmu.translate(hart.pc, Purpose::kFetch), bus);
    if (found == nullptr) return false;
    window = {found->code, hart.pc - found->offset, false};
    return true;
}

// For an instruction that lies in two pages, which is not cached, and to say which half cannot be fetched.
Instruction Core::fetch_alone() {
    const auto half_at = [&](u64 address) {
        const u64 physical = mmu.translate(address, Purpose::kFetch);
        std::array<u8, kLineBytes> line{};
        if (!bus.fetch(line_of(physical), line.data())) raise(Cause::kFetchFault, address);
        return u32{read_as<u16>(&line[physical % kLineBytes])};
    };
    const u32 low = half_at(hart.pc);
    return decode(is_compressed(low) ? low : half_at(hart.pc + 2) << 16 | low);
}

bool Core::step() {
    yields_ = false;
    try {
        const bool is_cached = has_pc_in_window() || move_window();
        return execute(is_cached ? window.code->region.instructions[word_of_pc()] : fetch_alone()) || yields_;
    } catch (const Trap& trap) {
        take_exception(trap);
        return true;
    }
}

bool Core::run(u32 count) {
    end_ = hart.retired + count;
    yields_ = false;
    try {
        return run_until_end();
    } catch (const Trap& trap) {
        take_exception(trap);
        return true;
    }
}

bool Core::run_until_end() {
    while (!yields_) {
        if (code_.is_marked(hart.pc)) return false;
        const bool is_arrival = !has_pc_in_window();
        if (is_arrival && !move_window()) {
            if (execute(fetch_alone()) && hart.retired >= end_) return true;
            continue;
        }
        Code& code = *window.code;
        const auto word = u32(word_of_pc());
        if (code.translation) {
            if (const u8* const native = code.translation->entry(word).load(std::memory_order_relaxed)) {
                enter_native(native);
                continue;
            }
            if (!code.has_mark && code.translation->note(word, is_arrival, 0, 0)) code_.compile(code, *this);
        }
        const Instruction& instruction = code.region.instructions[word];
        const u64 next = hart.pc + instruction.bytes();
        const bool may_loop = execute(instruction);
        if (code.translation && is_branch(instruction.op)) code.translation->note_branch(word, hart.pc != next);
        if (may_loop && hart.retired >= end_) return true;
    }
    return true;
}

void Core::enter_native(const u8* native) {
    fuel = 4 * i32(end_ - hart.retired);
    const auto stop = Stop(code_.native_entry()(this, native));
    if (stop == Stop::kFaulted) std::rethrow_exception(std::exchange(thrown_, nullptr));
    count_fuel();
    if (stop == Stop::kOutOfFuel) yield();
    if (stop == Stop::kOutOfFuel || stop == Stop::kNeedsCode) window.is_stale = true;
}

u32 Core::native_step(Core& core, const Instruction& instruction) noexcept try {
    core.count_fuel();
    try {
        core.execute(instruction);
    } catch (const Trap& trap) {
        core.take_exception(trap);
    }
    core.fuel -= 4;
    return u32(core.yields_ || core.window.is_stale ? Stop::kYielded : Stop::kNone);
} catch (...) {
    core.thrown_ = std::current_exception();
    return u32(Stop::kFaulted);
}

u64 Core::execute_atomic(u32 word) {
    constexpr u32 kLoadReserved = 2, kStoreConditional = 3;
    const u32 function = word >> 27, bytes = 1U << field(word, 12, 3);
    require_legal(function == kLoadReserved ? field(word, 20, 5) == 0 : function < 4 || function % 4 == 0, word);
    const u64 address = hart.x[field(word, 15, 5)];
    const auto b = u64(extend(hart.x[field(word, 20, 5)], 8 * bytes));
    const bool only_loads = function == kLoadReserved, reserves = only_loads || function == kStoreConditional;
    if (address % bytes != 0) raise(only_loads ? Cause::kMisalignedLoad : Cause::kMisalignedStore, address);
    const Purpose purpose = only_loads ? Purpose::kLoad : Purpose::kStore;
    const u64 physical = mmu.translate(address, purpose);
    if (bus.begin_atomic(physical) < (reserves ? Bus::Atomics::kReservationsToo : Bus::Atomics::kOperations))
        raise_access_fault(purpose, address);
    if (function == kStoreConditional) {
        const bool holds = std::exchange(hart.reservation, 0) == ~physical;
        if (holds) store(address, bytes, b);
        return u64(!holds);
    }
    u64 old = 0;
    accessed_ = address;
    if (!read_physical(physical, &old, bytes)) raise_access_fault(purpose, address);
    const auto a = u64(extend(old, 8 * bytes));
    if (only_loads) {
        hart.reservation = ~physical;
    } else {
        store(address, bytes, riscv::atomic_result(function, a, b));
    }
    return a;
}

}  // namespace ttcpu::x280
