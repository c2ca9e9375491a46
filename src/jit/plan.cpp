#include "jit/plan.h"

#include <algorithm>
#include <map>

namespace ttcpu::jit {
namespace {

using riscv::Category;
using riscv::Instruction;
using riscv::Region;

/// The compiled words that host code goes on to from this one.
std::array<std::optional<u32>, 2> successors(const Plan& plan, const Region& region, u32 word) {
    const Instruction& instruction = region.instructions[word];
    const auto if_compiled = [&](std::optional<u32> next) {
        return next && plan.words[*next].is_compiled ? next : std::nullopt;
    };
    if (!plan.words[word].is_compiled) return {};
    return {is_jump(instruction.op) ? std::nullopt : if_compiled(next_of(region, word)),
            instruction.closes_poll ? std::nullopt : if_compiled(target_of(region, word))};
}

/// Finds the words of each loop, by a search in depth. A wrong guess at code with several ways in only costs time.
class LoopFinder {
public:
    LoopFinder(const Plan& plan, const Region& region) : plan_(plan), region_(region), visits_(plan.words.size()) {
        search(region.entry);
        for (u32 word = 0; word < plan.words.size(); ++word) search(word);
    }

    /// The smallest first.
    [[nodiscard]] std::vector<std::vector<u32>> loops() const {
        std::vector<std::vector<u32>> all;
        all.reserve(ends_by_head_.size());
        for (const auto& [head, ends] : ends_by_head_) all.push_back(body(head, ends));
        std::ranges::stable_sort(all, {}, &std::vector<u32>::size);
        return all;
    }

private:
    struct Visit {
        u32 began = 0, ended = 0;  // 0 before that
        std::vector<u32> predecessors;
    };

    void search(u32 root) {
        if (visits_[root].began != 0 || !plan_.words[root].is_compiled) return;
        std::vector<std::pair<u32, u32>> path{{root, 0}};  // each word, and how many of its ways have been tried
        visits_[root].began = ++clock_;
        while (!path.empty()) {
            const auto [word, way] = path.back();
            if (way == 2) {
                visits_[word].ended = ++clock_;
                path.pop_back();
                continue;
            }
            ++path.back().second;
            const std::optional<u32> next = successors(plan_, region_, word)[way];
            if (!next) continue;
            Visit& visit = visits_[*next];
            visit.predecessors.push_back(word);
            if (visit.began == 0) {
                visit.began = ++clock_;
                path.emplace_back(*next, 0);
            } else if (visit.ended == 0) {
                ends_by_head_[*next].push_back(word);
            }
        }
    }

    [[nodiscard]] std::vector<u32> body(u32 head, std::vector<u32> waiting) const {
        std::vector<u32> words{head};
        std::vector<bool> is_in(visits_.size());
        is_in[head] = true;
        while (!waiting.empty()) {
            const u32 word = waiting.back();
            waiting.pop_back();
            const Visit& visit = visits_[word];
            if (is_in[word] || visit.began < visits_[head].began || visit.ended > visits_[head].ended) continue;
            is_in[word] = true;
            words.push_back(word);
            waiting.insert(waiting.end(), visit.predecessors.begin(), visit.predecessors.end());
        }
        return words;
    }

