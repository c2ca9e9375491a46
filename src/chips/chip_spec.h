// A chip as data. Code asks for a property, never for a name. Places are NoC 0 coordinates.
#pragma once

#include <array>
#include <span>
#include <string_view>

#include "base/fault.h"
#include "chips/tensix_spec.h"

namespace ttcpu {

struct NocSpec {
    u32 initiator_stride, data_register, command_register, node_id_register, clear_outstanding_register;
    u32 logical_id_register;
    u32 max_packet_bytes, flit_bytes;
    bool coordinates_in_own_register;  // else they follow a 36-bit address
    bool inline_writes_to_l1;          // are safe
    bool pcie_and_arc_return_ids;      // their acknowledgements bear the write's transaction id
    u8 last_atomic_opcode;
    u16 stream_size_register, stream_space_register, stream_space_update_register;
};

/// The way that the factory disables Tensix tiles, and that firmware then numbers the rest.
enum class Numbering : u8 { kColumnsInPlace, kRowsFromSixteen };

struct TlbGroup {
    u8 bar, window_bits;
    u16 count;
};

struct PcieSpec {
    u16 device_id;
    u8 revision;
    std::span<const TlbGroup> tlbs;
    u8 tlb_register_bytes, address_bits;
    u32 outbound_regions;  // offset of the address translation unit in BAR 2
    u64 bar4_bytes;
    bool bar4_mirrors_bar0;              // its top 32 MiB
    u32 niu_in_bar0, arc_in_bar0;        // 0 where absent
    u64 host_window, host_window_bytes;  // the NoC addresses that pass the address translation unit
};

struct ArcSpec {
    u64 bus_base;  // where the ARC's own address space starts on the NoC
    u32 firmware_bundle;
    bool message_queues;  // else messages pass through scratch registers
};

/// What the Ethernet tiles' closed base firmware shows of a port with no cable.
struct EthernetSpec {
    struct Word {
        u32 address, value;
    };
    std::span<const Word> boot_results;
    u32 heartbeat_address, heartbeat_signature;
    bool has_reset_pcs;
};

struct L2cpuSpec {
    Coordinate place;
    u8 dram_bank;  // to which it has a path of its own
};

struct ChipSpec {
    std::string_view name;
    u8 width, height;
    std::span<const u8> worker_columns, worker_rows;
    std::span<const u8> harvest_order;  // the lines in the order of the bits that report them
    std::span<const Coordinate> ethernet;
    std::span<const std::array<Coordinate, 3>> dram;
    std::span<const L2cpuSpec> l2cpus;
    Coordinate arc, pcie;
    Numbering numbering;
    u32 worker_l1_bytes, ethernet_l1_bytes;
    u64 dram_bank_bytes;
    u32 mover_local_bytes, compute_local_bytes;  // a hart's own data RAM
    u8 ethernet_harts;
    bool riscv_extensions;  // beyond RV32IM
    bool rounds_addresses;  // a misaligned access goes to the aligned address below
    bool ncrisc_instruction_ram;
    u32 clock_mhz;
    NocSpec noc;
    PcieSpec host_link;
    ArcSpec management;
    EthernetSpec idle_port;
    const TensixSpec& tensix;
};

extern const ChipSpec kBlackhole;
extern const ChipSpec kWormhole;

}  // namespace ttcpu
