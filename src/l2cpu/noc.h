// The rest of the chip, as an L2CPU tile sees it. Such tiles run between rounds, so each access completes at once.
#pragma once

#include "probes/events.h"

namespace ttcpu::l2cpu {

class TileGroup;

class Noc {
public:
    virtual void read(u32 noc, Node node, u64 address, void* data, u32 bytes) = 0;
    virtual void write(Node node, u64 address, const void* data, u32 bytes) = 0;

protected:
    ~Noc() = default;
};

}  // namespace ttcpu::l2cpu
