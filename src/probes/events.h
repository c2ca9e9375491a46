// What the hardware's events say of themselves.
#pragma once

#include "chips/floorplan.h"

namespace ttcpu {

/// The instruction that caused an event, however many expanders and queues lie between.
struct Origin {
    static constexpr u32 kContexts = 1 << 13;
    static constexpr u16 kCoprocessor = 7;  // in place of a hart, where no listener had it noted

    u32 pc = 0;
    TileId tile = 0;
    u16 hart : 3 = 0;
    u16 context : 13 = 0;  // the checker's number for the calls that led to the pc
};

enum class Access : u8 { kLoad, kStore };

/// An unpack or a pack, told before its accesses.
struct Transfer {
    u32 tile_line;  // the address in its configuration, in lines of 16 bytes
    u8 format;      // in L1
    bool reads_dst, dst_is_wide;
    u32 dst_row;
};

namespace l2cpu {

/// A place in the memory of some tile.
struct Spot {
    Node node;
    u64 address;
};

enum class BadRelease : u8 { kSecond, kTooFast };

}  // namespace l2cpu
}  // namespace ttcpu
