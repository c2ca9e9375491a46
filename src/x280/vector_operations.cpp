// The vector instructions that do the same to each element, or fold them, by funct6.
#include <algorithm>

#include "x280/vector.h"

namespace ttcpu::x280 {
namespace {

using enum LaneOperation::Shape;

// The forms, named as in the specification's table.
constexpr u8 kV = 1 << kIvv, kX = 1 << kIvx, kI = 1 << kIvi, kVX = kV | kX, kXI = kX | kI, kVXI = kV | kX | kI;
constexpr u8 kMV = 1 << kMvv, kMX = 1 << kMvx, kMVX = kMV | kMX, kFV = 1 << kFvv, kFF = 1 << kFvf, kFVF = kFV | kFF;

/// A shift right that rounds as vxrm says.
i128 round_off(const Lane& l, i128 value, u64 by) {
    if (by == 0) return value;
    const i128 kept = value >> by;
    const bool half = (value >> (by - 1) & 1) != 0, more = (u64(value) & ones(u32(by) - 1)) != 0, odd = (kept & 1) != 0;
    switch (l.hart.vxrm) {
        case 0: return kept + i32(half);
        case 1: return kept + i32(half && (more || odd));
        case 2: return kept;
        default: return kept | i32(half || more);
    }
}

u64 saturate(Lane& l, i128 value, bool has_sign) {
    const i128 highest = ones(l.width - u32(has_sign)), result = std::clamp(value, has_sign ? ~highest : 0, highest);
    l.hart.vxsat |= u64(result != value);
    return u64(result);
}

i128 wide(u64 value) { return i64(value); }

u64 plus(Lane& l) { return l.a + l.b; }
u64 minus(Lane& l) { return l.a - l.b; }
u64 times(Lane& l) { return l.a * l.b; }
u64 accumulate(Lane& l) { return l.d + l.a * l.b; }
u64 both(Lane& l) { return l.a & l.b; }
u64 either(Lane& l) { return l.a | l.b; }
u64 differing(Lane& l) { return l.a ^ l.b; }
u64 least_unsigned(Lane& l) { return std::min(l.a, l.b); }
u64 least(Lane& l) { return u64(std::min(i64(l.a), i64(l.b))); }
u64 greatest_unsigned(Lane& l) { return std::max(l.a, l.b); }
u64 greatest(Lane& l) { return u64(std::max(i64(l.a), i64(l.b))); }
u64 merge(Lane& l) { return l.carry != 0 ? l.b : l.a; }
u64 amount(const Lane& l) { return l.b & (l.width - 1); }
u64 wide_amount(const Lane& l) { return l.b & (2 * l.width - 1); }

// clang-format off
constexpr LaneOperation kIntegerOperations[] = {
    {0, kVXI, 0, plus},                                                                                  // vadd
    {2, kVX, 0, minus},                                                                                  // vsub
    {3, kXI, 0, [](Lane& l) { return l.b - l.a; }},                                                      // vrsub
    {4, kVX, 0, least_unsigned},                                                                         // vminu
    {5, kVX, kSigned, least},                                                                            // vmin
    {6, kVX, 0, greatest_unsigned},                                                                      // vmaxu
    {7, kVX, kSigned, greatest},                                                                         // vmax
    {9, kVXI, 0, both},                                                                                  // vand
    {10, kVXI, 0, either},                                                                               // vor
    {11, kVXI, 0, differing},                                                                            // vxor
    {16, kVXI, kCarries, [](Lane& l) { return l.a + l.b + l.carry; }},                                   // vadc
    {17, kVXI, kCarries | kMaskResult, [](Lane& l) { return u64((u128{l.a} + l.b + l.carry) >> l.width); }},  // vmadc
    {18, kVX, kCarries, [](Lane& l) { return l.a - l.b - l.carry; }},                                    // vsbc
    {19, kVX, kCarries | kMaskResult, [](Lane& l) { return u64(l.a < u128{l.b} + l.carry); }},           // vmsbc
    {23, kVXI, kCarries, merge},                                                                         // vmerge, vmv
    {24, kVXI, kMaskResult, [](Lane& l) { return u64(l.a == l.b); }},                                    // vmseq
    {25, kVXI, kMaskResult, [](Lane& l) { return u64(l.a != l.b); }},                                    // vmsne
    {26, kVX, kMaskResult, [](Lane& l) { return u64(l.a < l.b); }},                                      // vmsltu
    {27, kVX, kMaskResult | kSigned, [](Lane& l) { return u64(i64(l.a) < i64(l.b)); }},                  // vmslt
    {28, kVXI, kMaskResult, [](Lane& l) { return u64(l.a <= l.b); }},                                    // vmsleu
    {29, kVXI, kMaskResult | kSigned, [](Lane& l) { return u64(i64(l.a) <= i64(l.b)); }},                // vmsle
    {30, kXI, kMaskResult, [](Lane& l) { return u64(l.a > l.b); }},                                      // vmsgtu
    {31, kXI, kMaskResult | kSigned, [](Lane& l) { return u64(i64(l.a) > i64(l.b)); }},                  // vmsgt
    {32, kVXI, 0, [](Lane& l) { return saturate(l, i128{l.a} + l.b, false); }},                          // vsaddu
    {33, kVXI, kSigned, [](Lane& l) { return saturate(l, wide(l.a) + wide(l.b), true); }},               // vsadd
    {34, kVX, 0, [](Lane& l) { return saturate(l, i128{l.a} - l.b, false); }},                           // vssubu
    {35, kVX, kSigned, [](Lane& l) { return saturate(l, wide(l.a) - wide(l.b), true); }},                // vssub
    {37, kVXI, kShift, [](Lane& l) { return l.a << amount(l); }},                                        // vsll
    {39, kVX, kSigned,                                                                                   // vsmul
     [](Lane& l) { return saturate(l, round_off(l, wide(l.a) * wide(l.b), l.width - 1), true); }},
    {40, kVXI, kShift, [](Lane& l) { return l.a >> amount(l); }},                                        // vsrl
    {41, kVXI, kShift | kSignedA, [](Lane& l) { return u64(i64(l.a) >> amount(l)); }},                   // vsra
    {42, kVXI, kShift, [](Lane& l) { return u64(round_off(l, l.a, amount(l))); }},                       // vssrl
    {43, kVXI, kShift | kSignedA, [](Lane& l) { return u64(round_off(l, wide(l.a), amount(l))); }},      // vssra
    {44, kVXI, kShift | kWideA, [](Lane& l) { return l.a >> wide_amount(l); }},                          // vnsrl
    {45, kVXI, kShift | kWideA | kSignedA, [](Lane& l) { return u64(i64(l.a) >> wide_amount(l)); }},     // vnsra
    {46, kVXI, kShift | kWideA,                                                                          // vnclipu
     [](Lane& l) { return saturate(l, round_off(l, l.a, wide_amount(l)), false); }},
    {47, kVXI, kShift | kWideA | kSignedA,                                                               // vnclip
     [](Lane& l) { return saturate(l, round_off(l, wide(l.a), wide_amount(l)), true); }},
    {48, kV, kReduces | kWideResult, plus},                                                              // vwredsumu
    {49, kV, kReduces | kWideResult | kSigned, plus},                                                    // vwredsum

    {0, kMV, kReduces, plus},                                                                            // vredsum
    {1, kMV, kReduces, both},                                                                            // vredand
    {2, kMV, kReduces, either},                                                                          // vredor
    {3, kMV, kReduces, differing},                                                                       // vredxor
    {4, kMV, kReduces, least_unsigned},                                                                  // vredminu
    {5, kMV, kReduces | kSigned, least},                                                                 // vredmin
    {6, kMV, kReduces, greatest_unsigned},                                                               // vredmaxu
    {7, kMV, kReduces | kSigned, greatest},                                                              // vredmax
    {8, kMVX, 0, [](Lane& l) { return u64(round_off(l, i128{l.a} + l.b, 1)); }},                         // vaaddu
    {9, kMVX, kSigned, [](Lane& l) { return u64(round_off(l, wide(l.a) + wide(l.b), 1)); }},             // vaadd
    {10, kMVX, 0, [](Lane& l) { return u64(round_off(l, i128{l.a} - l.b, 1)); }},                        // vasubu
    {11, kMVX, kSigned, [](Lane& l) { return u64(round_off(l, wide(l.a) - wide(l.b), 1)); }},            // vasub
    {32, kMVX, 0, [](Lane& l) { return l.b == 0 ? ~u64{0} : l.a / l.b; }},                               // vdivu
    {33, kMVX, kSigned, [](Lane& l) { return l.b == 0 ? ~u64{0} : u64(wide(l.a) / wide(l.b)); }},        // vdiv
    {34, kMVX, 0, [](Lane& l) { return l.b == 0 ? l.a : l.a % l.b; }},                                   // vremu
    {35, kMVX, kSigned, [](Lane& l) { return l.b == 0 ? l.a : u64(wide(l.a) % wide(l.b)); }},            // vrem
    {36, kMVX, 0, [](Lane& l) { return u64(u128{l.a} * l.b >> l.width); }},                              // vmulhu
    {37, kMVX, 0, times},                                                                                // vmul
    {38, kMVX, kSignedA, [](Lane& l) { return u64(wide(l.a) * l.b >> l.width); }},                       // vmulhsu
    {39, kMVX, kSigned, [](Lane& l) { return u64(wide(l.a) * wide(l.b) >> l.width); }},                  // vmulh
    {41, kMVX, 0, [](Lane& l) { return l.a + l.b * l.d; }},                                              // vmadd
    {43, kMVX, 0, [](Lane& l) { return l.a - l.b * l.d; }},                                              // vnmsub
    {45, kMVX, 0, accumulate},                                                                           // vmacc
    {47, kMVX, 0, [](Lane& l) { return l.d - l.a * l.b; }},                                              // vnmsac
    {48, kMVX, kWideResult, plus},                                                                       // vwaddu
    {49, kMVX, kWideResult | kSigned, plus},                                                             // vwadd
    {50, kMVX, kWideResult, minus},                                                                      // vwsubu
    {51, kMVX, kWideResult | kSigned, minus},                                                            // vwsub
    {52, kMVX, kWideResult | kWideA, plus},                                                              // vwaddu.w
    {53, kMVX, kWideResult | kWideA | kSigned, plus},                                                    // vwadd.w
    {54, kMVX, kWideResult | kWideA, minus},                                                             // vwsubu.w
    {55, kMVX, kWideResult | kWideA | kSigned, minus},                                                   // vwsub.w
    {56, kMVX, kWideResult, times},                                                                      // vwmulu
    {58, kMVX, kWideResult | kSignedA, times},                                                           // vwmulsu
    {59, kMVX, kWideResult | kSigned, times},                                                            // vwmul
    {60, kMVX, kWideResult, accumulate},                                                                 // vwmaccu
    {61, kMVX, kWideResult | kSigned, accumulate},                                                       // vwmacc
    {62, kMX, kWideResult | kSignedA, accumulate},                                                       // vwmaccus
    {63, kMVX, kWideResult | kSignedB, accumulate},                                                      // vwmaccsu
};
// clang-format on

u64 negated(const Lane& l, u64 value) { return value ^ l.unit.format.sign(); }

u64 float_plus(Lane& l) { return l.unit.add(l.a, l.b); }
u64 float_minus(Lane& l) { return l.unit.add(l.a, negated(l, l.b)); }
u64 float_times(Lane& l) { return l.unit.multiply(l.a, l.b); }
u64 float_least(Lane& l) { return l.unit.extreme(l.a, l.b, false); }
u64 float_greatest(Lane& l) { return l.unit.extreme(l.a, l.b, true); }
u64 macc(Lane& l) { return l.unit.multiply_add(l.b, l.a, l.d); }
u64 nmacc(Lane& l) { return l.unit.multiply_add(negated(l, l.b), l.a, negated(l, l.d)); }
u64 msac(Lane& l) { return l.unit.multiply_add(l.b, l.a, negated(l, l.d)); }
u64 nmsac(Lane& l) { return l.unit.multiply_add(negated(l, l.b), l.a, l.d); }

/// The same with vd as a factor and vs2 as the addend.
template <u64 (*Fused)(Lane&)>
u64 overwriting_factor(Lane& l) {
    std::swap(l.a, l.d);
    return Fused(l);
}

// clang-format off
constexpr LaneOperation kFloatOperations[] = {
    {0, kFVF, 0, float_plus},                                                                            // vfadd
    {1, kFV, kReduces, float_plus},                                                                      // vfredusum
    {2, kFVF, 0, float_minus},                                                                           // vfsub
    {3, kFV, kReduces, float_plus},                                                                      // vfredosum
    {4, kFVF, 0, float_least},                                                                           // vfmin
    {5, kFV, kReduces, float_least},                                                                     // vfredmin
    {6, kFVF, 0, float_greatest},                                                                        // vfmax
    {7, kFV, kReduces, float_greatest},                                                                  // vfredmax
    {8, kFVF, 0, [](Lane& l) { return l.unit.format.with_sign(l.a, l.b, 0); }},                          // vfsgnj
    {9, kFVF, 0, [](Lane& l) { return l.unit.format.with_sign(l.a, l.b, 1); }},                          // vfsgnjn
    {10, kFVF, 0, [](Lane& l) { return l.unit.format.with_sign(l.a, l.b, 2); }},                         // vfsgnjx
    {23, kFF, kCarries, merge},                                                                          // vfmerge
    {24, kFVF, kMaskResult, [](Lane& l) { return u64(l.unit.equal(l.a, l.b)); }},                        // vmfeq
    {25, kFVF, kMaskResult, [](Lane& l) { return u64(l.unit.less(l.a, l.b, true)); }},                   // vmfle
    {27, kFVF, kMaskResult, [](Lane& l) { return u64(l.unit.less(l.a, l.b, false)); }},                  // vmflt
    {28, kFVF, kMaskResult, [](Lane& l) { return u64(!l.unit.equal(l.a, l.b)); }},                       // vmfne
    {29, kFF, kMaskResult, [](Lane& l) { return u64(l.unit.less(l.b, l.a, false)); }},                   // vmfgt
    {31, kFF, kMaskResult, [](Lane& l) { return u64(l.unit.less(l.b, l.a, true)); }},                    // vmfge
    {32, kFVF, 0, [](Lane& l) { return l.unit.divide(l.a, l.b); }},                                      // vfdiv
    {33, kFF, 0, [](Lane& l) { return l.unit.divide(l.b, l.a); }},                                       // vfrdiv
    {36, kFVF, 0, float_times},                                                                          // vfmul
    {39, kFF, 0, [](Lane& l) { return l.unit.add(l.b, negated(l, l.a)); }},                              // vfrsub
    {40, kFVF, 0, overwriting_factor<macc>},                                                             // vfmadd
    {41, kFVF, 0, overwriting_factor<nmacc>},                                                            // vfnmadd
    {42, kFVF, 0, overwriting_factor<msac>},                                                             // vfmsub
    {43, kFVF, 0, overwriting_factor<nmsac>},                                                            // vfnmsub
    {44, kFVF, 0, macc},                                                                                 // vfmacc
    {45, kFVF, 0, nmacc},                                                                                // vfnmacc
    {46, kFVF, 0, msac},                                                                                 // vfmsac
    {47, kFVF, 0, nmsac},                                                                                // vfnmsac
    {48, kFVF, kWideResult, float_plus},                                                                 // vfwadd
    {49, kFV, kWideResult | kReduces, float_plus},                                                       // vfwredusum
    {50, kFVF, kWideResult, float_minus},                                                                // vfwsub
    {51, kFV, kWideResult | kReduces, float_plus},                                                       // vfwredosum
    {52, kFVF, kWideResult | kWideA, float_plus},                                                        // vfwadd.w
    {54, kFVF, kWideResult | kWideA, float_minus},                                                       // vfwsub.w
    {56, kFVF, kWideResult, float_times},                                                                // vfwmul
    {60, kFVF, kWideResult, macc},                                                                       // vfwmacc
    {61, kFVF, kWideResult, nmacc},                                                                      // vfwnmacc
    {62, kFVF, kWideResult, msac},                                                                       // vfwmsac
    {63, kFVF, kWideResult, nmsac},                                                                      // vfwnmsac
};
// clang-format on

}  // namespace

std::span<const LaneOperation> integer_operations() { return kIntegerOperations; }
std::span<const LaneOperation> float_operations() { return kFloatOperations; }

}  // namespace ttcpu::x280
