// Fetching, and the integer instructions.
#include "x280/core.h"

#include <algorithm>
#include <bit>

namespace ttcpu::x280 {
namespace {

constexpr u64 word_result(u64 value) { return u64(i64(i32(value))); }

u64 quotient(i64 a, i64 b) { return b == 0 ? ~u64{0} : b == -1 ? -u64(a) : u64(a / b); }
u64 remainder(i64 a, i64 b) { return b == 0 ? u64(a) : b == -1 ? 0 : u64(a % b); }

u64 or_combine(u64 value) {
    for (u32 at = 0; at < 64; at += 8)
        if (u8(value >> at) != 0) value |= u64{0xFF} << at;
    return value;
}

}  // namespace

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
    return decode((low & 3) == 3 ? half(address + 2) << 16 | low : low);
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
    hart.x[Instruction::kDiscard] = 0;
}

void Core::execute_until_end() {
    for (u64 pc = hart.pc; hart.retired < end_; hart.pc = pc, ++hart.retired) {
        Instruction& slot = code_at(pc).decoded[pc % kLineBytes / 2];
        if (slot.op == Op::kUndecoded) [[unlikely]]
            slot = decode_at(pc);
        const Instruction in = slot;
        const auto offset = u64(i64{in.immediate});
        const auto word = u32(in.immediate);
        const u64 a = hart.x[in.rs1], rs2 = hart.x[in.rs2], b = rs2 + offset, target = pc + offset;
        u64& d = hart.x[in.rd];
        pc += in.bytes;
        // clang-format off
        switch (in.op) {
            case Op::kUndecoded:
            case Op::kIllegal: raise(Cause::kIllegalInstruction, word);
            case Op::kAuipc: d = target; break;
            case Op::kJal: d = pc; pc = target; break;
            case Op::kJalr: d = pc; pc = (a + offset) & ~u64{1}; break;
            case Op::kBeq: if (a == rs2) pc = target; break;
            case Op::kBne: if (a != rs2) pc = target; break;
            case Op::kBlt: if (i64(a) < i64(rs2)) pc = target; break;
            case Op::kBge: if (i64(a) >= i64(rs2)) pc = target; break;
            case Op::kBltu: if (a < rs2) pc = target; break;
            case Op::kBgeu: if (a >= rs2) pc = target; break;
            case Op::kLb: d = u64(extend(load(a + offset, 1), 8)); break;
            case Op::kLh: d = u64(extend(load(a + offset, 2), 16)); break;
            case Op::kLw: d = word_result(load(a + offset, 4)); break;
            case Op::kLd: d = load(a + offset, 8); break;
            case Op::kLbu: d = load(a + offset, 1); break;
            case Op::kLhu: d = load(a + offset, 2); break;
            case Op::kLwu: d = load(a + offset, 4); break;
            case Op::kSb: store(a + offset, 1, rs2); break;
            case Op::kSh: store(a + offset, 2, rs2); break;
            case Op::kSw: store(a + offset, 4, rs2); break;
            case Op::kSd: store(a + offset, 8, rs2); break;
            case Op::kAdd: d = a + b; break;
            case Op::kSub: d = a - b; break;
            case Op::kSll: d = a << b % 64; break;
            case Op::kSlt: d = u64(i64(a) < i64(b)); break;
            case Op::kSltu: d = u64(a < b); break;
            case Op::kXor: d = a ^ b; break;
            case Op::kSrl: d = a >> b % 64; break;
            case Op::kSra: d = u64(i64(a) >> b % 64); break;
            case Op::kOr: d = a | b; break;
            case Op::kAnd: d = a & b; break;
            case Op::kAddw: d = word_result(a + b); break;
            case Op::kSubw: d = word_result(a - b); break;
            case Op::kSllw: d = word_result(a << b % 32); break;
            case Op::kSrlw: d = word_result(u32(a) >> b % 32); break;
            case Op::kSraw: d = u64(i64(i32(a)) >> b % 32); break;
            case Op::kMul: d = a * b; break;
            case Op::kMulh: d = u64(i128{i64(a)} * i64(b) >> 64); break;
            case Op::kMulhsu: d = u64(i128{i64(a)} * i128{b} >> 64); break;
            case Op::kMulhu: d = u64(u128{a} * b >> 64); break;
            case Op::kDiv: d = quotient(i64(a), i64(b)); break;
            case Op::kDivu: d = b == 0 ? ~u64{0} : a / b; break;
            case Op::kRem: d = remainder(i64(a), i64(b)); break;
            case Op::kRemu: d = b == 0 ? a : a % b; break;
            case Op::kMulw: d = word_result(a * b); break;
            case Op::kDivw: d = word_result(quotient(i32(a), i32(b))); break;
            case Op::kDivuw: d = word_result(quotient(u32(a), u32(b))); break;
            case Op::kRemw: d = word_result(remainder(i32(a), i32(b))); break;
            case Op::kRemuw: d = word_result(remainder(u32(a), u32(b))); break;
            case Op::kAddUw: d = u32(a) + b; break;
            case Op::kSh1add: d = (a << 1) + b; break;
            case Op::kSh2add: d = (a << 2) + b; break;
            case Op::kSh3add: d = (a << 3) + b; break;
            case Op::kSh1addUw: d = (u64{u32(a)} << 1) + b; break;
            case Op::kSh2addUw: d = (u64{u32(a)} << 2) + b; break;
            case Op::kSh3addUw: d = (u64{u32(a)} << 3) + b; break;
            case Op::kSlliUw: d = u64{u32(a)} << b % 64; break;
            case Op::kAndn: d = a & ~b; break;
            case Op::kOrn: d = a | ~b; break;
            case Op::kXnor: d = ~(a ^ b); break;
            case Op::kClz: d = u64(std::countl_zero(a)); break;
            case Op::kClzw: d = u64(std::countl_zero(u32(a))); break;
            case Op::kCtz: d = u64(std::countr_zero(a)); break;
            case Op::kCtzw: d = u64(std::countr_zero(u32(a))); break;
            case Op::kCpop: d = u64(std::popcount(a)); break;
            case Op::kCpopw: d = u64(std::popcount(u32(a))); break;
            case Op::kMax: d = u64(std::max(i64(a), i64(b))); break;
            case Op::kMaxu: d = std::max(a, b); break;
            case Op::kMin: d = u64(std::min(i64(a), i64(b))); break;
            case Op::kMinu: d = std::min(a, b); break;
            case Op::kSextB: d = u64(extend(a, 8)); break;
            case Op::kSextH: d = u64(extend(a, 16)); break;
            case Op::kZextH: d = u16(a); break;
            case Op::kRol: d = std::rotl(a, int(b % 64)); break;
            case Op::kRolw: d = word_result(std::rotl(u32(a), int(b % 32))); break;
            case Op::kRor: d = std::rotr(a, int(b % 64)); break;
            case Op::kRorw: d = word_result(std::rotr(u32(a), int(b % 32))); break;
            case Op::kOrcB: d = or_combine(a); break;
            case Op::kRev8: d = __builtin_bswap64(a); break;
            case Op::kFence: break;  // every access is complete when its instruction is
            case Op::kFenceI: code_tags_.fill(0); break;
            case Op::kAtomic: d = execute_atomic(word); break;
            case Op::kSystem: pc = execute_system(word); break;
            case Op::kFloatTransfer: execute_float_transfer(*this, word); break;
            case Op::kFloat: execute_float(*this, word); break;
            case Op::kVector: execute_vector(*this, word); break;
        }
        // clang-format on
    }
}

u64 Core::execute_atomic(u32 word) {
    enum : u8 {
        kAdd,
        kSwap,
        kLoadReserved,
        kStoreConditional,
        kXor,
        kOr = 8,
        kAnd = 12,
        kMin = 16,
        kMax = 20,
        kMinu = 24
    };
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
    u64 result = 0;
    switch (function) {
        case kLoadReserved: hart.reservation = ~address; return a;
        case kAdd: result = a + b; break;
        case kSwap: result = b; break;
        case kXor: result = a ^ b; break;
        case kOr: result = a | b; break;
        case kAnd: result = a & b; break;
        case kMin: result = u64(std::min(i64(a), i64(b))); break;
        case kMax: result = u64(std::max(i64(a), i64(b))); break;
        case kMinu: result = std::min(a, b); break;
        default: result = std::max(a, b);
    }
    store(address, bytes, result);
    return a;
}

}  // namespace ttcpu::x280
