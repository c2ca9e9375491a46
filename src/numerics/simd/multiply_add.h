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
    const Ints whole = truncated(value), doubled = whole + whole;
    const Floats back = to_floats(whole);
    const Ints raised = value > back ? doubled + 1 : doubled;
    return value < back ? doubled - 1 : raised;
}

/// Aligns the product and the addend as integers with three guard bits, as the hardware does.
[[gnu::always_inline]] inline Words multiply_add_aligned(Words x, Words y, Words z, bool errata, Ints& unsure) {
    const Ints x_exponent = exponents_of(x), y_exponent = exponents_of(y), z_exponent = exponents_of(z);
    const Ints product_exponent = x_exponent + y_exponent - 127, common = larger(product_exponent, z_exponent);
    const auto with_exponent = [](Words value, Ints exponent) {
        return Floats((value & ~kExponentMask) | Words(exponent) << 23);
    };
    const Floats a = with_exponent(x, larger(product_exponent - common, ints(-60)) + 152),
                 b = with_exponent(y, ints(127));
    const Ints whole = truncated(a * b);
    const Ints product = whole + whole + doubled_sticky(fused_times_plus(a, b, -to_floats(whole)));
    const Ints z_scale = z_exponent - common + 152;
    const Ints z_counts = z_exponent != 0 ? z_scale : Ints{};
    Ints total = product + doubled_sticky(z_counts >= 126 ? with_exponent(z, z_scale) : Floats{});
    if (errata) {
        const Ints magnitude = magnitude_of(total), cut = magnitude >= 1 << 28 ? magnitude & ~2 : magnitude;
        total = total < 0 ? -cut : cut;
    }
    const auto rounded = Words(to_floats(total));
    const Ints exponent = exponents_of(rounded) + common - 153;
    const Words sum = total != 0 ? rounded + (Words(common - 153) << 23) : Words{};
    const Words addend_alone = z_exponent != 0 ? z : (x ^ y) & z & (errata ? 0 : kSignBit);
    const Ints has_product = smaller(smaller(x_exponent, y_exponent), product_exponent + 1) > 0;
    unsure = (larger(larger(x_exponent, y_exponent), common) >= 255) |
             (has_product & (total != 0) & (Words(exponent - 2) > 252));
    return has_product != 0 ? sum : addend_alone;
}
#endif

/// `x_sign` and `z_sign` negate.
[[gnu::always_inline]] inline void multiply_add_lanes(const Lanes& x, u32 x_sign, const Lanes& y, const Lanes& z,
                                                      u32 z_sign, bool errata, Lanes& out) {
#if TTCPU_WIDTH == 1
    for (u32 n = 0; n < kLanes; ++n) out[n] = multiply_add(x[n] ^ x_sign, y[n], z[n] ^ z_sign, errata);
#else
    if (kHasFusedMultiply && !errata) {
        // The card equals IEEE arithmetic where the product is exact or stands alone, away from the range's ends.
        Ints unequal{};
        for (u32 n = 0; n < kLanes; n += kWidth) {
            const Words a = get<Words>(&x[n]) ^ x_sign, b = get<Words>(&y[n]), c = get<Words>(&z[n]) ^ z_sign;
            const Floats product = Floats(a) * Floats(b);
            const auto error = Ints(Words(times_plus(Floats(a), Floats(b), -product)) << 1);
            unequal |= (c << 1 != 0 ? error : Ints{}) | outside<88, 174>(a) | outside<88, 174>(b) | outside<32, 253>(c);
            put(&out[n], product + Floats(c));
        }
        if (!any(unequal)) return;
    }
    for (u32 n = 0; n < kLanes; n += kWidth) {
        Ints unsure;
        put(&out[n], multiply_add_aligned(get<Words>(&x[n]) ^ x_sign, get<Words>(&y[n]), get<Words>(&z[n]) ^ z_sign,
                                          errata, unsure));
        if (!any(unsure)) [[likely]]
            continue;
        for (u32 lane = n; lane < n + kWidth; ++lane)
            if (unsure[lane - n] != 0) out[lane] = multiply_add(x[lane] ^ x_sign, y[lane], z[lane] ^ z_sign, errata);
    }
#endif
}

}  // namespace ttcpu::TTCPU_BUILD
