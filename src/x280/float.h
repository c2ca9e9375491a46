// IEEE 754 arithmetic as RISC-V defines it, in integers, so that neither the host nor its modes change a bit.
#pragma once

#include "base/types.h"

namespace ttcpu::x280 {

__extension__ using u128 = unsigned __int128;
__extension__ using i128 = __int128;

constexpr u64 ones(u32 width) { return width >= 64 ? ~u64{0} : (u64{1} << width) - 1; }
constexpr i64 extend(u64 value, u32 width) { return i64(value << (64 - width)) >> (64 - width); }

struct Format {
    u32 exponent_bits, mantissa_bits;

    static constexpr Format of_width(u32 bits) {
        return bits == 16 ? Format{5, 10} : bits == 32 ? Format{8, 23} : Format{11, 52};
    }

    [[nodiscard]] constexpr u32 width() const { return 1 + exponent_bits + mantissa_bits; }
    [[nodiscard]] constexpr i32 bias() const { return i32(low_mask(exponent_bits - 1)); }
    [[nodiscard]] constexpr u64 sign() const { return u64{1} << (width() - 1); }
    [[nodiscard]] constexpr u64 infinity() const { return ones(exponent_bits) << mantissa_bits; }
    [[nodiscard]] constexpr u64 quiet_nan() const { return infinity() | u64{1} << (mantissa_bits - 1); }
    [[nodiscard]] constexpr u64 magnitude(u64 a) const { return a & (sign() - 1); }
    [[nodiscard]] constexpr bool is_negative(u64 a) const { return (a & sign()) != 0; }
    [[nodiscard]] constexpr bool is_zero(u64 a) const { return magnitude(a) == 0; }
    [[nodiscard]] constexpr bool is_infinite(u64 a) const { return magnitude(a) == infinity(); }
    [[nodiscard]] constexpr bool is_nan(u64 a) const { return magnitude(a) > infinity(); }
    [[nodiscard]] constexpr bool is_signalling(u64 a) const { return is_nan(a) && magnitude(a) < quiet_nan(); }

    /// A register holds a narrow value under ones. Anything else reads as NaN.
    [[nodiscard]] constexpr u64 boxed(u64 a) const { return a | ~ones(width()); }
    [[nodiscard]] constexpr u64 unboxed(u64 a) const { return boxed(a) == a ? a & ones(width()) : quiet_nan(); }

    /// `mode` is 0 to copy the sign of `b`, 1 for its opposite and 2 for the product of both signs.
    [[nodiscard]] constexpr u64 with_sign(u64 a, u64 b, u32 mode) const {
        return magnitude(a) | ((mode == 0 ? b : mode == 1 ? ~b : a ^ b) & sign());
    }
    [[nodiscard]] u64 class_of(u64 a) const;
};

enum class Rounding : u8 { kNearestEven, kTowardZero, kDown, kUp, kNearestAway, kOdd };

/// Operations in one format. They add their exceptions to `flags`.
struct FloatUnit {
    static constexpr u64 kInexact = 1, kUnderflow = 2, kOverflow = 4, kDivideByZero = 8, kInvalid = 16;

    u64 add(u64 a, u64 b);
    u64 multiply(u64 a, u64 b);
    u64 multiply_add(u64 a, u64 b, u64 c);
    u64 divide(u64 a, u64 b);
    u64 square_root(u64 a);
    u64 extreme(u64 a, u64 b, bool greatest);
    bool equal(u64 a, u64 b);
    bool less(u64 a, u64 b, bool or_equal);

    u64 convert(Format from, u64 a);
    u64 from_integer(u64 value, bool is_signed);
    u64 to_integer(u64 a, u32 width, bool is_signed);

    /// The vector extension's estimates, to seven bits.
    u64 reciprocal_estimate(u64 a);
    u64 root_estimate(u64 a);

    Format format;
    Rounding rounding;
    u64& flags;

private:
    /// significand * 2^exponent. The lowest bit may stand for all that were lost below it.
    struct Exact {
        bool is_negative;
        i32 exponent;
        u128 significand;

        [[nodiscard]] Exact with_width(i32 bits) const;
    };

    static Exact exact(Format of, u64 a);
    [[nodiscard]] u128 shift_rounded(const Exact& value, i32 by, bool& is_inexact) const;
    u64 round(const Exact& value);
    u64 overflow(bool is_negative);
    u64 sum(Exact a, Exact b);
    u64 not_a_number(bool is_invalid);
};

}  // namespace ttcpu::x280
