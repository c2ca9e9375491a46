// The vector unit's registers, and its instructions once they are decoded.
#pragma once

#include <array>

#include "base/types.h"

namespace ttcpu {

constexpr u32 kLanes = 32;

struct alignas(64) Lanes : std::array<u32, kLanes> {};

constexpr u8 kWritableLRegs = 8, kMacroLReg = 16;

/// Bits of a lane's configuration. Manual: SFPCONFIG.md.
namespace lane_config {
constexpr u32 kFp16Infinity = 1 << 0, kNoBackdoor = 1 << 1, kDstIndex = 1 << 2, kCaptureIndex = 1 << 3;
constexpr u32 kBlockStore = 1 << 4, kBlockLoad = 1 << 5, kLoadOdd = 1 << 6, kStoreOdd = 1 << 7, kInvertSwap = 1 << 8;
constexpr u32 kBlockMoveShift = 9, kRowMaskShift = 12;
}  // namespace lane_config

/// A lane of a mask is all ones or all zeros.
struct LaneFlags {
    Lanes value, in_use;
};

struct VectorRegisters {
    static constexpr u32 kStackDepth = 8, kFirstSequence = 4, kMacroMisc = 8;

    std::array<Lanes, 17> lreg;
    LaneFlags flags;
    Lanes enabled, unmasked;  // from the flags and the rows' masks; from those masks alone
    Lanes config, prng;
    Lanes last_rotated;  // what SFPSHFT2 last rotated, on a chip whose shift leaks it
    std::array<LaneFlags, kStackDepth> stack;
    std::array<Lanes, 9> macro_config;  // four templates, four sequences and the rest
    u32 depth;
    u32 any_config;  // the bits that some lane has set
    bool errata;
};

/// In the order of their opcodes, from 0x70.
enum class VectorOpcode : u8 {
    kLoad,
    kLoadI,
    kStore,
    kLut,
    kMulI,
    kAddI,
    kDivP2,
    kExExp,
    kExMan,
    kIAdd,
    kShft,
    kSetCC,
    kMov,
    kAbs,
    kAnd,
    kOr,
    kNot,
    kLz,
    kSetExp,
    kSetMan,
    kMad,
    kAdd,
    kMul,
    kPushC,
    kPopC,
    kSetSgn,
    kEnCC,
    kCompC,
    kTransp,
    kXor,
    kStochRnd,
    kNop,
    kCast,
    kConfig,
    kSwap,
    kLoadMacro,
    kShft2,
    kLutFp32,
    kLe,
    kGt,
    kMul24,
    kARecip,
    kCount,
};

/// Operands that the manual takes from VD are given as `vb` or `vc`, as SFPLOADMACRO may replace them.
struct VectorOp {
    u64 immediate : 16, va : 8, vb : 8, vc : 8, vd : 8, mode : 8, rounding : 8;  // bit fields are built in a register
};

/// The formats of SFPLOAD and SFPSTORE; the last two are how Wormhole reads codes 12 and 13.
enum class DstFormat : u8 {
    kFromSrcB,
    kFp16,
    kBf16,
    kFp32,
    kInt32,
    kInt8,
    kUint16,
    kHi16,
    kInt16,
    kLo16,
    kInt32All,
    kZero,
    kInt32Plain,
    kInt11,
    kLo16Only,
    kHi16Only,
    kInt32Complement,
    kInt11Complement,
};

constexpr bool is_immediate_format(u32 mode) { return flag(0x517, mode); }  // of SFPLOADI
constexpr bool loads_words(DstFormat format) { return flag(0x1'1418, u32(format)); }
constexpr bool stores_words(DstFormat format) { return flag(0x1'1698, u32(format)); }

constexpr u32 next_random(u32 state) {
    return state >> 1 | ~(state ^ state << 10 ^ state << 30 ^ state << 31) >> 31 << 31;
}

}  // namespace ttcpu
