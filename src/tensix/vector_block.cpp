#include "tensix/vector_block.h"

#include <algorithm>

#include "tensix/vector.h"

namespace ttcpu::tensix {
namespace {

/// Whether the instruction always runs at once, and leaves its thread unhindered.
bool fits_in_block(const Instruction& instruction) {
    if (instruction.unit == Unit::kVector) return instruction.opcode != SfpLoadMacro::kOpcode;
    return instruction.opcode == Nop::kOpcode || instruction.writes == kRwcs;
}

/// Two SFPLOADIs in a row that fill one register become one step.
bool fuse_constants(const Kernels& kernels, VectorBlock::Step& previous, VectorCall next) {
    const VectorKernel load_half = kernels.vector[size_t(VectorOperation::kLoadI)];
    if (previous.kernel != load_half || next.kernel != load_half) return false;
    const SfpLoadI first{previous.op}, second{next.op};
    if (first.vd != second.vd || (first.written_bits | second.written_bits) != ~0U) return false;
    previous.kernel = kernels.vector[size_t(VectorOperation::kLoadConstant)];
    previous.op = SfpLoadConstant::of(first.vd, merge_bits(second.written_bits, second.value(), first.value()));
    return true;
}

[[gnu::noinline]] void compile(const Coprocessor& tensix, std::span<const u32> words, VectorBlock& block) {
    std::ranges::copy(words, block.words.begin());
    block.word_count = u32(words.size());
    block.covered = block.step_count = 0;
    for (const u32 word : words) {
        if (!fits_in_block(tensix.isa.row_of(word))) break;
        ++block.covered;
        const std::optional<VectorCall> call = plain_vector_call(tensix.spec, tensix.kernels, word);
        if (!call) {
            block.steps[block.step_count++] = {.kernel = nullptr, .word = word};
            continue;
        }
        if (call->kernel == nullptr) continue;
        if (block.step_count != 0 && fuse_constants(tensix.kernels, block.steps[block.step_count - 1], *call)) continue;
        block.steps[block.step_count++] = {.kernel = call->kernel, .op = call->op};
    }
}

bool is_for(const VectorBlock& block, std::span<const u32> words) {
    return block.word_count == words.size() && std::memcmp(block.words.data(), words.data(), words.size_bytes()) == 0;
}

const VectorBlock& block_for(Coprocessor& tensix, u32 place, std::span<const u32> words) {
    VectorBlocks& cache = tensix.derived.vector_blocks;
    u8& index = cache.last_at[place];
    if (is_for(cache.blocks[index], words)) [[likely]]
        return cache.blocks[index];
    for (index = 0; index < VectorBlocks::kCount; ++index)
        if (is_for(cache.blocks[index], words)) return cache.blocks[index];
    index = u8(cache.oldest);
    cache.oldest = (cache.oldest + 1) % VectorBlocks::kCount;
    compile(tensix, words, cache.blocks[index]);
    return cache.blocks[index];
}

}  // namespace

u32 run_vector_block(Coprocessor& tensix, Thread& thread, u32 place, std::span<const u32> words) {
    if (!fits_in_block(tensix.isa.row_of(words[0]))) return 0;
    const VectorBlock& block = block_for(tensix, place, words);
    for (const VectorBlock::Step& step : std::span(block.steps.data(), block.step_count)) {
        if (step.kernel != nullptr) {
            step.kernel(tensix.vector, step.op);
        } else {
            tensix.isa.row_of(step.word).execute(tensix, thread, step.word);
        }
    }
    return block.covered;
}

}  // namespace ttcpu::tensix
