#include "host/driver/x86_access.h"

#include <algorithm>
#include <bit>

#include "host/driver/x86_decode.h"

namespace ttcpu::driver {
namespace {

constexpr u32 kAccumulator = 0, kCount = 1, kSource = 6, kDestination = 7;
constexpr u32 kCarry = 0, kParity = 2, kHalfCarry = 4, kZero = 6, kSign = 7, kBackwards = 10, kOverflow = 11;
constexpr u64 kPageBytes = 4096;

constexpr u64 mask_of(u32 bytes) { return ~u64{0} >> (64 - 8 * bytes); }

u64 operand(const SavedRegisters& registers, const Access& access) {
    const u64 value = access.immediate.value_or(registers.general(access.number) >> (access.is_high_byte ? 8 : 0));
    return value & mask_of(access.bytes);
}

void set_register(const SavedRegisters& registers, const Access& access, u64 value) {
    auto& target = registers.general(access.number);
    const u32 shift = access.is_high_byte ? 8 : 0;
    const u64 mask = mask_of(access.register_bytes) << shift;
    target = (value << shift & mask) | (access.register_bytes < 4 ? target & ~mask : 0);
}

void set_flags_of_difference(const SavedRegisters& registers, u32 bytes, u64 left, u64 right) {
    const u64 result = (left - right) & mask_of(bytes), top = 8 * bytes - 1;
    const auto set = [&](u32 bit, bool value) {
        registers.flags() = (registers.flags() & ~(u64{1} << bit)) | u64(value) << bit;
    };
    set(kCarry, left < right);
    set(kParity, std::popcount(u8(result)) % 2 == 0);
    set(kHalfCarry, left % 16 < right % 16);
    set(kZero, result == 0);
    set(kSign, result >> top != 0);
    set(kOverflow, ((left ^ right) & (left ^ result)) >> top != 0);
}

void run_single(const SavedRegisters& registers, const Access& access, DeviceMemory& memory) {
    const auto load = [&] {
        u64 value = 0;
        memory.read(access.address, &value, access.bytes);
        return value;
    };
    switch (access.kind) {
        case Access::Kind::kLoad: return set_register(registers, access, load());
        case Access::Kind::kLoadSigned:
            return set_register(registers, access, i64{sign_extend(u32(load()), 8 * access.bytes)});
        case Access::Kind::kCompare:
            return set_flags_of_difference(registers, access.bytes, load(), operand(registers, access));
        case Access::Kind::kCompareFrom:
            return set_flags_of_difference(registers, access.bytes, operand(registers, access), load());
        case Access::Kind::kTest:
            return set_flags_of_difference(registers, access.bytes, load() & operand(registers, access), 0);
        case Access::Kind::kStoreVector:
            return memory.write(access.address, registers.vector(access.number).data(), access.bytes);
        case Access::Kind::kLoadVector: {
            SavedRegisters::Vector value = registers.vector(access.number);
            std::fill_n(value.begin(), access.register_bytes, 0);
            memory.read(access.address, value.data(), access.bytes);
            return registers.set_vector(access.number, value);
        }
        default: {
            const u64 value = operand(registers, access);
            return memory.write(access.address, &value, access.bytes);
        }
    }
}

/// Moves as much as lies within a page at each end. Returns whether that was all.
bool run_string(const SavedRegisters& registers, const Access& access, DeviceMemory& memory) {
    SavedRegisters::Word once = 1;
    auto &from = registers.general(kSource), &to = registers.general(kDestination);
    auto& count = access.repeats ? registers.general(kCount) : once;
    if (count == 0) return true;
    const bool copies = access.kind == Access::Kind::kCopyString;
    const u64 room = kPageBytes - std::max<u64>(to % kPageBytes, copies ? from % kPageBytes : 0);
    const u64 items = std::clamp<u64>(room / access.bytes, 1, count);
    const auto bytes = u32(items * access.bytes);
    std::array<u8, kPageBytes> buffer;
    if (!copies) {
        for (u32 at = 0; at < bytes; at += access.bytes)
            std::memcpy(&buffer[at], &registers.general(kAccumulator), access.bytes);
    } else if (memory.holds(from)) {
        memory.read(from, buffer.data(), bytes);
    } else {
        std::memcpy(buffer.data(), std::bit_cast<const void*>(from), bytes);
    }
    if (memory.holds(to)) {
        memory.write(to, buffer.data(), bytes);
    } else {
        std::memcpy(std::bit_cast<void*>(to), buffer.data(), bytes);
    }
    to += bytes;
    from += copies ? bytes : 0;
    count -= items;
    return count == 0;
}

}  // namespace

bool run_access(ucontext_t& context, DeviceMemory& memory) {
    const SavedRegisters registers(context);
    const std::optional<Access> access = decode_access(registers);
    if (!access) return false;
    if (const bool copies = access->kind == Access::Kind::kCopyString;
        copies || access->kind == Access::Kind::kFillString) {
        const bool reaches_device =
            memory.holds(registers.general(kDestination)) || (copies && memory.holds(registers.general(kSource)));
        if (!reaches_device || flag(u32(registers.flags()), kBackwards)) return false;
        if (!run_string(registers, *access, memory)) return true;
    } else {
        if (!memory.holds(access->address)) return false;
        run_single(registers, *access, memory);
    }
    registers.pc() += access->length;
    return true;
}

}  // namespace ttcpu::driver
