// A core's state, the command in hand, and the timed wait that every other wait is made of.
#pragma once

#include "resident/protocol.h"

#if ON_COMPUTE
#include "api/compute/common.h"
#include "api/compute/compute_kernel_hw_startup.h"
#else
#include "api/dataflow/dataflow_api.h"
#endif

namespace resident {

struct Span {
    uint32_t first, count;
};

struct Command {
    uint32_t rank, size, first;
    const volatile rt_word* arguments;

    uint32_t operator[](uint32_t index) const { return arguments[index]; }
    float real(uint32_t index) const { return __builtin_bit_cast(float, (*this)[index]); }

    /// This core's share of `items`. The first `items % size` ranks take one more.
    Span split(uint32_t items) const {
        const uint32_t each = items / size, rest = items % size;
        return {rank * each + (rank < rest ? rank : rest), each + (rank < rest)};
    }
};

namespace detail {

constexpr uint32_t kBody = ON_READER ? 0 : ON_WRITER ? 1 : 2;

// The three processors of compute run the same body, and math speaks for them.
#if ON_COMPUTE && !defined(TRISC_MATH)
constexpr bool kSpeaks = false;
#else
constexpr bool kSpeaks = true;
#endif

static volatile rt_core* core;
static void* way_out[5];

inline void fence() { asm volatile("fence" ::: "memory"); }
inline uint32_t address_of(const volatile void* pointer) { return reinterpret_cast<uintptr_t>(pointer); }
inline volatile rt_word& word_at(uint32_t address) { return *reinterpret_cast<volatile rt_word*>(address); }
inline uint32_t cycles() { return word_at(RISCV_DEBUG_REG_WALL_CLOCK_L); }

/// False if time runs out first, or `stop` is set.
template <class Ready>
inline bool becomes(Ready ready, const volatile rt_word& stop) {
    int64_t left = int64_t{core->wait_cycles[1]} << 32 | core->wait_cycles[0];
    for (uint32_t last = cycles(); fence(), !ready();) {
        const uint32_t now = cycles();
        left -= now - last;
        last = now;
        if (left < 0 || stop != 0) return false;
    }
    return true;
}

template <class Ready>
inline bool holds_in_time(Ready ready) {
    fence();
    const bool holds = ready() || becomes(ready, word_at(core->stop_address));
    fence();
    return holds;
}

/// Keeps the first cause, and tells the core's other bodies to leave.
[[gnu::noinline]] static void record(uint32_t cause, uint32_t detail, uint32_t line) {
    volatile rt_fault& fault = core->faults[kBody];
    if (!kSpeaks || fault.sequence == core->command.tag) return;
    fault.cause = cause;
    fault.detail = detail;
    fault.line = line;
    fault.sequence = core->command.tag;
    word_at(core->stop_address) = 1;
}

[[noreturn, gnu::noinline]] static void give_up(uint32_t cause, uint32_t detail, uint32_t line) {
    record(cause, detail, line);
    __builtin_longjmp(way_out, 1);
}

#if ON_COMPUTE
constexpr ckernel::ThreadId kUnpack = ckernel::UnpackThreadId, kMath = ckernel::MathThreadId,
                            kPack = ckernel::PackThreadId;
constexpr ckernel::ThreadId kThread = COMPILE_FOR_TRISC == 0 ? kUnpack : COMPILE_FOR_TRISC == 1 ? kMath : kPack;

/// One processor decides and tells the other two, so that all leave a body at the same place.
template <ckernel::ThreadId kDecider, class Decide>
inline uint32_t agreed(Decide decide) {
    if constexpr (kThread != kDecider) return ckernel::mailbox_read(kDecider);
    const uint32_t verdict = decide();
    ckernel::mailbox_write(kMath, verdict);
    ckernel::mailbox_write(kDecider == kUnpack ? kPack : kUnpack, verdict);
    return verdict;
}
#endif

template <class Ready>
inline void wait(Ready ready, uint32_t cause, uint32_t detail, uint32_t line) {
#if ON_COMPUTE
    if (!agreed<kUnpack>([&] { return holds_in_time(ready); })) give_up(cause, detail, line);
#else
    if (!holds_in_time(ready)) give_up(cause, detail, line);
#endif
}

}  // namespace detail

/// Fails the command. The host's error has the code.
[[noreturn]] inline void fail(uint32_t code, uint32_t line = __builtin_LINE()) { detail::give_up(RT_USER, code, line); }

template <class Ready>
inline void wait_until(Ready ready, uint32_t line = __builtin_LINE()) {
    detail::wait(ready, RT_CONDITION, 0, line);
}

/// A command's result is the sum over its cores and bodies, modulo 2^32.
inline void add_to_result(uint32_t value) {
    if (detail::kSpeaks) detail::core->results[detail::kBody] = detail::core->results[detail::kBody] + value;
}

}  // namespace resident
