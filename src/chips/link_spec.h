// An Ethernet tile's link hardware as data. Manual: EthernetTile/EthernetTxRx.md.
#pragma once

#include "chips/chip_spec.h"

namespace ttcpu {

struct LinkSpec {
    struct Block {
        u32 start, bytes;
    };
    std::span<const Block> registers;  // the transmit queues' come first
    u32 transmit_queues;
    u32 status_register;       // reads 1 while the link is up; 0 where absent
    u32 instruction_ram_load;  // 0 where there is no such RAM
};

const LinkSpec& link_spec(const ChipSpec& chip);

}  // namespace ttcpu
