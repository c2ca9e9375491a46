// The wait gate, semaphores and mutexes. Manual: WaitGate.md and SyncUnit.md.
// Each unit finishes an instruction as it is issued, so waits for a pipeline to drain are over at once.
#include <algorithm>
#include <bit>

#include "tensix/units.h"

namespace ttcpu::tensix {
namespace {

constexpr u32 kBlocksMatrixUnit = 1 << 6;

bool latch(Coprocessor& tensix, Thread& thread, u32 word, Wait wait) {
    if (tensix.macros.active) finish_macros(tensix, thread.index);
    wait.blocked_units = u16(field(word, 15, 9) != 0 ? field(word, 15, 9) : kBlocksMatrixUnit);
    if (tensix.must_wait(wait)) thread.wait = wait;
    return true;
}

u8& mutex_of(Coprocessor& tensix, u32 word) {
    const u32 index = field(word, 0, 16);
    require_defined(index != 1 && index < tensix.spec.mutexes,
                    "The thread would wait for ever on a mutex that does not exist.");
    return tensix.mutex_holder[index];
}

}  // namespace

bool Coprocessor::must_wait(const Wait& wait) const {
    for (u32 left = wait.empty_semaphores | wait.full_semaphores; left != 0; left &= left - 1) {
        const auto n = u32(std::countr_zero(left));
        if (flag(wait.empty_semaphores, n) && semaphores[n].value == 0) return true;
        if (flag(wait.full_semaphores, n) && semaphores[n].value >= semaphores[n].most) return true;
    }
    if (wait.for_macros && macros.active) return true;
    if (wait.src_conditions == 0) return false;
    const u32 met = u32(src[0].can_fill()) | u32(src[1].can_fill()) << 1 | u32(src[0].can_read()) << 2 |
                    u32(src[1].can_read()) << 3;
    return (wait.src_conditions & ~met) != 0;
}

void Coprocessor::conditions_changed() {
    for (Thread& thread : threads) {
        if (thread.wait.blocked_units == 0 || must_wait(thread.wait)) continue;
        thread.wait = {};
        derived.gated &= ~(1U << thread.index);
        changes |= 1U << (kProgressShift + thread.index);
    }
    may_resume = (backlog & ~derived.gated) != 0;
}

void Coprocessor::change_semaphores(u32 mask, int by) {
    for (u32 left = mask; left != 0; left &= left - 1) {
        u8& value = semaphores[std::countr_zero(left)].value;
        value = u8(std::clamp(value + by, 0, 15));
    }
    changes |= mask;
    conditions_changed();
}

bool stallwait(Coprocessor& tensix, Thread& thread, u32 word) {
    return latch(tensix, thread, word,
                 {.src_conditions = u8(field(word, tensix.spec.src_conditions_shift, 4)),
                  .for_macros = flag(word, tensix.spec.vector_condition_bit) && tensix.macros.thread == thread.index});
}

bool semwait(Coprocessor& tensix, Thread& thread, u32 word) {
    const auto chosen = u8(word >> 2);
    return latch(tensix, thread, word,
                 {.empty_semaphores = flag(word, 0) ? chosen : u8{}, .full_semaphores = flag(word, 1) ? chosen : u8{}});
}

bool seminit(Coprocessor& tensix, Thread& /*thread*/, u32 word) {
    for (u32 n = 0; n < kSemaphores; ++n)
        if (flag(word, 2 + n)) tensix.semaphores[n] = {u8(field(word, 16, 4)), u8(field(word, 20, 4))};
    tensix.change_semaphores(field(word, 2, 8), 0);
    return true;
}

bool sempost(Coprocessor& tensix, Thread& /*thread*/, u32 word) {
    tensix.change_semaphores(field(word, 2, 8), 1);
    return true;
}

bool semget(Coprocessor& tensix, Thread& /*thread*/, u32 word) {
    tensix.change_semaphores(field(word, 2, 8), -1);
    return true;
}

bool atgetm(Coprocessor& tensix, Thread& thread, u32 word) {
    u8& holder = mutex_of(tensix, word);
    if (holder == 0) holder = u8(thread.index + 1);
    return holder == thread.index + 1;
}

bool atrelm(Coprocessor& tensix, Thread& thread, u32 word) {
    if (u8& holder = mutex_of(tensix, word); holder == thread.index + 1) holder = 0;
    tensix.conditions_changed();
    return true;
}

}  // namespace ttcpu::tensix
