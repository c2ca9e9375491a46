#include "riscv/execute.h"

#include <algorithm>
#include <bit>

namespace ttcpu::riscv {
namespace {

u32 aligned(const Core& core, u32 address, u32 bytes) {
    if ((address & (bytes - 1)) != 0 && !core.rounds_addresses) [[unlikely]]
        fail_at(FaultKind::kMisalignedAccess, address, "An access of {} bytes needs an address that {} divides.", bytes,
                bytes);
    return address & ~(bytes - 1);
}

u32 read_bytes(const u8* from, u32 bytes) {
    if (bytes == 4) return read_as<u32>(from);
    return bytes == 2 ? read_as<u16>(from) : *from;
}

void write_bytes(u8* to, u32 bytes, u32 value) {
    if (bytes == 4) return write_as(to, value);
    if (bytes == 2) return write_as(to, u16(value));
    *to = u8(value);
}

u32 generalised_reverse(u32 value, u32 control) {
    constexpr std::array<u32, 5> kLowHalves{0x5555'5555, 0x3333'3333, 0x0F0F'0F0F, 0x00FF'00FF, 0x0000'FFFF};
    for (u32 stage = 0; stage < 5; ++stage)
        if (flag(control, stage))
            value = (value & kLowHalves[stage]) << (1U << stage) | (value >> (1U << stage) & kLowHalves[stage]);
    return value;
}

u32 or_combine_bytes(u32 value) {
    u32 result = 0;
    for (u32 byte = 0xFF; byte != 0; byte <<= 8) result |= (value & byte) != 0 ? byte : 0;
    return result;
}

u32 execute_atomic(Core& core, u32 operation, u32 address, u32 operand) {
    u8* const word = core.l1->for_writing(aligned(core, address, 4), 4);
    const auto old = read_as<u32>(word);
    write_as(word, atomic_result(operation, old, operand));
    return old;
}

Flow jump(Hart& hart, u8 link, u32 target) {
    hart.x[link] = hart.pc + 4;
    hart.pc = target;
    return Flow::kJumped;
}

}  // namespace

u32 arithmetic(Op op, u32 a, u32 b) {
    const i64 signed_a = i32(a), signed_b = i32(b);  // wide, so that the one overflowing quotient is harmless
    switch (op) {
        case Op::kAdd: return a + b;
        case Op::kSub: return a - b;
        case Op::kAnd: return a & b;
        case Op::kOr: return a | b;
        case Op::kXor: return a ^ b;
        case Op::kSll: return a << (b & 31);
        case Op::kSrl: return a >> (b & 31);
        case Op::kSra: return u32(signed_a >> (b & 31));
        case Op::kSlt: return u32(signed_a < signed_b);
        case Op::kSltu: return u32(a < b);
        case Op::kMul: return a * b;
        case Op::kMulh: return u32(signed_a * signed_b >> 32);
        case Op::kMulhsu: return u32(signed_a * i64(b) >> 32);
        case Op::kMulhu: return u32(u64(a) * b >> 32);
        case Op::kDiv: return b == 0 ? ~0U : u32(signed_a / signed_b);
        case Op::kDivu: return b == 0 ? ~0U : a / b;
        case Op::kRem: return b == 0 ? a : u32(signed_a % signed_b);
        case Op::kRemu: return b == 0 ? a : a % b;
        case Op::kSh1add: return (a << 1) + b;
        case Op::kSh2add: return (a << 2) + b;
        case Op::kSh3add: return (a << 3) + b;
        case Op::kAndn: return a & ~b;
        case Op::kOrn: return a | ~b;
        case Op::kXnor: return ~(a ^ b);
        case Op::kMin: return u32(std::min(signed_a, signed_b));
        case Op::kMinu: return std::min(a, b);
        case Op::kMax: return u32(std::max(signed_a, signed_b));
        case Op::kMaxu: return std::max(a, b);
        case Op::kRol: return std::rotl(a, int(b & 31));
        case Op::kRor: return std::rotr(a, int(b & 31));
        case Op::kClz: return u32(std::countl_zero(a));
        case Op::kCtz: return u32(std::countr_zero(a));
        case Op::kCpop: return u32(std::popcount(a));
        case Op::kSextB: return u32(sign_extend(a, 8));
        case Op::kSextH: return u32(sign_extend(a, 16));
        case Op::kOrcB: return or_combine_bytes(a);
        case Op::kGrev: return generalised_reverse(a, b);
        default: return (a & 0xFFFF) | b << 16;  // pack
    }
}

bool is_taken(Op op, u32 a, u32 b) {
    switch (op) {
        case Op::kBeq: return a == b;
        case Op::kBne: return a != b;
        case Op::kBlt: return i32(a) < i32(b);
        case Op::kBge: return i32(a) >= i32(b);
        case Op::kBltu: return a < b;
        default: return a >= b;
    }
}

Loaded load(Core& core, u32 address, u32 bytes) {
    address = aligned(core, address, bytes);
    if (address < core.l1_units[0]) return {read_bytes(core.l1_data + address, bytes)};
    if (address - kLocalBase < core.local_units[0]) return {read_bytes(&core.hart->local[address - kLocalBase], bytes)};
    return core.bus->load(core, address, bytes);
}

bool store(Core& core, u32 address, u32 bytes, u32 value) {
    address = aligned(core, address, bytes);
    if (address < core.l1_units[0]) {
        write_bytes(core.l1->for_writing(address, bytes), bytes, value);
    } else if (address - kLocalBase < core.local_units[0]) {
        write_bytes(&core.hart->local[address - kLocalBase], bytes, value);
    } else {
        return core.bus->store(core, address, bytes, value);
    }
    return true;
}

u32 atomic_result(u32 operation, u32 old, u32 operand) {
    constexpr u32 kSwap = 1;
    constexpr std::array kOperations{Op::kAdd, Op::kXor, Op::kOr, Op::kAnd, Op::kMin, Op::kMax, Op::kMinu, Op::kMaxu};
    return operation == kSwap ? operand : arithmetic(kOperations[operation >> 2], old, operand);
}

void fail_illegal(const Core& core, u32 word) {
    fail_at(FaultKind::kIllegalInstruction, core.hart->pc, "{:#010x} is no instruction of this processor.", word);
}

[[gnu::flatten]] Flow execute(Core& core, const Instruction& instruction) {
    Hart& hart = *core.hart;
    const Op op = instruction.op;
    const u32 a = hart.x[instruction.rs1], b = hart.x[instruction.rs2], imm = u32(instruction.imm);
    u32& result = hart.x[instruction.rd];
    if (is_arithmetic(op)) {
        result = arithmetic(op, a, b + imm);
    } else if (is_load(op)) {
        const Loaded loaded = load(core, a + imm, access_bytes(op));
        if (!loaded.done) return Flow::kStalled;
        result = op == Op::kLb || op == Op::kLh ? u32(sign_extend(loaded.value, 8 * access_bytes(op))) : loaded.value;
    } else if (is_store(op)) {
        if (!store(core, a + imm, access_bytes(op), b)) return Flow::kStalled;
    } else if (is_branch(op)) {
        if (is_taken(op, a, b)) return jump(hart, kSink, hart.pc + imm);
    } else {
        switch (op) {
            case Op::kJal: return jump(hart, instruction.rd, hart.pc + imm);
            case Op::kJalr: return jump(hart, instruction.rd, (a + imm) & ~1U);
            case Op::kAuipc: result = hart.pc + imm; break;
            case Op::kFence: break;  // memory is always in order here, and the tiny data cache is not modelled
            case Op::kPause: return Flow::kPaused;
            case Op::kCsr: execute_csr(core, instruction); break;
            case Op::kAtomic: result = execute_atomic(core, imm >> 27, a, b); break;
            case Op::kFloat:
                if (!execute_float(core, imm)) return Flow::kStalled;
                break;
            case Op::kTensix:
                if (!core.bus->push_instruction(core, imm)) return Flow::kStalled;
                break;
            case Op::kVector: refuse(Missing::kRiscvVectors);
            default: fail_illegal(core, imm);
        }
    }
    hart.pc += 4;
    return Flow::kNext;
}

}  // namespace ttcpu::riscv
