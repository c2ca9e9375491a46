// What python/ttcpu/_launch/configuration.py hands the library, as JSON. Python has checked every value.
#pragma once

#include "machine/machine.h"
#include "tools/metal/memory_map.h"

namespace ttcpu {

struct ToolSettings {
    std::optional<metal::MemoryMap> memory_map;
    bool checks = false, checks_numerics = false, covers = false, profiles = false;
    std::optional<u64> shuffle_seed;
    std::optional<double> patience;  // seconds
    std::optional<double> deadline;  // since the epoch
    std::optional<u16> gdb_port;
    bool gdb_follows_x280 = false;
    std::string gdb_command;  // to show the user
    std::string compiled;     // the folder where what the kernel compiler makes is shared
};

struct Configuration {
    Settings machine;
    ToolSettings tools;
    bool clock_is_free = false;  // the card also runs while the host does not wait for it
    u32 ranks = 1;               // among which the machine is shared
};

/// Reads TTCPU_CONFIG. If a variable that it was made from has changed since, Python makes it anew.
Configuration read_configuration();

}  // namespace ttcpu
