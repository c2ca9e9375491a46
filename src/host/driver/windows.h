// The card's BARs in this process's address space. Their pages allow no access, so each load and store faults, and the
// handler of SIGSEGV carries it out on the card.
#pragma once

#include "host/driver/card.h"

namespace ttcpu::driver {

/// A part of a BAR.
struct Mapping {
    u32 bar;
    u64 offset, bytes;
    u64 file;                   // the open file that it was made through
    std::optional<u32> window;  // if it is a TLB window
};

/// As mmap.
void* map_window(const Node& node, const Mapping& mapping, void* place, int flags);

/// Call before the range is unmapped.
/// Whether there were any.
bool forget_windows(u64 start, u64 bytes);

/// Whether the file has any mapping, or one of this window.
bool is_mapped(u64 file, std::optional<u32> window = std::nullopt);

}  // namespace ttcpu::driver
