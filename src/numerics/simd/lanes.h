// How a vector instruction walks its lanes and writes its results.
#pragma once

#include "numerics/simd/build.h"

namespace ttcpu::TTCPU_BUILD {

constexpr u32 mask_if(bool condition) { return 0 - u32(condition); }
constexpr bool is_writable(u32 lreg) { return lreg < kWritableLRegs || lreg == kMacroLReg; }

/// Lane `n` may only read lane `n` of anything that the loop writes.
template <class Action>
[[gnu::always_inline]] inline void each_lane(Action action) {
#if defined(__clang__)
#pragma clang loop vectorize(assume_safety)
#else
#pragma GCC ivdep
#endif
    for (u32 n = 0; n < kLanes; ++n) action(n);
}

template <class Value>
[[gnu::always_inline]] inline Lanes lanes_of(Value value) {
    Lanes result;
    each_lane([&](u32 n) { result[n] = value(n); });
    return result;
}

template <class Value>
[[gnu::always_inline]] inline void set_where(Lanes& to, const Lanes& mask, Value value) {
    each_lane([&](u32 n) { to[n] = merge_bits(mask[n], value(n), to[n]); });
}

/// Sets the enabled lanes of an LReg, unless it is a constant.
template <class Value>
[[gnu::always_inline]] inline void set_lreg(VectorRegisters& registers, u32 lreg, Value value) {
    if (is_writable(lreg)) set_where(registers.lreg[lreg], registers.enabled, value);
}

inline void refresh_enabled(VectorRegisters& registers) {
    const LaneFlags& flags = registers.flags;
    each_lane([&](u32 n) { registers.enabled[n] = registers.unmasked[n] & (flags.value[n] | ~flags.in_use[n]); });
}

/// Sets the flags of the enabled lanes from masks.
template <class Mask>
[[gnu::always_inline]] inline void set_flags(VectorRegisters& registers, Mask mask) {
    set_where(registers.flags.value, registers.enabled, mask);
    refresh_enabled(registers);
}

/// Each enabled lane's random number, which moves it on to the next.
inline Lanes draw_random(VectorRegisters& registers) {
    const Lanes drawn = registers.prng;
    set_where(registers.prng, registers.enabled, [&](u32 n) { return next_random(drawn[n]); });
    return drawn;
}

template <class Op>
Op operands_taken_by(void (*kernel)(VectorRegisters& registers, Op op));

template <auto kKernel>
[[gnu::flatten]] void with_named_modes(VectorRegisters& registers, VectorOp op) {
    kKernel(registers, decltype(operands_taken_by(kKernel)){op});
}

/// The type of the kernel's last parameter names the bits of its mode.
template <auto kKernel>
void define(Kernels& kernels, VectorOperation operation) {
    kernels.vector[size_t(operation)] = with_named_modes<kKernel>;
}

}  // namespace ttcpu::TTCPU_BUILD
