#include "x280/compressed.h"

namespace ttcpu::x280 {
namespace {

constexpr u32 kLoadOp = 0x03, kFloatLoadOp = 0x07, kImmediateOp = 0x13, kImmediateWordOp = 0x1B, kStoreOp = 0x23,
              kFloatStoreOp = 0x27, kRegisterOp = 0x33, kLuiOp = 0x37, kRegisterWordOp = 0x3B, kJalrOp = 0x67;
constexpr u32 kSp = 2, kAlternative = 0x400;  // the bit that makes add sub, and srl sra

/// Also for two registers, with rs2 and funct7 as the immediate.
u32 i_type(u32 opcode, u32 funct3, u32 rd, u32 rs1, u32 immediate) {
    return immediate << 20 | rs1 << 15 | funct3 << 12 | rd << 7 | opcode;
}

u32 s_type(u32 opcode, u32 funct3, u32 rs2, u32 rs1, u32 offset) {
    return i_type(opcode, funct3, offset % 32, rs1, (offset & ~31U) | rs2);
}

u32 expand_through_pointer(u32 h) {
    const u32 data = 8 + field(h, 2, 3), base = 8 + field(h, 7, 3);
    const u32 word = field(h, 10, 3) << 3 | field(h, 6, 1) << 2 | field(h, 5, 1) << 6;
    const u32 pair = field(h, 10, 3) << 3 | field(h, 5, 2) << 6;
    const u32 frame = field(h, 11, 2) << 4 | field(h, 7, 4) << 6 | field(h, 6, 1) << 2 | field(h, 5, 1) << 3;
    switch (h >> 13) {
        case 0: return frame == 0 ? 0 : i_type(kImmediateOp, 0, data, kSp, frame);
        case 1: return i_type(kFloatLoadOp, 3, data, base, pair);
        case 2: return i_type(kLoadOp, 2, data, base, word);
        case 3: return i_type(kLoadOp, 3, data, base, pair);
        case 5: return s_type(kFloatStoreOp, 3, data, base, pair);
        case 6: return s_type(kStoreOp, 2, data, base, word);
        case 7: return s_type(kStoreOp, 3, data, base, pair);
        default: return 0;
    }
}

u32 expand_arithmetic(u32 h, u32 immediate) {
    constexpr u32 kFunct3Of[] = {0, 4, 6, 7};
    const u32 rd = 8 + field(h, 7, 3), which = field(h, 5, 2);
    const u32 second = (which == 0 ? kAlternative : 0) | (8 + field(h, 2, 3));
    switch (field(h, 10, 2)) {
        case 0: return i_type(kImmediateOp, 5, rd, rd, immediate % 64);
        case 1: return i_type(kImmediateOp, 5, rd, rd, kAlternative | immediate % 64);
        case 2: return i_type(kImmediateOp, 7, rd, rd, immediate);
        default:
            if (!flag(h, 12)) return i_type(kRegisterOp, kFunct3Of[which], rd, rd, second);
            return which < 2 ? i_type(kRegisterWordOp, 0, rd, rd, second) : 0;
    }
}

u32 expand_with_immediate(u32 h) {
    const u32 rd = field(h, 7, 5), sign = field(h, 12, 1);
    const auto immediate = u32(sign_extend(sign << 5 | field(h, 2, 5), 6));
    switch (h >> 13) {
        case 0: return i_type(kImmediateOp, 0, rd, rd, immediate);
        case 1: return rd == 0 ? 0 : i_type(kImmediateWordOp, 0, rd, rd, immediate);
        case 2: return i_type(kImmediateOp, 0, rd, 0, immediate);
        case 3: {
            if (immediate == 0) return 0;
            if (rd != kSp) return immediate << 12 | rd << 7 | kLuiOp;
            const u32 by = field(h, 3, 2) << 7 | field(h, 5, 1) << 6 | field(h, 2, 1) << 5 | field(h, 6, 1) << 4;
            return i_type(kImmediateOp, 0, kSp, kSp, by - (sign << 9));
        }
        case 4: return expand_arithmetic(h, immediate);
        case 5: {
            const u32 by = field(h, 8, 1) << 10 | field(h, 9, 2) << 8 | field(h, 6, 1) << 7 | field(h, 7, 1) << 6 |
                           field(h, 2, 1) << 5 | field(h, 11, 1) << 4 | field(h, 3, 3) << 1;
            return sign * 0x801F'F000 | by << 20 | 0x6F;
        }
        default: {
            const u32 by = field(h, 5, 2) << 6 | field(h, 2, 1) << 5 | field(h, 10, 2) << 3 | field(h, 3, 2) << 1;
            return sign * 0xF000'0080 | s_type(0x63, field(h, 13, 1), 0, 8 + field(h, 7, 3), by);
        }
    }
}

u32 expand_with_any_register(u32 h) {
    constexpr u32 kEbreak = 0x0010'0073;
    const u32 rd = field(h, 7, 5), rs2 = field(h, 2, 5), high = field(h, 12, 1);
    const u32 load_pair = high << 5 | field(h, 5, 2) << 3 | field(h, 2, 3) << 6;
    const u32 store_pair = field(h, 10, 3) << 3 | field(h, 7, 3) << 6;
    switch (h >> 13) {
        case 0: return i_type(kImmediateOp, 1, rd, rd, high << 5 | rs2);
        case 1: return i_type(kFloatLoadOp, 3, rd, kSp, load_pair);
        case 2: return rd == 0 ? 0 : i_type(kLoadOp, 2, rd, kSp, high << 5 | field(h, 4, 3) << 2 | field(h, 2, 2) << 6);
        case 3: return rd == 0 ? 0 : i_type(kLoadOp, 3, rd, kSp, load_pair);
        case 4:
            if (rs2 != 0) return i_type(kRegisterOp, 0, rd, high * rd, rs2);
            return rd != 0 ? i_type(kJalrOp, 0, high, rd, 0) : high * kEbreak;
        case 5: return s_type(kFloatStoreOp, 3, rs2, kSp, store_pair);
        case 6: return s_type(kStoreOp, 2, rs2, kSp, field(h, 9, 4) << 2 | field(h, 7, 2) << 6);
        default: return s_type(kStoreOp, 3, rs2, kSp, store_pair);
    }
}

}  // namespace

u32 expand(u32 half) {
    switch (half & 3) {
        case 0: return expand_through_pointer(half);
        case 1: return expand_with_immediate(half);
        default: return expand_with_any_register(half);
    }
}

}  // namespace ttcpu::x280
