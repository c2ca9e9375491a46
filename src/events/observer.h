// What a tool can see of the hardware. With no observer attached, none of this is on a hot path.
#pragma once

#include "chips/floorplan.h"

namespace ttcpu {

/// The instruction that caused an event, however many expanders and queues lie between.
struct Origin {
    u32 pc = 0;
    TileId tile = 0;
    u16 hart = 0;
};

enum class Access : u8 { kLoad, kStore };
enum class NocOperation : u8 { kRead, kWrite, kAtomic };

struct NocEvent {
    NocOperation operation;
    Coordinate remote;
    u64 remote_address;
    u32 local_address, bytes;
    u32 remote_chip;  // not the origin's own for a write that crosses an Ethernet link
};

enum class WaitReason : u8 { kPolling, kTimer, kStalled, kPaused };

/// Events of one tile arrive in order, on one thread at a time. Those of different tiles may arrive at once.
class Observer {
public:
    virtual ~Observer() = default;

    virtual void on_hart_access(Origin /*origin*/, Access /*access*/, u32 /*address*/, u32 /*bytes*/) {}
    virtual void on_tensix_instruction(Origin /*origin*/, u32 /*thread*/, u32 /*word*/) {}
    virtual void on_tensix_access(Origin /*origin*/, Access /*access*/, u32 /*address*/, u32 /*bytes*/) {}
    virtual void on_noc_request(Origin /*origin*/, const NocEvent& /*request*/) {}
    virtual void on_wait(Origin /*origin*/, WaitReason /*reason*/, u64 /*cycle*/) {}
};

}  // namespace ttcpu
