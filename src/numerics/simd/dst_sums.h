// How the matrix unit adds partial sums to Dst: in integers for any value, and in floats for ordinary ones.
#pragma once

#include <bit>

#include "numerics/simd/build.h"
#include "numerics/simd/registers.h"

namespace ttcpu::TTCPU_BUILD {

constexpr u32 kChunks = kRowDatums / kWidth;

/// A factor that breaks a tie away from zero, and is too close to one to change anything else.
constexpr float kShade = 1 + 0x1p-16F;

/// A partial sum whose 1.0 is 1 << 24: one bit more than Dst keeps, for rounding.
struct Sums {
    Ints value, exponent;
};

template <bool kWide>
Words read_dst(const void* dst, u32 index) {
    if constexpr (kWide) return get<Words>(static_cast<const u32*>(dst) + index);
    return widened(static_cast<const u16*>(dst) + index) << 16;
}

template <bool kWide>
Ints aligned(Ints value, Ints by) {
    // A 16-bit Dst rounds twice, first as a 32-bit one does.
    return kWide ? (shift_right(value, by) + 1) >> 1 : (shift_right(value, by) + 0x2001) >> 14;
}

template <bool kWide>
Ints aligned_dst(Words old, Ints exponent, Ints common) {
    const Ints significand = exponent != 0 ? Ints((old << 1 & 0xFF'FFFF) | 0x100'0000) : Ints{};
    const Ints magnitude = aligned<kWide>(significand, common - exponent);
    return Ints(old) < 0 ? -magnitude : magnitude;
}

/// Twice the magnitude of a total for a 32-bit Dst.
inline Floats doubled_magnitude(Ints total, bool errata) {
    Ints magnitude = magnitude_of(total);
    if (errata) magnitude = total == -1 ? ints(1 << 27) : magnitude;
    // Conversion breaks ties to even. A low bit, where it will be dropped anyway, breaks them upwards.
    const Ints doubled = magnitude + magnitude;
    return to_floats(magnitude >= 1 << 24 ? doubled + 1 : doubled);
}

template <bool kWide>
[[gnu::always_inline]] inline void write_dst(void* dst, u32 index, Ints total, Ints common, bool errata) {
    if constexpr (kWide) {
        const auto bits = Ints(doubled_magnitude(total, errata));
        const Ints offset = common - 151;
        const Words result = smaller(Words(bits) + (Words(offset) << 23), words(kExponentMask));
        const Ints live = total != 0 ? (bits >> 23) + offset : Ints{};
        put(static_cast<u32*>(dst) + index, live > 0 ? result | (Words(total) & kSignBit) : Words{});
    } else {
        const Ints bits = ((Ints(to_floats(magnitude_of(total))) + (0x8000 - (137 << 23))) >> 16) + (common << 7);
        const Ints live = total != 0 ? bits : Ints{};
        const Ints result = smaller(bits, ints(0x7F80)) | (total >> 16 & 0x8000);
        put(static_cast<u16*>(dst) + index, narrowed(Words(live >= 0x80 ? result : Ints{})));
    }
}

/// The card rounds each term to a unit of 2^-10 times the largest exponent. Adding the term to an anchor of
/// 1.5 * 2^23 units does that. Exponents here are floats' exponent fields, left in place.
class FloatSums {
public:
    /// The terms that are given are 2^`scale_bits` times too large.
    explicit FloatSums(i32 scale_bits)
        : origin_(words(u32(13 + scale_bits) << 23 | 1 << 22)),
          scale_(Floats(words(u32(127 + scale_bits) << 23))),
          unscale_(Floats(words(u32(127 - scale_bits) << 23))) {}

    [[nodiscard]] Floats anchor_of(Words exponent) const { return Floats(exponent + origin_); }

    /// The anchor of a whole sum. What has no exponent at all is rounded away.
    Floats common_anchor(Words exponent) { return anchor_of(checked(exponent)); }

    /// False if any sum came too near the ends of the range, so that the results are void.
    [[nodiscard]] bool were_ordinary() const { return !any((least_ < kLeast - 1) | (greatest_ > kGreatest)); }

    /// A partial sum has its ties go up, and is rounded twice, which raises it by 2^-14 units.
    [[nodiscard]] Floats raised(Floats sum, [[maybe_unused]] Words exponent, Floats common) const {
        const Floats share = floats(0x7p-40F);
#if TTCPU_WIDTH == 16
        return _mm512_fmadd_round_ps(common, share, sum, _MM_FROUND_TO_POS_INF | _MM_FROUND_NO_EXC);
#else
        return times_plus(Floats(larger(Ints(anchor_of(exponent + (7 << 23))), Ints(common))), share, sum);
#endif
    }

    [[nodiscard]] Floats plus_dst(Floats anchored, Words old) const {
        return times_plus(Floats(old), scale_ * kShade, anchored);
    }
    [[nodiscard]] Floats unscaled(Floats sum) const { return sum * unscale_; }

    /// For a 32-bit Dst, whose unit is 2^-23 times the largest exponent: too fine for an anchor.
    template <class... Sum>
    Floats plus_wide_dst(bool errata, Words exponent, Words old, Sum... sums) {
        const Words common = checked(larger(exponent, old & kExponentMask));
        const auto per_half_unit = Floats((278U << 23) - common);
        const Floats per_unit = per_half_unit * (unscale_ * 0.5F);
        const Ints halves = truncated(Floats(old) * per_half_unit);
        const Ints total =
            (((halves + 1 + (halves >> 31)) >> 1) + ... + floored(times_plus(sums, per_unit, floats(0.5F))));
        return Floats(Words(doubled_magnitude(total, errata)) | (Words(total) & kSignBit)) *
               Floats(common - (24 << 23));
    }

private:
    static constexpr u32 kLeast = 40 << 23, kGreatest = 200 << 23;

    Words checked(Words exponent) {
        least_ = smaller(least_, exponent - 1);
        greatest_ = larger(greatest_, exponent);
        return larger(exponent, words(kLeast));
    }

    Words origin_;
    Floats scale_, unscale_;
    Words least_ = words(~0U), greatest_{};
};

inline Cells rounded_cells(Floats sum) { return narrowed((Words(sum) + 0x8000) >> 16); }

void combine(const MatrixMode& mode, ElementwiseOp op, const WordRow* a, const WordRow* b, void* dst);

}  // namespace ttcpu::TTCPU_BUILD
