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
    return from_cells(static_cast<const u16*>(dst) + index);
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

/// Sums in floats hold while no exponent that leads a sum lies outside these.
constexpr u32 kLeastOrdinary = 40, kGreatestOrdinary = 200;

/// Whether each datum of Dst has an ordinary exponent, or none.
template <bool kWide, u32 kRows>
[[gnu::always_inline]] inline bool is_ordinary(const void* dst) {
    Halves least = ~Halves{}, greatest{};
#pragma GCC unroll 8
    for (size_t at = 0; at < kRows * (kWide ? sizeof(WordRow) : sizeof(CellRow)); at += sizeof(Halves)) {
        const auto exponents =
            Halves(get<Words>(static_cast<const u8*>(dst) + at) & (kWide ? 0x7F80'0000 : 0x7F80'7F80));
        least = smaller(least, exponents - 1);
        greatest = larger(greatest, exponents);
    }
    const Halves floor = Halves{} + u16((kLeastOrdinary << 7) - 1), ceiling = Halves{} + u16(kGreatestOrdinary << 7);
    return !any(Ints((smaller(least, floor) ^ floor) | (larger(greatest, ceiling) ^ ceiling)));
}

/// The card rounds each term to a unit of 2^-10 times the largest exponent. Adding the term to an anchor of
/// 1.5 * 2^23 units does that. Anchors compare as their exponents do.
class FloatSums {
public:
    /// The terms that are given are 2^`scale_bits` times too large.
    explicit FloatSums(i32 scale_bits)
        : origin_(words(u32(13 + scale_bits) << 23 | 1 << 22)),
          scale_(Floats(words(u32(127 + scale_bits) << 23))),
          unscale_(Floats(words(u32(127 - scale_bits) << 23))) {}

    /// The exponent is a float's field, left in place.
    [[nodiscard]] Words anchor_of(Words exponent) const { return exponent + origin_; }

    /// A partial sum, and the anchor that it was rounded with.
    struct Term {
        Floats sum;
        Words anchor;
    };

    /// Adds terms to a 16-bit Dst. The result has yet to be rounded to a cell.
    template <class... Terms>
    [[nodiscard]] Floats plus_narrow_dst(Words old, Terms... terms) const {
        const auto common = Floats(common_anchor(old, terms...));
        return ((times_plus(Floats(old), scale_ * kShade, common) + ... + raised(terms, common)) - common) * unscale_;
    }

    /// For a 32-bit Dst, whose unit is 2^-23 times the largest exponent: too fine for an anchor.
    template <class... Terms>
    [[nodiscard]] Floats plus_wide_dst(bool errata, Words old, Terms... terms) const {
        const Words common = common_anchor(old, terms...);
        const auto per_scaled_unit = Floats(((290U << 23) + (1 << 22)) - common);
        const Ints total = (rounded_away(Floats(old), per_scaled_unit * scale_) + ... +
                            floored(times_plus(terms.sum, per_scaled_unit, floats(0.5F))));
        return Floats(Words(doubled_magnitude(total, errata)) | (Words(total) & kSignBit)) *
               Floats(common - (origin_ + (24 << 23)));
    }

private:
    template <class... Terms>
    [[nodiscard]] Words common_anchor(Words old, Term first, Terms... others) const {
        ((first.anchor = larger(first.anchor, others.anchor)), ...);
        return larger(first.anchor, anchor_of(old & kExponentMask));
    }

    /// A partial sum has its ties go up, and is rounded twice, which raises it by 2^-14 units.
    static Floats raised(Term term, Floats common) {
        const Floats share = floats(0x7p-40F);
#if TTCPU_WIDTH == 16
        return _mm512_fmadd_round_ps(common, share, term.sum, _MM_FROUND_TO_POS_INF | _MM_FROUND_NO_EXC);
#else
        return times_plus(Floats(larger(Ints(term.anchor + (7 << 23)), Ints(common))), share, term.sum);
#endif
    }

    /// `value` times a power of two, as a whole number. Ties go away from zero.
    static Ints rounded_away(Floats value, Floats power) {
#if TTCPU_WIDTH == 16
        const auto half = Floats((Words(value) & kSignBit) | Words(floats(0.5F)));
        return truncated(_mm512_fmadd_round_ps(value, power, half, _MM_FROUND_TO_ZERO | _MM_FROUND_NO_EXC));
#else
        const Ints halves = truncated(value * (power + power));
        return (halves + 1 + (halves >> 31)) >> 1;
#endif
    }

    Words origin_;
    Floats scale_, unscale_;
};

inline Cells rounded_cells(Floats sum) { return to_cells(Words(sum) + 0x8000); }

void combine(const MatrixMode& mode, ElementwiseOp op, const WordRow* a, const WordRow* b, void* dst);

}  // namespace ttcpu::TTCPU_BUILD
