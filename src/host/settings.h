#pragma once

#include "machine/machine.h"
#include "tools/metal/memory_map.h"

namespace ttcpu {

/// Reads TTCPU_CARD, TTCPU_WIRING, TTCPU_HARVEST, TTCPU_THREADS, TTCPU_SIMD and TTCPU_RISCV.
Settings settings_from_environment();

/// Reads TTCPU_CLOCK: whether the card also runs while the host does not wait for it.
bool clock_is_free();

struct ToolSettings {
    std::optional<metal::MemoryMap> memory_map;
    bool checks = false, checks_numerics = false, profiles = false;
    std::optional<u64> shuffle_seed;
    std::optional<double> patience;  // seconds
    std::optional<double> deadline;  // since the epoch
    std::optional<u16> gdb_port;
    bool gdb_follows_x280 = false;
    std::string gdb_command;  // to show the user
};

/// Reads TTCPU_METAL_LAYOUT, TTCPU_CHECK, TTCPU_CHECK_NUMERICS, TTCPU_PROFILE, TTCPU_SHUFFLE, TTCPU_PATIENCE,
/// TTCPU_DEADLINE, TTCPU_GDB, TTCPU_GDB_X280 and TTCPU_GDB_COMMAND.
ToolSettings tool_settings_from_environment();

}  // namespace ttcpu
