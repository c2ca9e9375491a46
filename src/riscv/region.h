// A stretch of code, about one function, decoded once. It does not depend on where it lies.
#pragma once

#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "riscv/instruction.h"

namespace ttcpu::riscv {

class Translation;

/// Where instructions may be compressed, a word is each place at which one could start, and most hold none.
struct Region {
    [[nodiscard]] bool holds(u64 word) const { return word < words.size() && instructions[word].op != Op::kUndecoded; }
    /// The word after this one's instruction.
    [[nodiscard]] u32 after(u32 word) const { return word + (word_bytes == 4 ? 1 : instructions[word].bytes() / 2); }

    /// The Tensix instructions that follow one another from this word on.
    [[nodiscard]] std::span<const u32> pushed_from(u32 word) const { return {&pushed[word], pushes_ahead[word]}; }

    std::vector<u32> words;
    std::vector<Instruction> instructions;  // one for each word, then kLeaveRegion
    std::vector<u32> pushed, pushes_ahead;  // likewise, if it has any Tensix instruction
    u32 entry = 0;                          // the word from which it was discovered
    u32 word_bytes = 4;
    mutable Translation* translations = nullptr;  // a list, which CodeCache keeps
};

/// Follows branches from word `entry` of `memory`. The result depends only on the words that it holds.
Region discover_region(std::span<const u32> memory, u32 entry, Isa isa);

/// Likewise from half `entry` of so many, but it holds only what can be reached. `word_at(half)` gives the instruction
/// that starts there, if it can be had. Without one at the entry, the region is empty.
Region discover_compressed_region(u32 entry, u32 halves, Instruction (*decode)(u32 word),
                                  const std::function<std::optional<u32>(u32 half)>& word_at);

/// A hash of words that any region discovered from `entry` holds.
u64 entry_signature(std::span<const u32> memory, u32 entry);

}  // namespace ttcpu::riscv
