// The F, D and Zfh extensions.
#include "x280/core.h"

namespace ttcpu::x280 {
namespace {

Format format_of(u32 code, u32 word) {
    require_legal(code < 3, word);
    return Format::of_width(code == 0 ? 32 : code == 1 ? 64 : 16);
}

}  // namespace

void execute_float_transfer(Core& core, u32 word) {
    const u32 size = field(word, 12, 3);
    if (size == 0 || size > 4) return execute_vector_transfer(core, word);
    require_legal(size != 4, word);
    core.use_floats(word);
    Hart& hart = core.hart;
    const u64 base = hart.x[field(word, 15, 5)];
    if (flag(word, 5))
        return core.store(base + u64(extend(field(word, 25, 7) << 5 | field(word, 7, 5), 12)), 1U << size,
                          hart.f[field(word, 20, 5)]);
    hart.f[field(word, 7, 5)] = core.load(base + u64(extend(word >> 20, 12)), 1U << size) | ~ones(8U << size);
}

void execute_float(Core& core, u32 word) {
    // clang-format off
    enum : u8 { kAdd, kSubtract, kMultiply, kDivide, kSign, kExtreme, kConvert = 8, kRoot = 11, kCompare = 20,
                kToInteger = 24, kFromInteger = 26, kMoveOut = 28, kMoveIn = 30 };
    // clang-format on
    core.use_floats(word);
    Hart& hart = core.hart;
    const u32 rd = field(word, 7, 5), mode = field(word, 12, 3), rs1 = field(word, 15, 5), rs2 = field(word, 20, 5);
    const Format format = format_of(field(word, 25, 2), word);
    FloatUnit unit{format, core.rounding(mode, word), hart.fflags};
    const u64 a = format.unboxed(hart.f[rs1]), b = format.unboxed(hart.f[rs2]), sign = format.sign();
    const auto set = [&](u64 value) { hart.f[rd] = format.boxed(value); };
    if (!flag(word, 4))  // the four fused operations
        return set(unit.multiply_add(flag(word, 3) ? a ^ sign : a, b,
                                     format.unboxed(hart.f[word >> 27]) ^ (flag(word, 2) ? sign : 0)));
    const u32 integer_width = rs2 < 2 ? 32 : 64;
    const bool is_signed = rs2 % 2 == 0;
    switch (word >> 27) {
        case kAdd: return set(unit.add(a, b));
        case kSubtract: return set(unit.add(a, b ^ sign));
        case kMultiply: return set(unit.multiply(a, b));
        case kDivide: return set(unit.divide(a, b));
        case kSign: require_legal(mode < 3, word); return set(format.with_sign(a, b, mode));
        case kExtreme: require_legal(mode < 2, word); return set(unit.extreme(a, b, mode == 1));
        case kRoot: require_legal(rs2 == 0, word); return set(unit.square_root(a));
        case kConvert: {
            const Format from = format_of(rs2, word);
            require_legal(from.width() != format.width(), word);
            return set(unit.convert(from, from.unboxed(hart.f[rs1])));
        }
        case kCompare:
            require_legal(mode < 3, word);
            return core.set_x(rd, u64(mode == 2 ? unit.equal(a, b) : unit.less(a, b, mode == 0)));
        case kToInteger:
            require_legal(rs2 < 4, word);
            return core.set_x(rd, u64(extend(unit.to_integer(a, integer_width, is_signed), integer_width)));
        case kFromInteger:
            require_legal(rs2 < 4, word);
            return set(unit.from_integer(
                is_signed ? u64(extend(hart.x[rs1], integer_width)) : hart.x[rs1] & ones(integer_width), is_signed));
        case kMoveOut:
            require_legal(rs2 == 0 && mode < 2, word);
            return core.set_x(rd, mode == 1 ? format.class_of(a) : u64(extend(hart.f[rs1], format.width())));
        case kMoveIn: require_legal(rs2 == 0 && mode == 0, word); return set(hart.x[rs1]);
        default: Core::raise(Cause::kIllegalInstruction, word);
    }
}

}  // namespace ttcpu::x280
