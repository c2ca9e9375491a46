// The F, D and Zfh extensions.
#include "x280/core.h"

namespace ttcpu::x280 {
namespace {

Format format_of(u32 code, u32 word) {
    require_legal(code < 3, word);
    return Format::of_width(code == 0 ? 32 : code == 1 ? 64 : 16);
}

}  // namespace

FloatTransfer::FloatTransfer(u32 word)
    : is_store(flag(word, 5)),
      reg(u8(field(word, is_store ? 20 : 7, 5))),
      base(u8(field(word, 15, 5))),
      bytes(1U << field(word, 12, 3)),
      offset(sign_extend(is_store ? field(word, 25, 7) << 5 | field(word, 7, 5) : word >> 20, 12)) {}

void execute_float_transfer(Core& core, u32 word) {
    const FloatTransfer one(word);
    if (one.bytes == 1 || one.bytes > 16) return execute_vector_transfer(core, word);
    require_legal(one.bytes != 16, word);
    core.use_floats(word);
    Hart& hart = core.hart;
    const u64 address = hart.x[one.base] + u64(one.offset);
    if (one.is_store) return core.store(address, one.bytes, hart.f[one.reg]);
    hart.f[one.reg] = core.load(address, one.bytes) | ~ones(8 * one.bytes);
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
