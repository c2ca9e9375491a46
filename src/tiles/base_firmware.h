// What the Ethernet tiles' closed firmware shows to software. Layouts are those of TT-Metal's eth_fw_api.h.
#pragma once

#include "chips/topology.h"
#include "probes/watched_memory.h"

namespace ttcpu::base_firmware {

/// Blackhole's has a hart to itself, and is not run. Wormhole's shares the only hart, and calls TT-Metal's from here.
constexpr u32 kLauncher = 0x444;

/// Leaves in L1 what start-up and link training leave.
void boot(const Topology& topology, TileId tile, WatchedMemory& l1);

/// Answers the calls that wait in Blackhole's mailboxes.
void serve_mailboxes(WatchedMemory& l1);

/// Whether the firmware on this chip carries the host's requests to others.
bool routes_requests(const Floorplan& chip);

}  // namespace ttcpu::base_firmware
