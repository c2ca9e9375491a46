// The scalar unit, which works on a thread's 64 registers. Manual: ScalarUnit.md.
#include "tensix/units.h"

namespace ttcpu::tensix {
namespace {

constexpr u32 kRegisterBase = 0xFFB0'0000;

u8* gpr_bytes(Thread& thread, size_t offset) { return reinterpret_cast<u8*>(thread.gprs.data()) + offset; }
u32& data_register(Thread& thread, u32 word) { return thread.gprs[field(word, 6, 6)]; }
u32 address_register(const Thread& thread, u32 word) { return thread.gprs[field(word, 0, 6)]; }
u64 line_address(const Thread& thread, u32 word) { return u64{16} * address_register(thread, word); }

/// The offset of LOADIND and STOREIND, which then moves on.
u32 take_offset(Thread& thread, u32 word) {
    constexpr u16 kSteps[] = {0, 2, 4, 16};
    u8* const half = gpr_bytes(thread, size_t{2} * field(word, 14, 7));
    const auto offset = read_as<u16>(half);
    write_as(half, u16(offset + kSteps[field(word, 12, 2)]));
    return offset;
}

struct Indirect {
    u64 address;
    u8* registers;
    u32 bytes;
};

Indirect indirect(Thread& thread, u32 word, u32 size_code) {
    const u32 bytes = size_code == 0 ? 16 : 8 >> size_code;
    const u64 line = line_address(thread, word);
    return {(line + take_offset(thread, word)) & ~u64(bytes - 1),
            gpr_bytes(thread, size_t{4} * (field(word, 6, 6) & (size_code == 0 ? 60 : 63))), bytes};
}

bool store_to_src(Coprocessor& tensix, Thread& thread, u32 word) {
    const u32 file = field(word, 21, 1);
    if (!tensix.src[file].can_fill()) return false;
    const u32 base = address_register(thread, word), address = field(base + (take_offset(thread, word) >> 4), 0, 20);
    if (file == 0 && address < 16) return true;
    const bool absolute = file == 0 && flag(thread.config[tensix.spec.thread_config.src_set], 2);
    const u32 row = address / 4 - (file == 0 ? 4 : 0);
    require_defined(row < (absolute ? kSrcRows : 16), "STOREIND writes past the rows of Src that it may.");
    WordRow& target =
        *tensix.write_src(file, tensix.src[file].unpack_bank, row + (absolute ? 0 : thread.unpack_row[file]));
    for (u32 n = 0; n < 2; ++n) {
        const u32 pair = thread.gprs[(field(word, 6, 6) & 60) + n];
        target[address % 4 * 4 + 2 * n] = cell_from_raw(pair) << 16;
        target[address % 4 * 4 + 2 * n + 1] = pair & kBf16Mask;
    }
    return true;
}

void set_address_counter(Coprocessor& tensix, Thread& thread, u32 word) {
    const u32 size_code = field(word, 22, 2), byte = field(word, 18, 2), user = field(word, 9, 2),
              dimension = field(word, 6, 2);
    const u32 owner = flag(word, 20) ? field(word, 16, 2) : thread.index, bytes = 8 >> size_code;
    if (owner >= kThreads || user == 3) return;
    const u32 value =
        size_code != 0 && byte % bytes == 0 ? field(address_register(thread, word), 8 * byte, 8 * bytes) : 0;
    Counter& counter = tensix.threads[owner].address_counters[user][field(word, 11, 1)][dimension];
    (flag(word, 8) ? counter.carriage : counter.value) = value & kAddressCounterMasks[dimension];
}

u32 increment_field(Coprocessor& tensix, const Thread& thread, u32 word, u32 by, u32 mask) {
    u8* const target = tensix.write_l1(line_address(thread, word) + u64{4} * field(word, 12, 2), 4);
    const auto old = read_as<u32>(target);
    write_as(target, merge_bits(mask, old + by, old));
    return old;
}

bool wait_for_memory(Coprocessor& tensix) {
    tensix.polls_memory = true;
    return false;
}

}  // namespace

bool setdmareg(Coprocessor& /*tensix*/, Thread& thread, u32 word) {
    refuse_if(flag(word, 7), Missing::kPackerStatistics);
    write_as(gpr_bytes(thread, size_t{2} * field(word, 0, 7)), u16(word >> 8));
    return true;
}

bool dmareg_arithmetic(Coprocessor& /*tensix*/, Thread& thread, u32 word) {
    const u32 left = address_register(thread, word),
              right = flag(word, 23) ? field(word, 6, 6) : data_register(thread, word);
    const auto by_mode = [&](std::initializer_list<u32> results) {
        require_defined(field(word, 18, 3) < results.size(), "The scalar unit has no such operation.");
        return results.begin()[field(word, 18, 3)];
    };
    u32& result = thread.gprs[field(word, 12, 6)];
    switch (word >> 24) {
        case 0x58: result = left + right; break;
        case 0x59: result = left - right; break;
        case 0x5A: result = (left & 0xFFFF) * (right & 0xFFFF); break;
        case 0x5B: result = by_mode({left & right, left | right, left ^ right}); break;
        case 0x5C: result = by_mode({left << (right & 31), left >> (right & 31)}); break;
        default: result = by_mode({u32(left > right), u32(left < right), u32(left == right)});
    }
    return true;
}

bool reg2flop(Coprocessor& tensix, Thread& thread, u32 word) {
    if (flag(word, 21)) {
        set_address_counter(tensix, thread, word);
        return true;
    }
    const ConfigLayout& layout = tensix.spec.config;
    const u32 count = field(word, 22, 2) == 0 ? 4 : 1, index = layout.thcon + (field(word, 6, 10) & (0 - count));
    require_defined(!flag(word, 20) && index < layout.first_global, "REG2FLOP names a register outside THCON's.");
    for (u32 n = 0; n < count; ++n)
        tensix.write_config(thread.settings.bank, index + n, thread.gprs[(field(word, 0, 6) & (0 - count)) + n]);
    return true;
}

bool loadind(Coprocessor& tensix, Thread& thread, u32 word) {
    const Indirect access = indirect(thread, word, field(word, 22, 2));
    std::memcpy(access.registers, tensix.read_l1(access.address, access.bytes), access.bytes);
    return true;
}

bool storeind(Coprocessor& tensix, Thread& thread, u32 word) {
    if (flag(word, 23)) {
        const Indirect access = indirect(thread, word, field(word, 21, 2));
        std::memcpy(tensix.write_l1(access.address, access.bytes), access.registers, access.bytes);
        return true;
    }
    if (!flag(word, 22)) return store_to_src(tensix, thread, word);
    const u32 base = address_register(thread, word), value = data_register(thread, word);
    tensix.surroundings.write_register(kRegisterBase + ((base + (take_offset(thread, word) >> 4)) & 0xF'FFFC), value);
    return true;
}

bool loadreg(Coprocessor& tensix, Thread& thread, u32 word) {
    thread.gprs[field(word, 18, 6)] = tensix.surroundings.read_register(kRegisterBase + 4 * field(word, 0, 18));
    return true;
}

bool storereg(Coprocessor& tensix, Thread& thread, u32 word) {
    tensix.surroundings.write_register(kRegisterBase + 4 * field(word, 0, 18), thread.gprs[field(word, 18, 6)]);
    return true;
}

bool xmov(Coprocessor& tensix, Thread& thread, u32 /*word*/) {
    const u32* const registers = &tensix.config_of(thread)[tensix.spec.config.thcon + 24];
    tensix.surroundings.move(registers[1] << 4, registers[0] << 4, field(registers[2], 0, 16) << 4, registers[2] >> 30);
    return true;
}

bool atincget(Coprocessor& tensix, Thread& thread, u32 word) {
    u32& data = data_register(thread, word);
    data = increment_field(tensix, thread, word, data, low_mask(field(word, 14, 5) + 1));
    return true;
}

bool atincgetptr(Coprocessor& tensix, Thread& thread, u32 word) {
    const auto [read, written] = read_as<std::array<u32, 2>>(tensix.read_l1(line_address(thread, word), 16));
    const u32 width = field(word, 14, 4), capacity = 1U << ((width - 1) & 15);
    const bool empty = read == written, full = !empty && (written - read) % capacity == 0;
    if (flag(word, 12) ? full : empty) return wait_for_memory(tensix);
    data_register(thread, word) =
        increment_field(tensix, thread, word, u32(!flag(word, 22)) << field(word, 18, 4), low_mask(width));
    return true;
}

bool atswap(Coprocessor& tensix, Thread& thread, u32 word) {
    std::array<u32, 4> data{};
    for (u32 n = 0; n < 4; ++n)
        if (!flag(word, 22) || n == field(word, 6, 2)) data[n] = thread.gprs[(field(word, 6, 6) & 60) + n];
    u8* const line = tensix.write_l1(line_address(thread, word), 16);
    for (u32 n = 0; n < 8; ++n)
        if (flag(word, 14 + n)) write_as(line + size_t{2} * n, u16(data[n / 2] >> 16 * (n % 2)));
    return true;
}

bool atcas(Coprocessor& tensix, Thread& thread, u32 word) {
    const u64 address = line_address(thread, word) + u64{4} * field(word, 12, 2);
    if (read_as<u32>(tensix.read_l1(address, 4)) != field(word, 14, 4)) return wait_for_memory(tensix);
    write_as(tensix.write_l1(address, 4), field(word, 18, 4));
    return true;
}

}  // namespace ttcpu::tensix
