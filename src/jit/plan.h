// What is settled of a region before any code is made: what to compile, where it can be entered, and which guest
// registers each loop keeps in host registers.
#pragma once

#include <array>
#include <functional>
#include <optional>

#include "riscv/translation.h"

namespace ttcpu::jit {

/// The guest registers that some code keeps in host registers. All others are in the hart.
struct Allocation {
    static constexpr u32 kMost = 8;

    std::vector<u8> guests;  // the most used first
    u64 written = 0;         // a bit for each guest register that the code changes
};

struct Plan {
    struct Word {
        riscv::Sighting seen;
        bool is_compiled = false;
        bool is_entry = false;  // else only one instruction leads to it, and what is known there still holds
        u32 allocation = 0;
    };

    std::vector<Word> words;
    std::vector<Allocation> allocations;  // the first is empty
};

/// The word that a branch or a direct jump goes to, if that is in the region.
std::optional<u32> target_of(const riscv::Region& region, u32 word);

/// Likewise the word that follows it.
std::optional<u32> next_of(const riscv::Region& region, u32 word);

/// `compiles_all` takes in words that have not run. No loop gets registers.
Plan plan_region(const riscv::Translation& translation, bool compiles_all);

/// Where a load goes: to a register's value plus `offset`.
struct PolledAddress {
    u8 base;
    i32 offset;
};

/// For the jump at `last`, which closes a poll: the addresses that the loop has read, as the registers give them then.
/// Nothing unless host code gets there only by a whole pass. See riscv::PollPass.
std::optional<std::vector<PolledAddress>> polled_addresses(const Plan& plan, const riscv::Region& region, u32 last);

/// Calls spoil host registers, so a loop that has many gets none.
void allocate_registers(Plan& plan, const riscv::Region& region, const std::function<bool(u32 word)>& makes_call);

}  // namespace ttcpu::jit
