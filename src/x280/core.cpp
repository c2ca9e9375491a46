// Fetching, and the hart's side of the integer instructions.
#include "x280/core.h"

#include "riscv/semantics.h"
#include "x280/compressed.h"

namespace ttcpu::x280 {

using riscv::Flow;
using riscv::Instruction;
using riscv::Op;

void Core::raise(Cause cause, u64 value) { throw Trap{cause, value}; }

void Core::read_bus(u64 address, void* data, u32 bytes) {
    if (!bus.load(address, data, bytes)) raise(Cause::kLoadFault, address);
}

void Core::write_bus(u64 address, const void* data, u32 bytes) {
    if (!bus.store(address, data, bytes)) raise(Cause::kStoreFault, address);
}

const u8* Core::cached_code(u64 line) const {
    const size_t index = line / kLineBytes % kCodeLines;
    return code_tags_[index] == ~line ? code_[index].bytes.data() : nullptr;
}

inline Core::CodeLine& Core::code_at(u64 address) {
    const size_t index = address / kLineBytes % kCodeLines;
    if (code_tags_[index] != ~line_of(address)) [[unlikely]] {
        code_tags_[index] = 0;
        if (!bus.fetch(line_of(address), code_[index].bytes.data())) raise(Cause::kFetchFault, address);
        code_tags_[index] = ~line_of(address);
        code_[index].decoded.fill({});
    }
    return code_[index];
}

Instruction Core::decode_at(u64 address) {
    const auto half = [&](u64 at) { return u32{read_as<u16>(&code_at(at).bytes[at % kLineBytes])}; };
    const u32 low = half(address);
    if ((low & 3) == 3) return riscv::decode(half(address + 2) << 16 | low, riscv::kRv64);
    Instruction instruction = riscv::decode(expand(low), riscv::kRv64);
    if (instruction.op == Op::kIllegal) instruction.imm = i32(low);
    instruction.is_compressed = 1;
    return instruction;
}

void Core::transfer(Archive& archive) {
    archive.plain(hart);
    archive.plain(code_tags_);
    for (u32 index = 0; index < kCodeLines; ++index)
        if (code_tags_[index] != 0) archive.plain(code_[index]);
}

void Core::run(u64 count) {
    end_ = hart.retired + count;
    try {
        execute_until_end();
    } catch (const Trap& trap) {
        take_exception(trap);
    }
    hart.x[riscv::kSink] = 0;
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
            case Op::kFenceI: core_.code_tags_.fill(0); break;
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

void Core::execute_until_end() {
    Interpreter interpreter(*this);
    for (u64& pc = interpreter.pc; hart.retired < end_; hart.pc = pc, ++hart.retired) {
        Instruction& slot = code_at(pc).decoded[pc % kLineBytes / 2];
        if (slot.op == Op::kUndecoded) [[unlikely]]
            slot = decode_at(pc);
        const Instruction instruction = slot;
        if (riscv::execute_on(interpreter, instruction) == Flow::kNext) pc += instruction.bytes();
    }
}

u64 Core::execute_atomic(u32 word) {
    constexpr u32 kLoadReserved = 2, kStoreConditional = 3;
    const u32 function = word >> 27, bytes = 1U << field(word, 12, 3);
    require_legal(function == kLoadReserved ? field(word, 20, 5) == 0 : function < 4 || function % 4 == 0, word);
    const u64 address = hart.x[field(word, 15, 5)];
    const auto b = u64(extend(hart.x[field(word, 20, 5)], 8 * bytes));
    const bool only_loads = function == kLoadReserved, reserves = only_loads || function == kStoreConditional;
    if (address % bytes != 0) raise(only_loads ? Cause::kMisalignedLoad : Cause::kMisalignedStore, address);
    if (bus.begin_atomic(address) < (reserves ? Bus::Atomics::kReservationsToo : Bus::Atomics::kOperations))
        raise(only_loads ? Cause::kLoadFault : Cause::kStoreFault, address);
    if (function == kStoreConditional) {
        const bool holds = hart.reservation == ~address;
        hart.reservation = 0;
        if (holds) store(address, bytes, b);
        return u64(!holds);
    }
    const auto a = u64(extend(load(address, bytes), 8 * bytes));
    if (only_loads) {
        hart.reservation = ~address;
    } else {
        store(address, bytes, riscv::atomic_result(function, a, b));
    }
    return a;
}

}  // namespace ttcpu::x280
