// Where TT-Metal's firmware keeps its messages in a worker's L1. They move between releases, so
// python/ttcpu/_install/metal_layout.py takes them from the installed headers.
#pragma once

#include "base/types.h"

namespace ttcpu::metal {

struct MemoryMap {
    // Addresses and sizes.
    u32 mailboxes, subordinate_sync, launch_index, launches, launch_bytes, launch_count;
    u32 go_messages, go_index, go_signal, go;
    u32 logical_x, logical_y, unreserved_start, firmware_start, firmware_end;

    // Within a launch message.
    u32 config_base, semaphore_offset, buffer_offset, buffer_mask, buffer_mask_bytes, argument_offsets;
    u32 text_offsets, text_sizes, kernel_ids, noc_mode, enables, operation, first_remote_buffer;

    // An Ethernet tile that has a link keeps the same messages elsewhere, and has its own base in a launch message.
    u32 ethernet_launch_index, ethernet_launches, ethernet_config_base;

    // A circular buffer's counters, among the registers of the stream that has its number.
    u32 received_register, acked_register;
};

}  // namespace ttcpu::metal
