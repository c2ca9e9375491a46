#include "riscv/region.h"

#include <algorithm>
#include <deque>

namespace ttcpu::riscv {
namespace {

constexpr i64 kReachWords = 4096;  // how far from its entry a region grows
constexpr i64 kLongestPollWords = 24, kLongestMovedEndWords = 4;

bool is_local_jump(const Instruction& instruction, i32 word_bytes = 4) {
    return (is_branch(instruction.op) || (category_of(instruction.op) == Category::kJump && instruction.rd == kSink)) &&
           instruction.imm % word_bytes == 0;
}

bool falls_through(const Instruction& instruction) {
    if (is_jump(instruction.op)) return instruction.rd != kSink;
    return instruction.op != Op::kIllegal;
}

bool may_be_in_poll(const Instruction& instruction) {
    const Category category = category_of(instruction.op);
    return is_arithmetic(instruction.op) || is_local_jump(instruction) || category == Category::kLoad ||
           category == Category::kFence || category == Category::kHint || category == Category::kCsr;
}

/// Whether one pass of the loop that jump `last` closes hands nothing on to the next, so that only a change in
/// memory can end it. Compilers often move the end of such a loop far away; a branch to there is followed.
bool only_polls(std::span<const Instruction> code, i64 last) {
    u64 written = 0, read_first = 0;
    i64 at = last + code[size_t(last)].imm / 4;
    for (i64 length = 0; at >= 0 && length <= kLongestPollWords; ++length) {
        const Instruction& instruction = code[size_t(at)];
        if (!may_be_in_poll(instruction)) return false;
        read_first |= (u64{1} << instruction.rs1 | u64{1} << instruction.rs2) & ~written;
        written |= u64{1} << instruction.rd;
        if (at == last) return (read_first & written) == 0;
        const i64 target = at + instruction.imm / 4;
        const bool leads_to_end = is_local_jump(instruction) && target > at + 1 && target <= last &&
                                  last - target < kLongestMovedEndWords && !falls_through(code[size_t(target - 1)]);
        at = leads_to_end ? target : at + 1;
    }
    return false;
}

void mark_polls(std::span<Instruction> code) {
    for (size_t n = 0; n < code.size(); ++n)
        if (is_local_jump(code[n]) && code[n].imm <= 0) code[n].closes_poll = u8(only_polls(code, i64(n)));
}

void note_pushes(Region& region) {
    for (size_t word = region.words.size(); word-- > 0;) {
        if (region.instructions[word].op != Op::kTensix) continue;
        region.pushed.resize(region.instructions.size());
        region.pushes_ahead.resize(region.instructions.size());
        region.pushed[word] = u32(region.instructions[word].imm);
        region.pushes_ahead[word] = region.pushes_ahead[word + 1] + 1;
    }
}

}  // namespace

Region discover_region(std::span<const u32> memory, u32 entry, Isa isa) {
    const i64 size = i64(memory.size());
    std::deque<Instruction> code;
    i64 first = entry, end = entry, wanted_first = entry, wanted_end = i64(entry) + 1;
    const auto want = [&](i64 word, bool however_far) {
        if (word < 0 || word >= size || (!however_far && std::abs(word - entry) > kReachWords)) return;
        wanted_first = std::min(wanted_first, word);
        wanted_end = std::max(wanted_end, word + 1);
    };
    while (end < wanted_end || first > wanted_first) {
        const bool forwards = end < wanted_end;
        const i64 at = forwards ? end++ : --first;
        const Instruction instruction = decode(memory[size_t(at)], isa);
        code.insert(forwards ? code.end() : code.begin(), instruction);
        if (falls_through(instruction)) want(at + 1, false);
        // A loop is always held whole, so that it is judged a poll or not in every region alike.
        if (const i64 step = instruction.imm / 4; is_local_jump(instruction))
            want(at + step, step <= 0 && step >= -kReachWords);
    }
    Region region;
    region.words.assign(memory.begin() + first, memory.begin() + end);
    region.instructions.assign(code.begin(), code.end());
    mark_polls(region.instructions);
    region.instructions.push_back({.op = Op::kLeaveRegion});
    region.entry = u32(entry - first);
    note_pushes(region);
    return region;
}

Region discover_compressed_region(u32 entry, u32 halves, Instruction (*decode)(u32 word),
                                  const std::function<std::optional<u32>(u32 half)>& word_at) {
    struct Found {
        u32 half, word;
        Instruction instruction;
    };
    std::vector<Found> found;
    std::vector<bool> is_seen(halves);
    for (std::vector<u32> waiting{entry}; !waiting.empty();) {
        const u32 half = waiting.back();
        waiting.pop_back();
        if (half >= halves || is_seen[half]) continue;
        is_seen[half] = true;
        const std::optional<u32> word = word_at(half);
        if (!word) continue;
        const Instruction instruction = decode(*word);
        found.push_back({half, *word, instruction});
        if (is_local_jump(instruction, 2)) waiting.push_back(half + u32(instruction.imm / 2));
        if (falls_through(instruction)) waiting.push_back(half + instruction.bytes() / 2);
    }
    Region region{.word_bytes = 2};
    if (found.empty()) return region;
    const auto [first, last] = std::ranges::minmax(found, {}, &Found::half);
    region.entry = entry - first.half;
    region.words.resize(last.half + 1 - first.half);
    region.instructions.resize(region.words.size() + 1);
    for (const Found& one : found) {
        region.words[one.half - first.half] = one.word;
        region.instructions[one.half - first.half] = one.instruction;
    }
    region.instructions.back().op = Op::kLeaveRegion;
    return region;
}

u64 entry_signature(std::span<const u32> memory, u32 entry) {
    u64 hash = 0;
    for (const u32 word : memory.subspan(entry, std::min<size_t>(12, memory.size() - entry))) {
        hash = (hash + word) * 0x9E37'79B9'7F4A'7C15;
        if ((word & 0xFF7) == 0x067) break;  // a jump that does not link may end the region
    }
    return hash;
}

}  // namespace ttcpu::riscv
