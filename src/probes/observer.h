// What a tool can see of the hardware. With no observer attached, none of this is on a hot path.
#pragma once

#include "chips/floorplan.h"

namespace ttcpu {

namespace noc {
struct Packet;
struct Request;
}  // namespace noc

/// The instruction that caused an event, however many expanders and queues lie between.
struct Origin {
    static constexpr u32 kContexts = 1 << 13;
    static constexpr u16 kCoprocessor = 7;  // in place of a hart, where no observer had it noted

    u32 pc = 0;
    TileId tile = 0;
    u16 hart : 3 = 0;
    u16 context : 13 = 0;  // a tracer's number for the calls that led to the pc
};

enum class Access : u8 { kLoad, kStore };

/// An unpack or a pack, told before its accesses.
struct Transfer {
    u32 tile_line;  // the address in its configuration, in lines of 16 bytes
    u8 format;      // in L1
    bool reads_dst, dst_is_wide;
    u32 dst_row;
};

enum class WaitReason : u8 { kPolling, kTimer, kStalled, kPaused };

/// Events of one tile arrive in order, on one thread at a time. Those of different tiles may arrive at once.
class Observer {
public:
    virtual ~Observer() = default;

    /// If not, harts may run compiled, and `on_hart_access` is not called.
    [[nodiscard]] virtual bool watches_harts() const { return true; }

    /// Around a tile's turn in a round, once its packets are in.
    virtual void before_harts(TileId /*tile*/) {}
    virtual void after_harts(TileId /*tile*/) {}

    /// With the tiles that ran, while none does.
    virtual void after_round(std::span<const TileId> /*tiles*/) {}

    virtual void on_hart_access(Origin /*origin*/, Access /*access*/, u32 /*address*/, u32 /*bytes*/) {}
    virtual void on_counter_write(Origin /*origin*/, u32 /*address*/, u32 /*value*/) {}
    virtual void on_wait(Origin /*origin*/, WaitReason /*reason*/, u64 /*cycle*/) {}

    /// If so, the thread waits, and tries again when the coprocessor is next resumed.
    virtual bool holds_instruction(u32 /*thread*/, u32 /*word*/) { return false; }

    virtual void on_transfer(Origin /*origin*/, const Transfer& /*transfer*/) {}
    virtual void on_tensix_access(Origin /*origin*/, Access /*access*/, u32 /*address*/, u32 /*bytes*/) {}
    virtual void on_tensix_instruction(Origin /*origin*/, u32 /*thread*/, u32 /*word*/) {}

    /// For writes over an Ethernet link too. Returns the ticket that the packet is to carry.
    virtual u16 on_noc_request(const noc::Request& /*request*/) { return 0; }

    /// At a tile that has harts, before the packet has any effect there.
    virtual void on_noc_arrival(TileId /*tile*/, const noc::Packet& /*packet*/) {}

    /// Before a read lands that needed no packet for its answer.
    virtual void on_noc_fill(TileId /*tile*/, const noc::Packet& /*request*/) {}
};

}  // namespace ttcpu
