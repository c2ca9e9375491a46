// A hart's architectural state: plain data.
#pragma once

#include <array>

#include "base/types.h"

namespace ttcpu::riscv {

constexpr u32 kLocalBase = 0xFFB0'0000;
constexpr u32 kMostLocalBytes = 8192;

struct Hart {
    std::array<u32, 33> x;  // the last is kSink
    u32 pc;
    u32 index;  // within its tile
    u32 float_status;
    u64 retired;
    u64 waited;  // cycles in which it retired nothing
    std::array<u32, 32> f;
    std::array<u32, 16> scratch_csrs;
    std::array<u8, kMostLocalBytes> local;

    /// Virtual time. Each instruction takes one cycle.
    [[nodiscard]] u64 cycle() const { return retired + waited; }
};

}  // namespace ttcpu::riscv
