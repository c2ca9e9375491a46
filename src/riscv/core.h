// A hart, wired to its memories and its bus, and the ways to run it.
#pragma once

#include <exception>
#include <functional>

#include "probes/probes.h"
#include "probes/watched_memory.h"
#include "riscv/bus.h"
#include "riscv/code_view.h"
#include "riscv/hart.h"

namespace ttcpu::riscv {

/// Why a hart stopped running. Native code returns these numbers.
enum class Stop : u8 { kNone, kOutOfFuel, kPollLoop, kStalled, kPaused, kFaulted, kNeedsCode };

/// Stands in for `execute`, for a policy that times each instruction.
using CarryOut = std::function<Flow(const Instruction&)>;

struct CoreOptions {
    u32 local_bytes;
    bool rounds_addresses;
    u16 tile;
};

/// Native code reads these fields by their offsets.
struct Core {
    Core(Hart& state, WatchedMemory& memory, CodeView& view, Bus& devices, CoreOptions options);

    /// Runs until the first backward or indirect jump after that many instructions, or until it cannot go on.
    /// The interpreter and native code stop at the same instruction.
    Stop run(u32 instructions);

    [[nodiscard]] const Instruction& next_instruction() {
        const u32 word = code->look_at(hart->pc, window);
        return window.region->instructions[word];
    }

    /// Interprets exactly one instruction.
    Stop step(const CarryOut& carry_out = {});

    /// Exact during a call to the bus.
    [[nodiscard]] u64 cycle() const { return hart->cycle() + u64(i64(granted_fuel) - fuel) / 4; }
    [[nodiscard]] Origin origin() const { return {hart->pc, tile, u16(hart->index), context}; }

    Hart* hart;
    u8* l1_data;
    const CodeView::Entry* entries;
    std::array<u32, 3> l1_units, local_units;  // sizes in bytes, halves and words
    i32 fuel = 0, granted_fuel = 0;            // four for each instruction
    void* shortcut_context = nullptr;          // see Shortcut; the bus keeps it true, and each run starts without
    u64* shortcut_count = nullptr;
    CodeView::Window window;
    Bus* bus;
    WatchedMemory* l1;
    CodeView* code;
    Listeners listeners;                   // of Probe::kInstructions
    std::exception_ptr* thrown = nullptr;  // exceptions cannot pass through native code
    u16 tile;
    u16 context = 0;  // see Origin
    bool rounds_addresses;
};

}  // namespace ttcpu::riscv
