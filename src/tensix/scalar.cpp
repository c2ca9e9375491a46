// The scalar unit, which works on a thread's 64 registers. Manual: ScalarUnit.md.
#include "chips/tile_map.h"
#include "tensix/units.h"

namespace ttcpu::tensix {
namespace {

u8* gpr_bytes(Thread& thread, size_t offset) { return reinterpret_cast<u8*>(thread.gprs.data()) + offset; }
u64 line_address(const Thread& thread, const MemoryOperands& op) { return u64{16} * thread.gprs[op.addr_reg]; }
u64 word_address(const Thread& thread, const AtomicOperands& op) { return line_address(thread, op) + u64{4} * op.ofs; }

/// 128 bits come from four registers, the first of which is a multiple of four.
constexpr u32 first_of_four(u32 gpr) { return gpr & ~3U; }

bool setdmareg(Coprocessor& /*tensix*/, Thread& thread, const SetDmaReg& op) {
    refuse_if(op.is_special, Missing::kPackerStatistics);
    write_as(gpr_bytes(thread, size_t{2} * op.result_half_reg), u16(op.new_value));
    return true;
}

u32 right_operand(const Thread& thread, const DmaRegArithmetic& op) {
    return op.right_is_immediate ? op.right : thread.gprs[op.right];
}

bool adddmareg(Coprocessor& /*tensix*/, Thread& thread, const DmaRegArithmetic& op) {
    thread.gprs[op.result_reg] = thread.gprs[op.left_reg] + right_operand(thread, op);
    return true;
}

bool subdmareg(Coprocessor& /*tensix*/, Thread& thread, const DmaRegArithmetic& op) {
    thread.gprs[op.result_reg] = thread.gprs[op.left_reg] - right_operand(thread, op);
    return true;
}

bool muldmareg(Coprocessor& /*tensix*/, Thread& thread, const DmaRegArithmetic& op) {
    thread.gprs[op.result_reg] = (thread.gprs[op.left_reg] & 0xFFFF) * (right_operand(thread, op) & 0xFFFF);
    return true;
}

u32 by_mode(u32 mode, std::initializer_list<u32> results) {
    require_defined(mode < results.size(), "The scalar unit has no such operation.");
    return results.begin()[mode];
}

bool bitwopdmareg(Coprocessor& /*tensix*/, Thread& thread, const DmaRegWithMode& op) {
    const u32 left = thread.gprs[op.left_reg], right = right_operand(thread, op);
    thread.gprs[op.result_reg] = by_mode(op.mode, {left & right, left | right, left ^ right});
    return true;
}

bool shiftdmareg(Coprocessor& /*tensix*/, Thread& thread, const DmaRegWithMode& op) {
    const u32 left = thread.gprs[op.left_reg], by = right_operand(thread, op) % 32;
    thread.gprs[op.result_reg] = by_mode(op.mode, {left << by, left >> by});
    return true;
}

bool cmpdmareg(Coprocessor& /*tensix*/, Thread& thread, const DmaRegWithMode& op) {
    const u32 left = thread.gprs[op.left_reg], right = right_operand(thread, op);
    thread.gprs[op.result_reg] = by_mode(op.mode, {u32(left > right), u32(left < right), u32(left == right)});
    return true;
}

void set_address_counter(Coprocessor& tensix, const Thread& thread, const Reg2Flop& op) {
    const u32 owner = op.target == Reg2Flop::kAdcOfThreadSel ? op.thread_sel : thread.index, bytes = 8 >> op.size_sel;
    if (owner >= kThreads || op.adc_sel > kPackerCounters) return;
    u32 value = 0;
    if (op.size_sel != 0 && op.shift8 % bytes == 0) value = field(thread.gprs[op.input_reg], 8 * op.shift8, 8 * bytes);
    Counter& counter = tensix.threads[owner].address_counters[op.adc_sel][op.channel][op.xyzw];
    u32& target = op.cr ? counter.carriage : counter.value;
    target = value & kAddressCounterMasks[op.xyzw];
}

bool reg2flop(Coprocessor& tensix, Thread& thread, const Reg2Flop& op) {
    if (op.to_adc) {
        set_address_counter(tensix, thread, op);
        return true;
    }
    const ConfigLayout& layout = tensix.spec.config;
    const u32 count = op.size_sel == 0 ? 4 : 1, index = layout.thcon + round_down(op.thcon_cfg_index, count);
    require_defined(op.target == Reg2Flop::kThconConfig && index < layout.first_global,
                    "REG2FLOP names a register outside THCON's.");
    for (u32 n = 0; n < count; ++n)
        tensix.write_config(thread.settings.bank, index + n, thread.gprs[round_down(op.input_reg, count) + n]);
    return true;
}

/// The offset of LOADIND and STOREIND, which then moves on.
u32 take_offset(Thread& thread, const IndirectOperands& op) {
    constexpr u16 kSteps[] = {0, 2, 4, 16};
    u8* const half = gpr_bytes(thread, size_t{2} * op.offset_half_reg);
    const auto offset = read_as<u16>(half);
    write_as(half, u16(offset + kSteps[op.offset_increment]));
    return offset;
}

struct Indirect {
    u64 address;
    u8* registers;
    u32 bytes;
};

Indirect indirect(Thread& thread, const IndirectOperands& op, u32 size) {
    const u32 bytes = size == 0 ? 16 : 8 >> size, gpr = size == 0 ? first_of_four(op.data_reg) : op.data_reg;
    const u64 line = line_address(thread, op);
    return {(line + take_offset(thread, op)) & ~u64(bytes - 1), gpr_bytes(thread, size_t{4} * gpr), bytes};
}

bool loadind(Coprocessor& tensix, Thread& thread, const LoadInd& op) {
    const Indirect access = indirect(thread, op, op.size);
    std::memcpy(access.registers, tensix.read_l1(access.address, access.bytes), access.bytes);
    return true;
}

bool store_to_src(Coprocessor& tensix, Thread& thread, const StoreInd& op) {
    const u32 file = op.store_to_src_b ? 1 : 0;
    if (!tensix.src[file].can_fill()) return false;
    const u32 base = thread.gprs[op.addr_reg], address = field(base + (take_offset(thread, op) >> 4), 0, 20);
    if (file == 0 && address < 16) return true;
    const bool absolute = file == 0 && flag(thread.config[tensix.spec.thread_config.src_set], 2);
    const u32 row = address / 4 - (file == 0 ? 4 : 0);
    require_defined(row < (absolute ? kSrcRows : 16), "STOREIND writes past the rows of Src that it may.");
    WordRow& target =
        *tensix.write_src(file, tensix.src[file].unpack_bank, row + (absolute ? 0 : thread.unpack_row[file]));
    for (u32 n = 0; n < 2; ++n) {
        const u32 pair = thread.gprs[first_of_four(op.data_reg) + n];
        target[address % 4 * 4 + 2 * n] = cell_from_raw(pair) << 16;
        target[address % 4 * 4 + 2 * n + 1] = pair & kBf16Mask;
    }
    return true;
}

bool storeind(Coprocessor& tensix, Thread& thread, const StoreInd& op) {
    if (op.to_l1) {
        const Indirect access = indirect(thread, op, op.size);
        std::memcpy(tensix.write_l1(access.address, access.bytes), access.registers, access.bytes);
        return true;
    }
    if (!op.to_mmio) return store_to_src(tensix, thread, op);
    const u32 base = thread.gprs[op.addr_reg], value = thread.gprs[op.data_reg];
    tensix.surroundings.write_register(map::kLocalRam.start + ((base + (take_offset(thread, op) >> 4)) & 0xF'FFFC),
                                       value);
    return true;
}

bool loadreg(Coprocessor& tensix, Thread& thread, const RegisterAccess& op) {
    thread.gprs[op.data_reg] = tensix.surroundings.read_register(map::kLocalRam.start + 4 * op.addr_lo);
    return true;
}

bool storereg(Coprocessor& tensix, Thread& thread, const RegisterAccess& op) {
    tensix.surroundings.write_register(map::kLocalRam.start + 4 * op.addr_lo, thread.gprs[op.data_reg]);
    return true;
}

bool xmov(Coprocessor& tensix, Thread& thread, const NoOperands& /*op*/) {
    const u32* const registers = &tensix.config_of(thread)[tensix.spec.config.thcon + 24];
    tensix.surroundings.move(registers[1] << 4, registers[0] << 4, field(registers[2], 0, 16) << 4, registers[2] >> 30);
    return true;
}

/// Adds to the low `width` bits of a word of L1, and returns the old word.
u32 increment(Coprocessor& tensix, u64 address, u32 by, u32 width) {
    u8* const target = tensix.write_l1(address, 4);
    const auto old = read_as<u32>(target);
    write_as(target, merge_bits(low_mask(width), old + by, old));
    return old;
}

bool wait_for_memory(Coprocessor& tensix) {
    tensix.polls_memory = true;
    return false;
}

bool atincget(Coprocessor& tensix, Thread& thread, const AtIncGet& op) {
    thread.gprs[op.data_reg] = increment(tensix, word_address(thread, op), thread.gprs[op.data_reg], op.int_width);
    return true;
}

bool atincgetptr(Coprocessor& tensix, Thread& thread, const AtIncGetPtr& op) {
    const auto [read, written] = read_as<std::array<u32, 2>>(tensix.read_l1(line_address(thread, op), 16));
    const u32 capacity = 1U << (op.int_width - 1) % 16;
    const bool empty = read == written, full = !empty && (written - read) % capacity == 0;
    if (op.pushes ? full : empty) return wait_for_memory(tensix);
    const u32 by = op.no_incr ? 0 : 1U << op.incr_log2;
    thread.gprs[op.data_reg] = increment(tensix, word_address(thread, op), by, op.int_width);
    return true;
}

bool atswap(Coprocessor& tensix, Thread& thread, const AtSwap& op) {
    std::array<u32, 4> data{};
    for (u32 n = 0; n < 4; ++n)
        if (!op.single_data_reg || n == op.data_reg % 4) data[n] = thread.gprs[first_of_four(op.data_reg) + n];
    u8* const line = tensix.write_l1(line_address(thread, op), 16);
    for (u32 n = 0; n < 8; ++n)
        if (flag(op.mask, n)) write_as(line + size_t{2} * n, u16(data[n / 2] >> 16 * (n % 2)));
    return true;
}

bool atcas(Coprocessor& tensix, Thread& thread, const AtCas& op) {
    const u64 address = word_address(thread, op);
    if (read_as<u32>(tensix.read_l1(address, 4)) != op.cmp_val) return wait_for_memory(tensix);
    write_as(tensix.write_l1(address, 4), op.set_val);
    return true;
}

constexpr Instruction kScalarRows[] = {
    row<xmov>(0x40, "XMOV", Unit::kMover, kL1, kL1 | kBackendConfig),
    row<setdmareg>(0x45, "SETDMAREG", Unit::kScalar, kNone, kGprs),
    row<no_effect<FlushDma>>(0x46, "FLUSHDMA", Unit::kScalar, kNone, kNone, {2, 2}),
    row<reg2flop>(0x48, "REG2FLOP", Unit::kScalar, kGprs, kBackendConfig | kAdcs, {2, 2}),
    row<loadind>(0x49, "LOADIND", Unit::kScalar, kGprs | kL1, kGprs, {3, 11}),
    row<adddmareg>(0x58, "ADDDMAREG", Unit::kScalar, kGprs, kGprs, {3, 3}),
    row<subdmareg>(0x59, "SUBDMAREG", Unit::kScalar, kGprs, kGprs, {3, 3}),
    row<muldmareg>(0x5A, "MULDMAREG", Unit::kScalar, kGprs, kGprs, {3, 3}),
    row<bitwopdmareg>(0x5B, "BITWOPDMAREG", Unit::kScalar, kGprs, kGprs, {3, 3}),
    row<shiftdmareg>(0x5C, "SHIFTDMAREG", Unit::kScalar, kGprs, kGprs, {3, 3}),
    row<cmpdmareg>(0x5D, "CMPDMAREG", Unit::kScalar, kGprs, kGprs, {3, 3}),
    row<no_effect<NoOperands>>(0x60, "DMANOP", Unit::kScalar, kNone, kNone),
    row<atincget>(0x61, "ATINCGET", Unit::kScalar, kGprs | kL1, kGprs | kL1, {3, 11}),
    row<atincgetptr>(0x62, "ATINCGETPTR", Unit::kScalar, kGprs | kL1, kGprs | kL1, {15, 15}),
    row<atswap>(0x63, "ATSWAP", Unit::kScalar, kGprs, kL1, {3, 3}),
    row<atcas>(0x64, "ATCAS", Unit::kScalar, kGprs | kL1, kL1, {15, 15}),
    row<storeind>(0x66, "STOREIND", Unit::kScalar, kGprs | kSrcBanks, kGprs | kL1 | kMmio | kSrcA | kSrcB, {3, 3}),
    row<storereg>(0x67, "STOREREG", Unit::kScalar, kGprs, kMmio, {3, 3}),
    row<loadreg>(0x68, "LOADREG", Unit::kScalar, kMmio, kGprs, {3, 11}),
};

}  // namespace

Rows scalar_rows() { return kScalarRows; }

}  // namespace ttcpu::tensix
