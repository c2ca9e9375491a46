#include "x280/float.h"

#include <algorithm>
#include <bit>
#include <cmath>

namespace ttcpu::x280 {
namespace {

i32 width_of(u128 value) {
    return value >> 64 != 0 ? 64 + i32(std::bit_width(u64(value >> 64))) : i32(std::bit_width(u64(value)));
}

u128 shift_sticky(u128 value, i32 by) {
    return by >= 128 ? u128(value != 0) : value >> by | u128(value >> by << by != value);
}

u64 integer_root(u128 value) {
    u64 root = 0;
    for (i32 bit = (width_of(value) - 1) / 2; bit >= 0; --bit)
        if (const u64 tried = root | u64{1} << bit; u128{tried} * tried <= value) root = tried;
    return root;
}

// A result that is normal, from operands that are not subnormal, can raise no flag but inexact. Most programs have
// raised that already, and round to nearest. Gives 0 in any other case.
template <class Compute>
u64 on_host(const FloatUnit& unit, Compute compute, u64 a, u64 b, u64 c = 0) {
    const auto in = [&]<class Float, class Bits>(Float /*format*/, Bits /*width*/) -> u64 {
        constexpr Format kFormat = Format::of_width(8 * sizeof(Bits));
        constexpr u64 kLeastNormal = u64{1} << kFormat.mantissa_bits;
        const auto is_subnormal = [&](u64 x) { return kFormat.magnitude(x) - 1 < kLeastNormal - 1; };
        const auto value = [](u64 x) { return std::bit_cast<Float>(Bits(x)); };
        if (is_subnormal(a) || is_subnormal(b) || is_subnormal(c)) return 0;
        const u64 result = std::bit_cast<Bits>(compute(value(a), value(b), value(c)));
        return kFormat.magnitude(result) > kLeastNormal && kFormat.magnitude(result) < kFormat.infinity() ? result : 0;
    };
    if ((unit.flags & FloatUnit::kInexact) == 0 || unit.rounding != Rounding::kNearestEven || unit.format.width() == 16)
        return 0;
    return unit.format.width() == 32 ? in(float{}, u32{}) : in(double{}, u64{});
}

}  // namespace

u64 Format::class_of(u64 a) const {
    if (is_nan(a)) return is_signalling(a) ? 1 << 8 : 1 << 9;
    const u32 rank = u32(!is_zero(a)) + u32((a & infinity()) != 0) + u32(is_infinite(a));
    return is_negative(a) ? 8U >> rank : 16U << rank;
}

FloatUnit::Exact FloatUnit::Exact::with_width(i32 bits) const {
    const i32 by = bits - width_of(significand);
    return {is_negative, exponent - by, significand << by};
}

FloatUnit::Exact FloatUnit::exact(Format of, u64 a) {
    const auto biased = i32(of.magnitude(a) >> of.mantissa_bits);
    return {of.is_negative(a), std::max(biased, 1) - of.bias() - i32(of.mantissa_bits),
            (a & ones(of.mantissa_bits)) | u64(biased != 0) << of.mantissa_bits};
}

u128 FloatUnit::shift_rounded(const Exact& value, i32 by, bool& is_inexact) const {
    const u128 guarded = by >= 2 ? shift_sticky(value.significand, by - 2) : value.significand << (2 - by);
    const u128 kept = guarded >> 2;
    const u32 lost = u32(guarded) & 3;  // 2 is exactly a half
    is_inexact = lost != 0;
    switch (rounding) {
        case Rounding::kNearestEven: return kept + u32(lost + (u32(kept) & 1) > 2);
        case Rounding::kNearestAway: return kept + u32(lost >= 2);
        case Rounding::kDown: return kept + u32(is_inexact && value.is_negative);
        case Rounding::kUp: return kept + u32(is_inexact && !value.is_negative);
        case Rounding::kOdd: return kept | u32(is_inexact);
        default: return kept;
    }
}

u64 FloatUnit::overflow(bool is_negative) {
    flags |= kOverflow | kInexact;
    const bool stays_finite = rounding == Rounding::kTowardZero || rounding == Rounding::kOdd ||
                              rounding == (is_negative ? Rounding::kUp : Rounding::kDown);
    return (is_negative ? format.sign() : 0) | (format.infinity() - u64(stays_finite));
}

u64 FloatUnit::round(const Exact& value) {
    const u64 sign = value.is_negative ? format.sign() : 0;
    if (value.significand == 0) return sign;
    const i32 top = value.exponent + width_of(value.significand) - 1, lowest = 1 - format.bias();
    if (top > format.bias()) return overflow(value.is_negative);
    const auto precision = i32(format.mantissa_bits);
    const i32 scale = std::max(top, lowest);
    bool is_inexact = false, ignored = false;
    const u64 bits =
        (u64(scale - lowest) << precision) + u64(shift_rounded(value, scale - precision - value.exponent, is_inexact));
    if (bits >= format.infinity()) return overflow(value.is_negative);
    if (!is_inexact) return sign | bits;
    flags |= kInexact;
    // A result is tiny if it would be so after rounding with an unbounded exponent.
    if (top < lowest &&
        top + i32(shift_rounded(value, top - precision - value.exponent, ignored) >> (precision + 1)) < lowest)
        flags |= kUnderflow;
    return sign | bits;
}

u64 FloatUnit::sum(Exact a, Exact b) {
    const u64 cancelled = rounding == Rounding::kDown ? format.sign() : 0;
    if (a.significand == 0 && b.significand == 0 && a.is_negative != b.is_negative) return cancelled;
    if (a.significand == 0 || b.significand == 0) return round(a.significand == 0 ? b : a);
    a = a.with_width(126);
    b = b.with_width(126);
    if (a.exponent < b.exponent || (a.exponent == b.exponent && a.significand < b.significand)) std::swap(a, b);
    const u128 smaller = shift_sticky(b.significand, a.exponent - b.exponent);
    a.significand += a.is_negative == b.is_negative ? smaller : -smaller;
    return a.significand == 0 ? cancelled : round(a);
}

u64 FloatUnit::not_a_number(bool is_invalid) {
    if (is_invalid) flags |= kInvalid;
    return format.quiet_nan();
}

u64 FloatUnit::add(u64 a, u64 b) {
    if (const u64 quick = on_host(*this, [](auto x, auto y, auto) { return x + y; }, a, b)) return quick;
    if (format.is_nan(a) || format.is_nan(b)) return not_a_number(format.is_signalling(a) || format.is_signalling(b));
    if (format.is_infinite(a)) return b == (a ^ format.sign()) ? not_a_number(true) : a;
    return format.is_infinite(b) ? b : sum(exact(format, a), exact(format, b));
}

// A zero of the product's own sign changes nothing in any rounding mode.
u64 FloatUnit::multiply(u64 a, u64 b) { return multiply_add(a, b, (a ^ b) & format.sign()); }

u64 FloatUnit::multiply_add(u64 a, u64 b, u64 c) {
    if (const u64 quick = on_host(*this, [](auto x, auto y, auto z) { return std::fma(x, y, z); }, a, b, c))
        return quick;
    const bool is_infinite = format.is_infinite(a) || format.is_infinite(b);
    if (is_infinite && (format.is_zero(a) || format.is_zero(b))) return not_a_number(true);
    if (format.is_nan(a) || format.is_nan(b) || format.is_nan(c))
        return not_a_number(format.is_signalling(a) || format.is_signalling(b) || format.is_signalling(c));
    if (is_infinite) return add(((a ^ b) & format.sign()) | format.infinity(), c);
    if (format.is_infinite(c)) return c;
    const Exact x = exact(format, a), y = exact(format, b);
    return sum({x.is_negative != y.is_negative, x.exponent + y.exponent, u128{u64(x.significand)} * u64(y.significand)},
               exact(format, c));
}

u64 FloatUnit::divide(u64 a, u64 b) {
    if (const u64 quick = on_host(*this, [](auto x, auto y, auto) { return x / y; }, a, b)) return quick;
    if (format.is_nan(a) || format.is_nan(b)) return not_a_number(format.is_signalling(a) || format.is_signalling(b));
    const u64 sign = (a ^ b) & format.sign();
    if (format.is_infinite(a)) return format.is_infinite(b) ? not_a_number(true) : sign | format.infinity();
    if (format.is_zero(a)) return format.is_zero(b) ? not_a_number(true) : sign;
    if (format.is_infinite(b)) return sign;
    if (format.is_zero(b)) {
        flags |= kDivideByZero;
        return sign | format.infinity();
    }
    const Exact x = exact(format, a).with_width(126), y = exact(format, b).with_width(64);
    const u128 quotient = x.significand / y.significand;
    return round({sign != 0, x.exponent - y.exponent, quotient | u32(quotient * y.significand != x.significand)});
}

u64 FloatUnit::square_root(u64 a) {
    if (const u64 quick = on_host(*this, [](auto x, auto, auto) { return std::sqrt(x); }, a, 0)) return quick;
    if (format.is_nan(a)) return not_a_number(format.is_signalling(a));
    if (format.is_zero(a) || a == format.infinity()) return a;
    if (format.is_negative(a)) return not_a_number(true);
    const i32 width = 2 * i32(format.mantissa_bits) + 8;
    Exact x = exact(format, a).with_width(width);
    if (x.exponent % 2 != 0) x = x.with_width(width + 1);
    const u128 root = integer_root(x.significand);
    return round({false, x.exponent / 2, root | u32(root * root != x.significand)});
}

u64 FloatUnit::extreme(u64 a, u64 b, bool greatest) {
    if (format.is_signalling(a) || format.is_signalling(b)) flags |= kInvalid;
    if (format.is_nan(a)) return format.is_nan(b) ? format.quiet_nan() : b;
    if (format.is_nan(b)) return a;
    const bool is_less = format.is_negative(a ^ b) ? format.is_negative(a) : less(a, b, false);
    return is_less == greatest ? b : a;
}

bool FloatUnit::equal(u64 a, u64 b) {
    if (format.is_signalling(a) || format.is_signalling(b)) flags |= kInvalid;
    return !format.is_nan(a) && (a == b || format.is_zero(a | b));
}

bool FloatUnit::less(u64 a, u64 b, bool or_equal) {
    if (format.is_nan(a) || format.is_nan(b)) {
        flags |= kInvalid;
        return false;
    }
    const auto order = [&](u64 x) { return format.is_negative(x) ? -i64(format.magnitude(x)) : i64(x); };
    return order(a) < order(b) + i64(or_equal);
}

u64 FloatUnit::convert(Format from, u64 a) {
    if (from.is_nan(a)) return not_a_number(from.is_signalling(a));
    if (from.is_infinite(a)) return (from.is_negative(a) ? format.sign() : 0) | format.infinity();
    return round(exact(from, a));
}

u64 FloatUnit::from_integer(u64 value, bool is_signed) {
    const bool is_negative = is_signed && i64(value) < 0;
    return round({is_negative, 0, is_negative ? -value : value});
}

u64 FloatUnit::to_integer(u64 a, u32 width, bool is_signed) {
    const Exact x = exact(format, a);
    const bool is_negative = x.is_negative && !format.is_nan(a);
    const u64 limit = !is_negative ? ones(width - u32(is_signed)) : is_signed ? u64{1} << (width - 1) : 0;
    bool is_inexact = false;
    const bool is_huge = format.magnitude(a) >= format.infinity() || x.exponent > 64;
    const u128 magnitude = is_huge ? ~u128{0} : shift_rounded(x, -x.exponent, is_inexact);
    flags |= magnitude > limit ? kInvalid : is_inexact ? kInexact : 0;
    const auto result = u64(std::min<u128>(magnitude, limit));
    return is_negative ? -result : result;
}

// The specification's two tables hold the function's value in the middle of each interval, rounded to nearest.
u64 FloatUnit::reciprocal_estimate(u64 a) {
    const u64 one = u64(format.bias()) << format.mantissa_bits, sign = a & format.sign();
    if (format.is_zero(a) || format.magnitude(a) >= format.infinity()) return divide(one, a);
    const Exact x = exact(format, a).with_width(60);
    const i32 biased = format.bias() - 1 - (x.exponent + 59);
    if (biased > 2 * format.bias()) return overflow(sign != 0);
    const u64 middle = 2 * u64(x.significand >> 52) + 1;
    const u64 significand = (2 * u64{65536} / middle + 1) / 2 << (format.mantissa_bits - 7);
    return sign | (biased > 0 ? (u64(biased - 1) << format.mantissa_bits) + significand : significand >> (1 - biased));
}

u64 FloatUnit::root_estimate(u64 a) {
    if (format.is_zero(a) || a >= format.infinity()) return reciprocal_estimate(square_root(a));
    const Exact x = exact(format, a).with_width(60);
    const i32 biased = x.exponent + 59 + format.bias();
    const u64 middle = (2 * u64(x.significand >> 53) + 1) << (biased % 2 == 0 ? 1 : 0);
    const u64 significand = (integer_root((u64{1} << 25) / middle) + 1) / 2 << (format.mantissa_bits - 7);
    return (u64((3 * format.bias() - 1 - biased) / 2 - 1) << format.mantissa_bits) + significand;
}

}  // namespace ttcpu::x280
