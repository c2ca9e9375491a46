// The folder that python/ttcpu/_driver fills with the driver's files: it is shown in place of the real ones.
#pragma once

#include <optional>

#include "base/types.h"

namespace ttcpu::driver {

/// Empty if the environment names none.
const char* root_folder();

/// What a stand-in for /dev/tenstorrent/N holds, so that any descriptor of it can be told.
struct Node {
    char format[16];
    u16 chip;
    u16 card_address, shown_address;  // bus, device and function: as the card's library counts, and as programs see
    u16 subsystem;
};

std::optional<Node> node_of(int descriptor);

}  // namespace ttcpu::driver
