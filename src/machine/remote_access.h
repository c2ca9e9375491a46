// How the host reaches a Wormhole that is not on PCI Express: by requests to another's Ethernet firmware.
// Manual: WormholeB0/EthernetTile/BaselineDataMovementService.md. A request takes no time here.
#pragma once

#include "machine/scheduler.h"

namespace ttcpu {

/// Call when the host has written to an Ethernet tile at `address`.
void serve_remote_access(Chips& chips, Scheduler& scheduler, TileId tile, u64 address);

}  // namespace ttcpu