    const Plan& plan_;
    const Region& region_;
    std::vector<Visit> visits_;
    std::map<u32, std::vector<u32>> ends_by_head_;
    u32 clock_ = 0;
};

/// A register that is only read costs little in memory, so results count most.
Allocation allocation_for(std::span<const u32> loop, const Region& region, std::span<const u32> depths) {
    constexpr u32 kResultWeight = 3, kDeepest = 8;
    std::array<u64, riscv::kSink + 1> weights{};
    Allocation allocation;
    for (const u32 word : loop) {
        const Instruction& instruction = region.instructions[word];
        const u64 weight = u64{1} << 2 * std::min(depths[word], kDeepest);
        weights[instruction.rs1] += weight;
        weights[instruction.rs2] += weight;
        weights[instruction.rd] += kResultWeight * weight;
        allocation.written |= u64{1} << instruction.rd;
    }
    for (u8 reg = 1; reg < riscv::kSink; ++reg)
        if (weights[reg] != 0) allocation.guests.push_back(reg);
    std::ranges::stable_sort(allocation.guests, std::greater(), [&](u8 reg) { return weights[reg]; });
    allocation.guests.resize(std::min<size_t>(allocation.guests.size(), Allocation::kMost));
    return allocation;
}

}  // namespace

std::optional<u32> target_of(const Region& region, u32 word) {
    const Instruction& instruction = region.instructions[word];
    const bool is_direct = is_branch(instruction.op) || category_of(instruction.op) == Category::kJump;
    if (!is_direct || instruction.imm % i32(region.word_bytes) != 0) return std::nullopt;
    const u32 target = word + u32(instruction.imm / i32(region.word_bytes));
    return region.holds(target) ? std::optional(target) : std::nullopt;
}

std::optional<u32> next_of(const Region& region, u32 word) {
    return region.holds(region.after(word)) ? std::optional(region.after(word)) : std::nullopt;
}

Plan plan_region(const riscv::Translation& translation, bool compiles_all) {
    const Region& region = translation.region;
    const auto size = u32(region.words.size());
    Plan plan{.words = std::vector<Plan::Word>(size), .allocations = {{}}};
    for (u32 word = 0; word < size; ++word) {
        const riscv::Sighting seen = translation.sighting(word);
        plan.words[word] = {.seen = seen, .is_compiled = compiles_all ? region.holds(word) : seen.has_run != 0};
    }
    std::vector<u32> ways_in(size);
    for (u32 word = 0; word < size; ++word) {
        for (const std::optional<u32> next : successors(plan, region, word))
            if (next) ++ways_in[*next];
        // A turn can end at any backward jump.
        if (const auto target = target_of(region, word); target && *target <= word && plan.words[word].is_compiled)
            ways_in[*target] += 2;
    }
    for (u32 word = 0; word < size; ++word) {
        Plan::Word& one = plan.words[word];
        one.is_entry = one.is_compiled && (ways_in[word] != 1 || one.seen.is_arrival != 0);
        // Each way into a run of Tensix instructions may go straight to its end.
        const bool pushes = region.instructions[word].op == riscv::Op::kTensix;
        if (one.is_entry && pushes && word != 0 && region.instructions[word - 1].op == riscv::Op::kTensix) {
            const u32 end = word + region.pushes_ahead[word];
            if (end < size) ways_in[end] += 2;
        }
    }
    return plan;
}

std::optional<std::vector<PolledAddress>> polled_addresses(const Plan& plan, const Region& region, u32 last) {
    const u32 head = target_of(region, last).value_or(last + 1);
    if (head > last) return std::nullopt;
    const std::span body(&region.instructions[head], last + 1 - head);
    std::array<std::optional<i32>, riscv::kSink + 1> constants{0};
    std::vector<PolledAddress> addresses;
    for (u32 word = head; word <= last; ++word) {
        const Instruction& one = region.instructions[word];
        const Plan::Word& planned = plan.words[word];
        const bool is_straight = word == last || !is_jump(one.op);
        if (!planned.is_compiled || (planned.is_entry && word != head) || !is_straight) return std::nullopt;
        if (is_load(one.op)) {
            const bool is_in_memory =
                planned.seen.reach == riscv::kReachesL1 || planned.seen.reach == riscv::kReachesLocal;
            const bool is_kept = std::ranges::find(body.subspan(word - head), one.rs1, &Instruction::rd) == body.end();
            const std::optional<i32> base = constants[one.rs1];
            if ((access_bytes(one.op) != 4 && !is_in_memory) || (!base && !is_kept)) return std::nullopt;
            addresses.push_back(base ? PolledAddress{0, i32(u32(*base) + u32(one.imm))}
                                     : PolledAddress{one.rs1, one.imm});
        } else if (!touches_only_registers(one.op)) {
            return std::nullopt;
        }
        const bool is_constant = one.op == riscv::Op::kAdd && one.rs1 == 0 && one.rs2 == 0;
        constants[one.rd] = is_constant ? std::optional(one.imm) : std::nullopt;
    }
    return addresses;
}

void allocate_registers(Plan& plan, const Region& region, const std::function<bool(u32 word)>& makes_call) {
    // A short loop shares its registers with the loops inside it, which saves moving them at each of its passes.
    constexpr size_t kWordsPerCall = 24, kLongestShared = 128;
    std::vector<u32> depths(plan.words.size());
    for (const std::vector<u32>& loop : LoopFinder(plan, region).loops()) {
        const bool is_innermost = std::ranges::all_of(loop, [&](u32 word) { return depths[word] == 0; });
        for (const u32 word : loop) ++depths[word];
        if (!is_innermost && loop.size() > kLongestShared) continue;
        if (kWordsPerCall * size_t(std::ranges::count_if(loop, makes_call)) > loop.size()) continue;
        for (const u32 word : loop) plan.words[word].allocation = u32(plan.allocations.size());
        plan.allocations.push_back(allocation_for(loop, region, depths));
    }
}

}  // namespace ttcpu::jit
