// A thread's queue and its two expanders. Manual: MOPExpander.md and REPLAY.md.
#include <algorithm>

#include "tensix/vector.h"

namespace ttcpu::tensix {
namespace {

constexpr u32 kNothing = 0;  // a place in a MOP's pass that yields no instruction

constexpr u32 opcode_of(u32 word) { return word >> 24; }
constexpr u32 unless_nop(u32 word) { return opcode_of(word) == kNopOpcode ? kNothing : word; }

void start_mop(const TensixSpec& spec, Frontend& front, u32 word) {
    const auto& config = front.mop_config;
    front.mop_is_nested_loop = flag(word, 23);
    front.mop_position = 0;
    if (!front.mop_is_nested_loop) {
        front.mop_mask = front.mop_mask_high << 16 | field(word, 0, 16);
        front.mop_passes_left = field(word, 16, 7) + 1;
        return;
    }
    // On Blackhole the instruction may give the counts itself.
    const u32 bits = spec.mop_count_bits;
    const u32 outer = spec.second_generation ? field(word, bits, bits) : 0,
              inner = spec.second_generation ? field(word, 0, bits) : 0;
    front.mop_passes_left = outer != 0 ? outer : field(config[0], 0, bits);
    front.mop_inner_count =
        (inner != 0 ? inner : field(config[1], 0, bits)) * (unless_nop(config[6]) != kNothing ? 2 : 1);
    if (front.mop_passes_left == 1 && front.mop_inner_count == 0 && unless_nop(config[2]) == kNothing &&
        unless_nop(config[3]) != kNothing)
        front.mop_passes_left += 1U << bits;  // a hardware bug
}

/// Runs replayed words that need nothing but their arithmetic, up to the first other one. Returns how many.
u32 play_plainly(Coprocessor& tensix, Thread& thread, u32 first, u32 end) {
    const u32* const words = thread.frontend.replay.data();
    if (opcode_of(words[first]) == kMultiplyOpcode) return multiply_many(tensix, thread, {words + first, words + end});
    u32 at = first;
    for (; at < end && tensix.isa[opcode_of(words[at])].unit == Unit::kVector; ++at) {
        ReplayedCall& call = tensix.derived.replayed[at];
        if (call.word != words[at]) [[unlikely]] {
            const VectorCall plain = plain_vector_call(tensix.spec, tensix.kernels, words[at]).value_or(VectorCall{});
            call = {words[at], plain.kernel, plain.op};
        }
        if (call.kernel == nullptr) break;
        call.kernel(tensix.vector, call.op);
    }
    return at - first;
}

/// True once the replay is over.
[[gnu::noinline]] bool play(Coprocessor& tensix, Thread& thread) {
    Frontend& front = thread.frontend;
    while (front.playing_left != 0) {
        const u32 first = front.replay_index % Frontend::kReplayDepth;
        u32 done = 0;
        if (thread.wait.blocked_units == 0 && !tensix.macros.active && tensix.listeners == nullptr)
            done = play_plainly(tensix, thread, first, std::min(first + front.playing_left, Frontend::kReplayDepth));
        thread.executed += done;
        if (done == 0 && !tensix.issue(thread, front.replay[first])) return false;
        front.playing_left -= std::max(done, 1U);
        front.replay_index += std::max(done, 1U);
    }
    return true;
}

bool record(Coprocessor& tensix, Thread& thread, u32 word) {
    Frontend& front = thread.frontend;
    if (front.runs_while_recording && !tensix.issue(thread, word)) return false;
    front.replay[front.replay_index++ % Frontend::kReplayDepth] = word;
    --front.recording_left;
    return true;
}

/// Hands a word to the replay expander.
[[gnu::always_inline]] inline bool feed(Coprocessor& tensix, Thread& thread, u32 word) {
    Frontend& front = thread.frontend;
    if (front.recording_left != 0) [[unlikely]]
        return record(tensix, thread, word);
    if (opcode_of(word) != kReplayOpcode) return tensix.issue(thread, word);
    front.replay_index = field(word, 14, 5);
    front.runs_while_recording = flag(word, 1);
    (flag(word, 0) ? front.recording_left : front.playing_left) = field(word, 4, 6) != 0 ? field(word, 4, 6) : 64;
    return true;
}

/// Runs one place of a MOP's pass, unless an earlier try got past it. False if the thread must wait.
[[gnu::always_inline]] inline bool run_place(Coprocessor& tensix, Thread& thread, u32 place, u32 word) {
    Frontend& front = thread.frontend;
    if (word == kNothing || front.mop_position > place) return true;
    if (!feed(tensix, thread, word)) return false;
    front.mop_position = place + 1;
    return front.playing_left == 0 || play(tensix, thread);
}

/// Both return true once the MOP is over.
[[gnu::noinline]] bool run_masked_passes(Coprocessor& tensix, Thread& thread) {
    Frontend& front = thread.frontend;
    const auto& config = front.mop_config;
    for (; front.mop_passes_left != 0; --front.mop_passes_left, front.mop_position = 0, front.mop_mask >>= 1) {
        const bool skipped = flag(front.mop_mask, 0);
        if (!run_place(tensix, thread, 0, config[skipped ? 7 : 3])) return false;
        for (u32 place = 1; place < 4 && flag(config[1], 1) && !skipped; ++place)
            if (!run_place(tensix, thread, place, config[3 + place])) return false;
        if (flag(config[1], 0) && !run_place(tensix, thread, 4, config[skipped ? 8 : 2])) return false;
    }
    return true;
}

[[gnu::noinline]] bool run_nested_loop(Coprocessor& tensix, Thread& thread) {
    Frontend& front = thread.frontend;
    const auto& config = front.mop_config;
    const u32 inner = front.mop_inner_count, start = unless_nop(config[2]), end = unless_nop(config[3]);
    const u32 even = config[unless_nop(config[6]) != kNothing ? 6 : 5];
    for (; front.mop_passes_left != 0; --front.mop_passes_left, front.mop_position = 0) {
        if (!run_place(tensix, thread, 0, start)) return false;
        for (u32 place = std::max(front.mop_position, 1U); place < inner; ++place)
            if (!run_place(tensix, thread, place, place % 2 == 0 ? even : config[5])) return false;
        if (inner != 0 && !run_place(tensix, thread, inner, config[front.mop_passes_left == 1 ? 7 : 8])) return false;
        if (end != kNothing && (!run_place(tensix, thread, inner + 1, end) ||
                                !run_place(tensix, thread, inner + 2, unless_nop(config[4]))))
            return false;
    }
    return true;
}

bool take_from_queue(Coprocessor& tensix, Thread& thread) {
    Frontend& front = thread.frontend;
    front.current_place = front.head;
    if (tensix.listeners != nullptr) tensix.origin = tensix.origin_of(front.current());
    const u32 word = front.current().word, expander_opcode = front.current().skips_mop ? 0 : opcode_of(word);
    if (expander_opcode == kMopOpcode) {
        start_mop(tensix.spec, front, word);
        --front.queued_mops;
    } else if (expander_opcode == kMopConfigOpcode) {
        front.mop_mask_high = field(word, 0, 16);
    } else if (!feed(tensix, thread, word)) {
        return false;
    }
    front.head = (front.head + 1) % Frontend::kPlaces;
    --front.size;
    return true;
}

/// True once nothing is left.
bool work_off(Coprocessor& tensix, Thread& thread) {
    Frontend& front = thread.frontend;
    for (;;) {
        if (front.playing_left != 0 && !play(tensix, thread)) return false;
        if (front.mop_passes_left != 0 &&
            !(front.mop_is_nested_loop ? run_nested_loop(tensix, thread) : run_masked_passes(tensix, thread)))
            return false;
        if (front.size == 0) return true;
        if (!take_from_queue(tensix, thread)) return false;
    }
}

void run_backlog(Coprocessor& tensix, Thread& thread) {
    const Frontend& front = thread.frontend;
    const u32 queued = front.size, mop_passes = front.mop_passes_left;
    if (tensix.listeners != nullptr) tensix.origin = tensix.origin_of(front.current());
    bool finished = false;
    try {
        finished = work_off(tensix, thread);
    } catch (Fault& fault) {
        fault.pc = front.current().pc;
        fault.hart = u32{front.current().hart};
        fault.context = u32{front.current().context};
        throw;
    }
    if (finished) tensix.backlog &= ~(1U << thread.index);
    if (finished || front.size != queued || (mop_passes != 0 && front.mop_passes_left == 0))
        tensix.changes |= 1U << (Coprocessor::kProgressShift + thread.index);
}

}  // namespace

bool Coprocessor::records(Thread& thread, u32 word) {
    if (isa[opcode_of(word)].is_expanded || listeners != nullptr || !record(*this, thread, word)) return false;
    if (may_resume) resume();
    return true;
}

void Coprocessor::start_backlog(Thread& thread) {
    backlog |= 1U << thread.index;
    if (!flag(derived.gated, thread.index)) run_backlog(*this, thread);
    if (may_resume) resume();
}

void Coprocessor::resume() {
    do {
        may_resume = polls_memory = false;
        for (Thread& thread : threads)
            if (flag(backlog & ~derived.gated, thread.index)) run_backlog(*this, thread);
    } while (may_resume);
}

void Coprocessor::resume_alone() {
    all_else_waits = true;
    resume();
    all_else_waits = false;
}

u32 Coprocessor::queue_status(u32 thread) const {
    // Manual: CSRs.md. In the order of Unit.
    constexpr u16 kBits[] = {0, 0x080, 0x080, 0x040, 0x104, 0x100, 0x108, 0x110, 0x120, 0x400, 0x200};
    const Frontend& front = threads[thread].frontend;
    u32 status = u32(front.playing_left != 0) | u32(is_expanding_mop(thread)) << 1;
    for (u32 n = 0; n < front.size; ++n) {
        const u32 opcode = opcode_of(front.queue[(front.head + n) % Frontend::kPlaces].word);
        status |= kBits[size_t(isa[opcode].unit)] | u32(opcode == kReplayOpcode);
    }
    return status;
}

}  // namespace ttcpu::tensix
