// A replayed run of vector instructions, decoded once and found again by its words. Its plain twin is the same words,
// issued one at a time.
#pragma once

#include <span>

#include "numerics/kernels.h"
#include "tensix/isa.h"
#include "tensix/state.h"

namespace ttcpu::tensix {

struct VectorBlock {
    /// Either a kernel and its operands, or a handler and its word.
    struct Step {
        VectorKernel kernel;
        union {
            VectorOp op;
            u32 word;
        };
    };

    u32 word_count = 0;  // of the key
    u32 covered = 0;     // how many of those words the steps stand for
    u32 step_count = 0;
    std::array<u32, Frontend::kReplayDepth> words;
    std::array<Step, Frontend::kReplayDepth> steps;
};

/// A block depends on nothing but its words, so none ever goes stale.
struct VectorBlocks {
    static constexpr u32 kCount = 8;

    std::array<u8, Frontend::kReplayDepth> last_at{};  // the block that was last run from each place of a replay buffer
    u32 oldest = 0;
    std::array<VectorBlock, kCount> blocks;
};

/// Runs replayed words for an unhindered thread, up to the first that may wait or schedule. Returns how many.
/// `place` is that of the first in the replay buffer.
u32 run_vector_block(Coprocessor& tensix, Thread& thread, u32 place, std::span<const u32> words);

}  // namespace ttcpu::tensix
