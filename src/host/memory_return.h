// TT-Metal keeps the card until the process ends. So its memory goes back to the host when the last device closes.
#pragma once

#include "machine/machine.h"

namespace ttcpu {

/// Fresh pages are slow to get, so what a test or a small model uses is kept for the next device.
constexpr u64 kMostBytesKept = u64{128} << 20;

/// DRAM then reads as zeros, but for the start of each bank.
void return_dram(Machine& machine);

/// The rings of TT-Metal's queues, which it lays out anew for each device.
void return_channels();

}  // namespace ttcpu
