// The interface of tools that watch the card. The one that steers it is in tiles/policy.h.
#pragma once

#include <initializer_list>

#include "probes/events.h"

namespace ttcpu {

namespace riscv {
class CompiledProbe;
struct Core;
struct Instruction;
enum class Flow : u8;

/// How a hart is probed for as long as it stays in its region. See riscv/compiler.h.
struct Probing {
    const CompiledProbe* probe = nullptr;
    void* state = nullptr;  // the tool's, for this hart
    u64 variant = 0;        // all else that the probe's code depends on
};
}  // namespace riscv

namespace noc {
struct Packet;
struct Request;
}  // namespace noc

namespace l2cpu {
class Tile;
}  // namespace l2cpu

/// A group of events. One that no listener needs costs a test of a bit, and leaves the fast paths open.
enum class Probe : u8 { kTurns, kInstructions, kCounters, kTensix, kNoc, kX280Memory, kX280Steps, kX280Reset, kCount };

class ProbeSet {
public:
    constexpr ProbeSet() = default;
    constexpr ProbeSet(std::initializer_list<Probe> probes) {
        for (const Probe probe : probes) set(probe, true);
    }

    [[nodiscard]] constexpr bool has(Probe probe) const { return flag(bits_, u32(probe)); }
    constexpr void set(Probe probe, bool is_in) { bits_ = (bits_ & ~(1U << u32(probe))) | u32(is_in) << u32(probe); }

private:
    u32 bits_ = 0;
};

/// Any number can be attached, each to the machine, to one tile or to one hart. They change neither a bit nor the
/// order of events, though one may throw a Fault, and a debugger may hold the card for as long as a call takes.
/// Events of one tile arrive in order, on one thread at a time. Those of different tiles may arrive at once.
class Listener {
public:
    virtual ~Listener() = default;

    /// It hears only the events of these. The answer must not change while it is attached.
    [[nodiscard]] virtual ProbeSet probes() const = 0;

    // kTurns.

    /// Packets are in, and harts may run next. A policy that delivers in the middle of a round says so again.
    virtual void before_harts(TileId /*tile*/) {}
    virtual void after_harts(TileId /*tile*/) {}
    /// With the tiles that ran, while none does. Only the machine's listeners hear it.
    virtual void after_round(std::span<const TileId> /*tiles*/) {}

    // kInstructions. An instruction that stalls is told again when it is tried again.

    /// The hart is interpreted, unless its only listener gives a probe here. That is compiled into the region in the
    /// core's window, and stands in for the calls below. It is asked again after any jump that a step makes.
    virtual riscv::Probing probing(riscv::Core& /*core*/) { return {}; }

    virtual void before_instruction(riscv::Core& /*core*/, const riscv::Instruction& /*instruction*/) {}
    virtual void after_instruction(riscv::Core& /*core*/, const riscv::Instruction& /*instruction*/,
                                   riscv::Flow /*flow*/) {}
    /// In place of `after_instruction`.
    virtual void on_instruction_fault(riscv::Core& /*core*/) {}

    // kCounters: the overlay's stream registers.

    virtual void on_counter_write(Origin /*origin*/, u32 /*address*/, u32 /*value*/) {}

    // kTensix. Instructions issue one at a time. Each is told after its accesses.

    virtual void on_transfer(Origin /*origin*/, const Transfer& /*transfer*/) {}
    virtual void on_tensix_access(Origin /*origin*/, Access /*access*/, u32 /*address*/, u32 /*bytes*/) {}
    virtual void on_tensix_instruction(Origin /*origin*/, u32 /*thread*/, u32 /*word*/) {}
    /// In place of `on_tensix_instruction`.
    virtual void on_tensix_fault(Origin /*origin*/, u32 /*thread*/, u32 /*word*/) {}
    /// An expander has taken a MOP or a REPLAY, and has yet to run or record anything for it.
    virtual void on_tensix_expansion(Origin /*origin*/, u32 /*thread*/, u32 /*word*/) {}
    /// After a hart's store to the backend's configuration, a MOP's, a GPR or Dst.
    virtual void on_coprocessor_store(Origin /*origin*/, u32 /*address*/, u32 /*bytes*/) {}

    // kNoc.

    /// As it is issued. For writes over an Ethernet link too.
    virtual void on_noc_request(const noc::Request& /*request*/) {}
    /// At a tile that has harts, before the packet has any effect there.
    virtual void on_noc_arrival(TileId /*tile*/, const noc::Packet& /*packet*/) {}
    /// Before a read lands that needed no packet for its answer.
    virtual void on_noc_fill(TileId /*tile*/, const noc::Packet& /*request*/) {}
    /// After a write that no packet carries: the host's, between rounds, or that of a worker's mover to its own L1.
    virtual void on_direct_write(u32 /*chip*/, l2cpu::Spot /*spot*/, u32 /*bytes*/) {}

    // kX280Memory: the caches' lines, and all that enters and leaves an L2CPU tile. These and the following come
    // between rounds, and the tile's `actor` tells which hart is the cause.

    virtual void on_line_fill(l2cpu::Tile& /*tile*/, u32 /*slot*/, l2cpu::Spot /*home*/) {}
    virtual void before_cached_access(l2cpu::Tile& /*tile*/, u32 /*slot*/, Access /*access*/, u32 /*offset*/,
                                      u32 /*bytes*/) {}
    virtual void before_line_drop(l2cpu::Tile& /*tile*/, u32 /*slot*/) {}
    virtual void on_x280_wait(l2cpu::Tile& /*tile*/, bool /*flushes_as_it_waits*/) {}
    /// A whole line that enters or leaves the cache `is_for_cache`.
    virtual void before_x280_read(l2cpu::Tile& /*tile*/, l2cpu::Spot /*spot*/, u32 /*bytes*/, bool /*is_for_cache*/) {}
    virtual void before_x280_write(l2cpu::Tile& /*tile*/, l2cpu::Spot /*spot*/, u32 /*bytes*/, bool /*is_for_cache*/) {}
    /// These two only on a chip whose L2CPU tiles have been reached. Calls for different DRAM banks may overlap.
    virtual void before_host_read(u32 /*chip*/, l2cpu::Spot /*spot*/, u32 /*bytes*/) {}
    virtual void on_dram_write(u32 /*chip*/, l2cpu::Spot /*spot*/, u32 /*bytes*/) {}

    // kX280Steps. The harts run an instruction at a time. These listeners also hear `before_x280_write`.

    /// False lets the tile's actor run unheard, until its mode changes, its turn ends or it comes to a mark.
    [[nodiscard]] virtual bool wants_x280_steps(const l2cpu::Tile& /*tile*/) const { return true; }
    virtual void before_x280_step(l2cpu::Tile& /*tile*/) {}
    virtual void after_x280_step(l2cpu::Tile& /*tile*/) {}

    // kX280Reset.

    virtual void on_bad_release(l2cpu::Tile& /*tile*/, l2cpu::BadRelease /*how*/) {}
};

}  // namespace ttcpu
