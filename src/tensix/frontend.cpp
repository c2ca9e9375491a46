// A thread's queue and its two expanders. Manual: MOPExpander.md and REPLAY.md.
#include "tensix/coprocessor.h"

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
        front.mop_inner_count = 2;  // so that a pass has five places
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

u32 masked_pass_word(const Frontend& front) {
    const auto& config = front.mop_config;
    const bool skipped = flag(front.mop_mask, 0);
    if (front.mop_position == 0) return config[skipped ? 7 : 3];
    if (front.mop_position == 4) return flag(config[1], 0) ? config[skipped ? 8 : 2] : kNothing;
    return flag(config[1], 1) && !skipped ? config[3 + front.mop_position] : kNothing;
}

u32 nested_loop_word(const Frontend& front) {
    const auto& config = front.mop_config;
    const u32 position = front.mop_position, inner = front.mop_inner_count;
    if (position == 0) return unless_nop(config[2]);
    if (position < inner) return position % 2 == 0 && unless_nop(config[6]) != kNothing ? config[6] : config[5];
    if (position == inner) return config[front.mop_passes_left == 1 ? 7 : 8];
    return unless_nop(config[3]) == kNothing ? kNothing : unless_nop(config[2 + position - inner]);
}

void advance_mop(Frontend& front) {
    if (++front.mop_position < front.mop_inner_count + 3) return;
    front.mop_position = 0;
    front.mop_mask >>= 1;
    --front.mop_passes_left;
}

/// Hands a word to the replay expander.
bool feed(Coprocessor& tensix, Thread& thread, u32 word) {
    Frontend& front = thread.frontend;
    if (front.recording_left != 0) {
        if (front.runs_while_recording && !tensix.issue(thread, word)) return false;
        front.replay[front.replay_index++ % Frontend::kReplayDepth] = word;
        --front.recording_left;
        return true;
    }
    if (opcode_of(word) != kReplayOpcode) return tensix.issue(thread, word);
    front.replay_index = field(word, 14, 5);
    front.runs_while_recording = flag(word, 1);
    (flag(word, 0) ? front.recording_left : front.playing_left) = field(word, 4, 6) != 0 ? field(word, 4, 6) : 64;
    return true;
}

bool take_from_queue(Coprocessor& tensix, Thread& thread) {
    Frontend& front = thread.frontend;
    front.current = front.queue[front.head];
    tensix.origin = {front.current.pc, tensix.tile, u16(front.current.hart)};
    const u32 word = front.current.word, expander_opcode = front.current.skips_mop ? 0 : opcode_of(word);
    if (expander_opcode == kMopOpcode) {
        start_mop(tensix.spec, front, word);
        --front.queued_mops;
    } else if (expander_opcode == kMopConfigOpcode) {
        front.mop_mask_high = field(word, 0, 16);
    } else if (!feed(tensix, thread, word)) {
        return false;
    }
    front.head = (front.head + 1) % Frontend::kDepth;
    --front.size;
    return true;
}

/// True once nothing is left.
bool work_off(Coprocessor& tensix, Thread& thread) {
    Frontend& front = thread.frontend;
    for (;;) {
        for (; front.playing_left != 0; --front.playing_left, ++front.replay_index)
            if (!tensix.issue(thread, front.replay[front.replay_index % Frontend::kReplayDepth])) return false;
        if (front.mop_passes_left != 0) {
            const u32 word = front.mop_is_nested_loop ? nested_loop_word(front) : masked_pass_word(front);
            if (word != kNothing && !feed(tensix, thread, word)) return false;
            advance_mop(front);
        } else if (front.size == 0) {
            return true;
        } else if (!take_from_queue(tensix, thread)) {
            return false;
        }
    }
}

void run_backlog(Coprocessor& tensix, Thread& thread) {
    const Frontend& front = thread.frontend;
    const u32 queued = front.size, mop_passes = front.mop_passes_left;
    tensix.origin = {front.current.pc, tensix.tile, u16(front.current.hart)};
    bool finished = false;
    try {
        finished = work_off(tensix, thread);
    } catch (Fault& fault) {
        fault.pc = front.current.pc;
        fault.hart = u32{front.current.hart};
        throw;
    }
    if (finished) tensix.backlog &= ~(1U << thread.index);
    if (finished || front.size != queued || (mop_passes != 0 && front.mop_passes_left == 0))
        tensix.changes |= 1U << (Coprocessor::kProgressShift + thread.index);
}

}  // namespace

bool Coprocessor::enqueue(Thread& thread, Pushed pushed) {
    Frontend& front = thread.frontend;
    if (front.size == Frontend::kDepth) return false;
    front.queue[(front.head + front.size++) % Frontend::kDepth] = pushed;
    front.queued_mops += u32(opcode_of(pushed.word) == kMopOpcode && !pushed.skips_mop);
    if (flag(backlog, thread.index)) return true;
    backlog |= 1U << thread.index;
    run_backlog(*this, thread);
    if (may_resume) resume();
    return true;
}

void Coprocessor::resume() {
    do {
        may_resume = polls_memory = false;
        for (Thread& thread : threads)
            if (flag(backlog, thread.index)) run_backlog(*this, thread);
    } while (may_resume);
}

void Coprocessor::resume_alone() {
    all_else_waits = true;
    resume();
    all_else_waits = false;
}

bool Coprocessor::is_expanding_mop(u32 thread) const {
    return threads[thread].frontend.queued_mops != 0 || threads[thread].frontend.mop_passes_left != 0;
}

u32 Coprocessor::queue_status(u32 thread) const {
    // Manual: CSRs.md. In the order of Unit.
    constexpr u16 kBits[] = {0, 0x080, 0x080, 0x040, 0x104, 0x100, 0x108, 0x110, 0x120, 0x400, 0x200};
    const Frontend& front = threads[thread].frontend;
    u32 status = u32(front.playing_left != 0) | u32(is_expanding_mop(thread)) << 1;
    for (u32 n = 0; n < front.size; ++n) {
        const u32 opcode = opcode_of(front.queue[(front.head + n) % Frontend::kDepth].word);
        status |= kBits[size_t(isa[opcode].unit)] | u32(opcode == kReplayOpcode);
    }
    return status;
}

}  // namespace ttcpu::tensix
