// The vector instructions that move elements about, work on masks, or have one operand.
#include "x280/vector.h"

namespace ttcpu::x280 {
namespace {

// clang-format off
enum Function : u8 { kGather = 12, kSlideUp = 14, kSlideDown, kScalarMove, kResize = 18, kFloatUnary, kMaskUnary,
                     kCompress = 23, kFirstMaskLogic };
// clang-format on

void gather(const VectorInstruction& in, u32 index_width) {
    const Group to = in.destination(in.sew), from = in.apart_from(to, in.vs2, in.sew);
    const Group indices = in.has_scalar() ? from : in.apart_from(to, in.vs1, index_width);
    in.for_each_active([&](u64 n) {
        const u64 index = in.has_scalar() ? in.scalar(true) : indices.get(n);
        to.set(n, index < in.vlmax ? from.get(index) : 0);
    });
}

void slide(const VectorInstruction& in, bool goes_up) {
    const Group to = in.destination(in.sew),
                from = goes_up ? in.apart_from(to, in.vs2, in.sew) : in.group(in.vs2, in.sew);
    const bool inserts = in.form == kMvx || in.form == kFvf;
    const u64 scalar = in.scalar(true), by = inserts ? 1 : scalar;
    in.for_each_active([&](u64 n) {
        if (inserts && n == (goes_up ? 0 : in.hart.vl - 1)) return to.set(n, scalar);
        if (!goes_up) return to.set(n, by < in.vlmax - n ? from.get(n + by) : 0);
        if (n >= by) to.set(n, from.get(n - by));
    });
}

void compress(const VectorInstruction& in) {
    const Group to = in.destination(in.sew), from = in.apart_from(to, in.vs2, in.sew),
                chosen = in.apart_from(to, in.vs1, 1);
    in.require(!in.is_masked && in.hart.vstart == 0);
    for (u64 n = 0, next = 0; n < in.hart.vl; ++n)
        if (chosen.get(n) != 0) to.set(next++, from.get(n));
}

void move_scalar(const VectorInstruction& in) {
    in.require(!in.is_masked && (in.has_scalar() ? in.vs2 : in.vs1) == 0);
    if (in.has_scalar()) {
        const u64 value = in.scalar();
        if (in.hart.vstart < in.hart.vl) in.single(in.vd, in.sew).set(0, value);
        return;
    }
    const u64 value = in.single(in.vs2, in.sew).get(0);
    if (!in.is_float()) return in.core.set_x(in.vd, u64(extend(value, in.sew)));
    in.hart.f[in.vd] = in.float_unit(in.sew).format.boxed(value);
}

void combine_masks(const VectorInstruction& in) {
    // Truth tables, by 2 * vs2 + vs1: andn, and, or, xor, orn, nand, nor, xnor.
    constexpr u8 kTables[] = {0b0100, 0b1000, 0b1110, 0b0110, 0b1101, 0b0111, 0b0001, 0b1001};
    const Group to = in.single(in.vd, 1), a = in.single(in.vs2, 1), b = in.single(in.vs1, 1);
    in.require(!in.is_masked);
    in.for_each_active([&](u64 n) { to.set(n, kTables[in.function - kFirstMaskLogic] >> (2 * a.get(n) + b.get(n))); });
}

void scan_mask(const VectorInstruction& in) {
    enum : u8 { kBeforeFirst = 1, kOnlyFirst, kIncludingFirst, kIota = 16, kIndex };
    const Group to = in.destination(in.vs1 >= kIota ? in.sew : 1);
    if (in.vs1 == kIndex && in.vs2 == 0) return in.for_each_active([&](u64 n) { to.set(n, n); });
    in.require((in.vs1 == kIota || in.vs1 - 1 < kIncludingFirst) && in.hart.vstart == 0 &&
               (!in.is_masked || in.vd != 0));
    const Group from = in.apart_from(to, in.vs2, 1);
    u64 count = 0;
    in.for_each_active([&](u64 n) {
        const u64 bit = from.get(n);
        to.set(n, in.vs1 == kIota ? count : u64(count == 0 && flag(in.vs1, u32(bit))));
        count += bit;
    });
}

void count_mask(const VectorInstruction& in) {
    constexpr u32 kPopulation = 16, kFirst = 17;
    in.require((in.vs1 == kPopulation || in.vs1 == kFirst) && in.hart.vstart == 0);
    const Group from = in.single(in.vs2, 1);
    u64 count = 0, first = ~u64{0};
    in.for_each_active([&](u64 n) {
        if (from.get(n) != 0 && count++ == 0) first = n;
    });
    in.core.set_x(in.vd, in.vs1 == kFirst ? first : count);
}

void extend_integers(const VectorInstruction& in) {
    in.require(in.vs1 >= 2 && in.vs1 < 8);
    const u32 width = in.sew >> (4 - in.vs1 / 2);
    in.require(width >= 8);
    const Group to = in.destination(in.sew), from = in.source(in.vs2, width, to);
    in.for_each_active([&](u64 n) { to.set(n, in.vs1 % 2 == 1 ? u64(extend(from.get(n), width)) : from.get(n)); });
}

void convert_floats(const VectorInstruction& in) {
    enum : u8 { kToUnsigned, kToSigned, kFromUnsigned, kFromSigned, kToFloat, kToOddFloat, kTruncating };
    const u32 kind = in.vs1 % 8;
    const bool widens = flag(in.vs1, 3), narrows = flag(in.vs1, 4), has_sign = kind % 2 == 1;
    const bool makes_integer = kind <= kToSigned || kind >= kTruncating, is_of_floats = kind / 2 == kToFloat / 2;
    const Group to = in.destination(in.sew << u32(widens)), from = in.source(in.vs2, in.sew << u32(narrows), to);
    in.require(!(widens && narrows) && (!is_of_floats || (in.sew >= 16 && (narrows || (widens && kind == kToFloat)))));
    FloatUnit unit = in.float_unit(makes_integer ? from.width : to.width);
    if (kind >= kToOddFloat) unit.rounding = kind == kToOddFloat ? Rounding::kOdd : Rounding::kTowardZero;
    in.for_each_active([&](u64 n) {
        const u64 a = from.get(n);
        if (makes_integer) return to.set(n, unit.to_integer(a, to.width, has_sign));
        if (is_of_floats) return to.set(n, unit.convert(Format::of_width(from.width), a));
        to.set(n, unit.from_integer(has_sign ? u64(extend(a, from.width)) : a, has_sign));
    });
}

void apply_float_function(const VectorInstruction& in) {
    enum : u8 { kRoot, kRootEstimate = 4, kReciprocalEstimate, kClass = 16 };
    in.require(in.vs1 == kRoot || in.vs1 == kRootEstimate || in.vs1 == kReciprocalEstimate || in.vs1 == kClass);
    const Group to = in.destination(in.sew), from = in.group(in.vs2, in.sew);
    FloatUnit unit = in.float_unit(in.sew);
    in.for_each_active([&](u64 n) {
        switch (const u64 a = from.get(n); in.vs1) {
            case kRoot: return to.set(n, unit.square_root(a));
            case kRootEstimate: return to.set(n, unit.root_estimate(a));
            case kReciprocalEstimate: return to.set(n, unit.reciprocal_estimate(a));
            default: return to.set(n, unit.format.class_of(a));
        }
    });
}

}  // namespace

bool execute_permutation(const VectorInstruction& in) {
    const bool is_plain = in.form == kIvv || in.form == kIvx || in.form == kIvi;
    if (in.function == kGather && is_plain) {
        gather(in, in.sew);
    } else if (in.function == kSlideUp && in.form == kIvv) {
        gather(in, 16);
    } else if ((in.function == kSlideUp || in.function == kSlideDown) && in.has_scalar()) {
        slide(in, in.function == kSlideUp);
    } else if (in.function == kCompress && in.form == kMvv) {
        compress(in);
    } else if (in.function == kScalarMove && (in.form != kMvv || in.vs1 == 0)) {
        move_scalar(in);
    } else {
        return false;
    }
    return true;
}

bool execute_mask_operation(const VectorInstruction& in) {
    if (in.form != kMvv) return false;
    if (in.function - kFirstMaskLogic < 8) {
        combine_masks(in);
    } else if (in.function == kMaskUnary) {
        scan_mask(in);
    } else if (in.function == kScalarMove) {
        count_mask(in);
    } else {
        return false;
    }
    return true;
}

bool execute_unary(const VectorInstruction& in) {
    if (in.function == kResize && in.form == kMvv) {
        extend_integers(in);
    } else if (in.function == kResize && in.form == kFvv) {
        convert_floats(in);
    } else if (in.function == kFloatUnary && in.form == kFvv) {
        apply_float_function(in);
    } else {
        return false;
    }
    return true;
}

}  // namespace ttcpu::x280
