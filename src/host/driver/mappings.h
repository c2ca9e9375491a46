// The driver's mmap. An offset for it is a space, then the place in that space.
#pragma once

#include "chips/chip_spec.h"

namespace ttcpu::driver {

constexpr u32 kSpaceShift = 40, kWindowShift = 32;
constexpr u64 kSpaceOfWindows = 8;  // the others are the BARs, by their numbers

constexpr u64 offset_of_bar(u64 bar) { return bar << kSpaceShift; }
constexpr u64 offset_of_window(u64 window) { return kSpaceOfWindows << kSpaceShift | window << kWindowShift; }

inline u64 bar_bytes(const PcieSpec& link, u64 bar) {
    return bar == 0 ? 512 << 20 : bar == 2 ? 1 << 20 : bar == 4 ? link.bar4_bytes : 0;
}

}  // namespace ttcpu::driver
