// The table of Tensix instructions.
#pragma once

#include <array>
#include <span>
#include <string_view>

#include "chips/tensix_spec.h"

namespace ttcpu::tensix {

struct Coprocessor;
struct Thread;

/// False if the instruction has to wait; it has then changed nothing.
using Handler = bool (*)(Coprocessor& tensix, Thread& thread, u32 word);

enum class Unit : u8 {
    kFrontend,
    kWaitGate,
    kSync,
    kConfig,
    kScalar,
    kCounters,
    kMover,
    kUnpacker,
    kPacker,
    kMatrix,
    kVector
};

struct InstructionRow {
    Handler execute;
    u16 blocked_by;  // the bits of a wait's block mask that hold it back
    Unit unit;
    bool is_expanded;     // by the MOP or the replay expander
    bool shows_to_harts;  // it changes a semaphore, a register of the tile or a word of L1
};

using InstructionTable = std::array<InstructionRow, 256>;

const InstructionTable& instruction_table(const TensixSpec& spec);

struct InstructionInfo {
    u8 opcode;
    std::string_view mnemonic;
    Unit unit;
    Handler execute;  // null if it is refused
    bool second_generation_only = false;
    std::string_view refusal = {};
};

std::span<const InstructionInfo> all_instructions();

constexpr u32 kMopOpcode = 0x01, kNopOpcode = 0x02, kMopConfigOpcode = 0x03, kReplayOpcode = 0x04;
constexpr u32 kMultiplyOpcode = 0x26;

}  // namespace ttcpu::tensix
