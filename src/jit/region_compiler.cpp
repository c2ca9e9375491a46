#include "jit/region_compiler.h"

namespace ttcpu::jit {

using namespace riscv;  // NOLINT(google-build-using-namespace): all that is compiled
using namespace x86;    // NOLINT(google-build-using-namespace): register names

namespace {

Condition taken_if(Op op) {
    switch (op) {
        case Op::kBeq: return kEqual;
        case Op::kBne: return kNotEqual;
        case Op::kBlt: return kLess;
        case Op::kBge: return kNotLess;
        case Op::kBltu: return kBelow;
        default: return kNotBelow;
    }
}

}  // namespace

std::vector<std::pair<u32, u32>> RegionCompiler::compile() {
    if (probe_ == nullptr) allocate_registers(plan_, translation.region, [&](u32 word) { return makes_call(word); });
    starts_.resize(plan_.words.size());
    std::vector<std::pair<u32, u32>> entries;
    for (u32 word = 0; word < starts_.size(); ++word) {
        if (!plan_.words[word].is_entry) continue;
        starts_[word].label = new_label();
        entries.emplace_back(word, 0);
    }
    for (const auto& [word, offset] : entries) {
        if (!starts_[word].offset) emit_from(word);
        while (!sides_.empty()) emit_side();
    }
    for (auto& [word, offset] : entries) offset = emit_entry(word);
    for (const auto& [label, stop] :
         {std::pair{out_of_fuel_afar_, Stop::kOutOfFuel}, {needs_code_, Stop::kNeedsCode}}) {
        bind(label);
        mov(edx, i32(stop));
        jmp(leave_at_pc_);
    }
    emit_rest();
    return entries;
}

bool RegionCompiler::is_inline(const Instruction& one) const {
    const Op op = one.op;
    if (op == Op::kFloatTransfer) return transfers_float(one);
    if (is_arithmetic(op)) return is_compiled_arithmetic(op, is_wide());
    return touches_only_registers(op) || is_load(op) || is_store(op) || op == Op::kTensix;
}

bool RegionCompiler::makes_call(u32 word) const {
    const Instruction& one = translation.region.instructions[word];
    return is_load(one.op) || is_store(one.op) ? access_makes_call(word) : !is_inline(one) || one.op == Op::kTensix;
}

u32 RegionCompiler::emit_entry(u32 word) {
    site = {.word = word};
    if (probe_ == nullptr && allocation().guests.empty()) return *starts_[word].offset;
    const u32 offset = size();
    load_guests(allocation());
    if (probe_ != nullptr) probe_->load_registers(*this);
    jmp(starts_[word].label);
    return offset;
}

void RegionCompiler::emit_from(Next next) {
    while (next) {
        site = {.word = *next, .facts = site.facts, .done = new_label()};
        if (plan_.words[*next].is_entry) {
            site.facts = {};
            bind(starts_[*next].label);
            starts_[*next].offset = size();
        }
        next = emit_instruction();
    }
}

void RegionCompiler::emit_side() {
    const Side side = sides_.back();
    sides_.pop_back();
    bind(side.label);
    site = side.site;
    emit_from(go(side.is_taken));
}

RegionCompiler::Next RegionCompiler::emit_instruction() {
    const Instruction& one = instruction();
    if (is_load(one.op) || is_store(one.op)) foresee_access();
    if (const NativeStep needed = probe_ != nullptr ? probe_->step_needed(*this) : nullptr)
        return emit_step(std::bit_cast<const u8*>(needed));
    if (!is_inline(one) || site.reach == kReachesOther) return emit_step(usual_step());
    if (site.reach == 0 && probe_ != nullptr) probe_->before(*this);
    switch (category_of(one.op)) {
        case Category::kBranch: return emit_branch();
        case Category::kJump: return go(true);
        case Category::kIndirectJump: return emit_indirect_jump();
        case Category::kLoad:
        case Category::kStore:
        case Category::kFloat:
        case Category::kTensix: emit_transfer(); break;
        case Category::kAddToPc: set_to_address(i32(u32(offset()) + u32(one.imm))); break;
        case Category::kFence:
        case Category::kHint: break;
        default: emit_arithmetic(*this);
    }
    bind(site.done);
    return go(false);
}

RegionCompiler::Next RegionCompiler::emit_step(const u8* step) {
    const Instruction& one = instruction();
    call_step(step);
    if (is_branch(one.op) || is_jump(one.op)) return std::nullopt;
    learn(one.rd, std::nullopt);
    if (hides_its_result(one.op)) site.facts.constants = 1;
    site.facts.of_probe = 0;
    return go(false);
}

// Jumps.

void RegionCompiler::set_to_address(i32 at) {
    if (instruction().rd == kSink) return;
    mov(cx, region_start());
    add(cx, at);
    set(instruction().rd, cx);
    learn(instruction().rd, std::nullopt);
}

RegionCompiler::Next RegionCompiler::word_on_way(bool is_taken) const {
    return is_taken ? target_of(translation.region, site.word) : next_of(translation.region, site.word);
}

/// Retires the instruction, and goes on to the next word or to its target.
RegionCompiler::Next RegionCompiler::go(bool is_taken) {
    const Instruction& one = instruction();
    if (probe_ != nullptr && (is_taken || is_branch(one.op))) probe_->on_way(*this, is_taken);
    if (is_taken) set_to_address(offset_after());
    ++site.facts.unpaid;
    const i32 target = is_taken ? offset() + one.imm : offset_after();
    const bool may_loop = target <= offset();
    if (is_taken && one.closes_poll) {
        if (probe_ == nullptr) note_poll_pass();
        leave(Stop::kPollLoop, target);
    } else if (const Next word = word_on_way(is_taken)) {
        return go_within(*word, may_loop);
    } else {
        mov(ax, region_start());
        add(ax, target);
        jump_afar(may_loop);
    }
    return std::nullopt;
}

RegionCompiler::Next RegionCompiler::go_within(u32 word, bool may_loop) {
    const Plan::Word& next = plan_.words[word];
    const bool keeps_registers = next.allocation == plan_.words[site.word].allocation;
    const bool is_made = starts_[word].offset.has_value();
    if (may_loop) {
        pay_and_test();
        const Label out_of_fuel = cold([=, this] { leave(Stop::kOutOfFuel, offset_of(word)); });
        if (is_made && keeps_registers) {
            jcc(kGreater, starts_[word].label);
            jmp(out_of_fuel);
            return std::nullopt;
        }
        jcc(kNotGreater, out_of_fuel);
    }
    if (!next.is_compiled) {
        leave(Stop::kUnforeseen, offset_of(word));
        return std::nullopt;
    }
    if (next.is_entry) pay(site.facts.unpaid);
    if (!keeps_registers) {
        store_guests(allocation());
        load_guests(plan_.allocations[next.allocation]);
    }
    if (!is_made) return word;
    jmp(starts_[word].label);
    return std::nullopt;
}

void RegionCompiler::pay_and_test() { site.facts.unpaid != 0 ? pay(site.facts.unpaid) : test(r14d, r14d); }

/// To the pc in ax. Each jump has a look-up of its own, so that the processor can predict it.
void RegionCompiler::jump_afar(bool may_loop) {
    store_guests(allocation());
    pay_and_test();
    if (may_loop) jcc(kNotGreater, out_of_fuel_afar_);
    probe_ != nullptr ? jmp(needs_code_) : look_up_jump(needs_code_);
}

RegionCompiler::Next RegionCompiler::emit_indirect_jump() {
    load_sum(ax, instruction().rs1, instruction().imm);
    and_(ax, -2);
    set_to_address(offset_after());
    ++site.facts.unpaid;
    jump_afar(true);
    return std::nullopt;
}

Label RegionCompiler::label_of_side(bool is_taken) {
    const Next word = word_on_way(is_taken);
    const bool leaves = !word || !plan_.words[*word].is_compiled;
    if (leaves || (is_taken && instruction().closes_poll)) return cold([=, this] { go(is_taken); });
    const Plan::Word& next = plan_.words[*word];
    if (next.is_entry && *word > site.word && next.allocation == plan_.words[site.word].allocation &&
        (probe_ == nullptr || !probe_->follows_ways())) {
        pay(site.facts.unpaid + 1);
        return starts_[*word].label;
    }
    return sides_.emplace_back(Side{new_label(), site, is_taken}).label;
}

RegionCompiler::Next RegionCompiler::emit_branch() {
    const Instruction& one = instruction();
    const Sighting seen = plan_.words[site.word].seen;
    const bool mostly_taken = seen.taken > seen.not_taken && !one.closes_poll;
    const Label side = label_of_side(!mostly_taken);
    const Operand first = guest(one.rs1), second = value(one.rs2);
    cmp(first.is_register() || second.is_register() || second.is_immediate() ? first : loaded(one.rs1, ax), second);
    jcc(mostly_taken ? opposite(taken_if(one.op)) : taken_if(one.op), side);
    return go(mostly_taken);
}

// Loads and stores.

void RegionCompiler::transfer(const Operand& memory) {
    is_load(instruction().op) ? load_from(memory) : store_to(memory);
}

void RegionCompiler::load_from(const Operand& memory) {
    const Op op = instruction().op;
    const Register result = host_or(instruction().rd, ax);
    if (op == Op::kLb || op == Op::kLh) {
        movsx(result, memory);
    } else if (op == Op::kLbu || op == Op::kLhu) {
        movzx(result, memory);
    } else if (op == Op::kLw && is_wide()) {
        movsxd(result, memory);
    } else {
        mov(Register{result.number, memory.bytes}, memory);
    }
    set(instruction().rd, result);
}

void RegionCompiler::store_to(const Operand& memory) {
    const u8 source = instruction().rs2;
    mov(memory, constant(source) ? value(source) : Operand(loaded(source, cx)).narrowed(memory.bytes));
}

}  // namespace ttcpu::jit
