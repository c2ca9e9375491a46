// The card's BARs in this process's address space. Their pages allow no access, so each load and store faults, and the
// handler of SIGSEGV carries it out on the card.
#pragma once

#include "host/driver/card.h"

namespace ttcpu::driver {

/// As mmap, for `bytes` at `offset` in a BAR.
void* map_window(const Node& node, u32 bar, u64 offset, u64 bytes, void* place, int flags);

/// Call before the range is unmapped.
void forget_windows(u64 start, u64 bytes);

}  // namespace ttcpu::driver
