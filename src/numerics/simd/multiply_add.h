// The vector unit's multiply-add over all lanes. Its twin is numerics/multiply_add.cpp, which also takes the
// lanes that hold infinities, NaNs, or results at the ends of the range.
#pragma once

#include "numerics/multiply_add.h"
#include "numerics/simd/lanes.h"

#if TTCPU_WIDTH > 1
#include "numerics/simd/registers.h"
#endif

namespace ttcpu::TTCPU_BUILD {

#if TTCPU_WIDTH > 1
/// Set in lanes that are neither zero nor have an exponent from `kLeast` to `kMost`.
template <u32 kLeast, u32 kMost>
Ints outside(Words value) {
    const Words magnitude = value << 1;
    return magnitude - (kLeast << 24) >= (kMost - kLeast + 1) << 24 ? Ints(magnitude) : Ints{};
}

/// Twice `value`, made odd if that is not whole: the hardware's sticky bit.
inline Ints doubled_sticky(Floats value) {
#if TTCPU_WIDTH == 16
    return floored(value) + Ints(_mm512_cvt_roundps_epi32(value, _MM_FROUND_TO_POS_INF | _MM_FROUND_NO_EXC));
#else
    return truncated(rounded_down(value) + rounded_up(value));
#endif
}

/// Aligns the product and the addend as integers with three guard bits, as the hardware does.
[[gnu::always_inline]] inline Words multiply_add_aligned(Words x, Words y, Words z, bool errata, Ints& unsure) {
    constexpr u32 kLeast = 28 << 23, kGreatest = 251 << 23, kOne = 127 << 23;
    const Floats product_power = Floats(x & kExponentMask) * Floats(y & kExponentMask);
    const Words greatest = larger(Words(product_power), z & kExponentMask), common = larger(greatest, words(kLeast));
    const auto scale = Floats(2 * kOne + (25 << 23) - common);
    const auto significand = [](Words value) { return Floats((value & ~kExponentMask) | kOne); };
    const Floats a = significand(x) * (product_power * scale), b = significand(y), addend = Floats(z) * scale;
    const Ints whole = truncated(a * b);
    const Floats counted_addend = (Words(addend) & kExponentMask) >= kOne - (1 << 23) ? addend : Floats{};
    Ints total =
        whole + whole + doubled_sticky(fused_times_plus(a, b, -to_floats(whole))) + doubled_sticky(counted_addend);
    if (errata) {
        const Ints magnitude = magnitude_of(total), cut = magnitude >= 1 << 28 ? magnitude & ~2 : magnitude;
        total = total < 0 ? -cut : cut;
    }
    unsure = greatest - kLeast > kGreatest - kLeast ? Ints(greatest) : Ints{};
    const auto sum = Words(to_floats(total) * Floats(common - (26 << 23)));
    if (errata) return sum;
    return greatest != 0 ? sum : (x ^ y) & z & kSignBit;
}
#endif

/// What a multiply-add works on. The signs negate.
struct Operands {
    const Lanes &x, &y, &z;
    u32 x_sign, z_sign;
};

[[gnu::noinline]] inline void multiply_add_slowly(const Operands& in, bool errata, const Lanes& where, Lanes& out) {
    for (u32 n = 0; n < kLanes; ++n)
        if (where[n] != 0) out[n] = multiply_add(in.x[n] ^ in.x_sign, in.y[n], in.z[n] ^ in.z_sign, errata);
}

/// Writes the lanes of `out`, which may be an operand, that are set in `where`. `kIsOftenExact` is a hint that
/// the product is usually exact or stands alone; the card then equals IEEE arithmetic, away from the range's ends.
template <bool kIsOftenExact>
[[gnu::always_inline]] inline void multiply_add_lanes(const Operands in, bool errata, const Lanes& where, Lanes& out) {
#if TTCPU_WIDTH == 1
    multiply_add_slowly(in, errata, where, out);
#else
    constexpr u32 kParts = kLanes / kWidth;
    const auto part = [](const Lanes& lanes, u32 n) { return get<Words>(&lanes[n * kWidth]); };
    Words results[kParts];
    const auto write = [&] {
        for (u32 n = 0; n < kParts; ++n)
            put(&out[n * kWidth], (results[n] & part(where, n)) | (part(out, n) & ~part(where, n)));
    };
    if (kIsOftenExact && kHasFusedMultiply && !errata) {
        Ints unequal{};
        for (u32 n = 0; n < kParts; ++n) {
            const Words a = part(in.x, n) ^ in.x_sign, b = part(in.y, n), c = part(in.z, n) ^ in.z_sign;
            const Floats product = Floats(a) * Floats(b);
            const auto error = Ints(Words(times_plus(Floats(a), Floats(b), -product)) << 1);
            unequal |= (c << 1 != 0 ? error : Ints{}) | outside<88, 174>(a) | outside<88, 174>(b) | outside<32, 253>(c);
            results[n] = Words(product + Floats(c));
        }
        if (!any(unequal)) return write();
    }
    Ints unsure[kParts], any_unsure{};
#pragma GCC unroll 2
    for (u32 n = 0; n < kParts; ++n) {
        results[n] = multiply_add_aligned(part(in.x, n) ^ in.x_sign, part(in.y, n), part(in.z, n) ^ in.z_sign, errata,
                                          unsure[n]);
        any_unsure |= unsure[n] &= Ints(part(where, n));
    }
    if (any(any_unsure)) [[unlikely]] {
        Lanes mended, mask;
        for (u32 n = 0; n < kParts; ++n) {
            put(&mended[n * kWidth], results[n]);
            put(&mask[n * kWidth], unsure[n]);
        }
        multiply_add_slowly({in.x, in.y, in.z, in.x_sign, in.z_sign}, errata, mask, mended);
        for (u32 n = 0; n < kParts; ++n) results[n] = part(mended, n);
    }
    write();
#endif
}

}  // namespace ttcpu::TTCPU_BUILD
