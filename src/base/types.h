// Fixed-width integers and bit fields.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>

namespace ttcpu {

using u8 = std::uint8_t;
using u16 = std::uint16_t;
using u32 = std::uint32_t;
using u64 = std::uint64_t;
using i8 = std::int8_t;
using i16 = std::int16_t;
using i32 = std::int32_t;
using i64 = std::int64_t;

constexpr u32 kSignBit = 0x8000'0000;

constexpr u32 low_mask(u32 width) { return u32((u64{1} << width) - 1); }

/// The `width` bits of `word` that start at bit `first`.
constexpr u32 field(u32 word, u32 first, u32 width) { return (word >> first) & low_mask(width); }

constexpr bool flag(u32 word, u32 position) { return ((word >> position) & 1) != 0; }

constexpr i32 sign_extend(u32 value, u32 width) { return i32(value << (32 - width)) >> (32 - width); }

constexpr u32 round_down(u32 value, u32 multiple) { return value / multiple * multiple; }
constexpr u32 round_up(u32 value, u32 multiple) { return (value + multiple - 1) / multiple * multiple; }

/// The bits of `chosen` where `mask` is set, and of `other` elsewhere.
constexpr u32 merge_bits(u32 mask, u32 chosen, u32 other) { return (chosen & mask) | (other & ~mask); }

template <class T>
T read_as(const void* from) {
    T value;
    std::memcpy(&value, from, sizeof value);
    return value;
}

template <class T>
void write_as(void* to, const T& value) {
    std::memcpy(to, &value, sizeof value);
}

}  // namespace ttcpu
