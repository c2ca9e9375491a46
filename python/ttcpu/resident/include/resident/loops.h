// The three loops. A core runs one command at a time: the reader starts it, and the writer reports it.
// The image includes this last, after it has defined `run_handler`.
#pragma once

#include "resident/kernel.h"

namespace resident::detail {

constexpr uint32_t kLeaving = ~0U;  // in place of a sequence

// The fields of a report. The top 16 bits hold the balance of increments.
constexpr uint32_t kReported = 1, kFailed = 1 << 8, kFieldMask = 0xFF, kBalanceShift = 16;

#if ON_COMPUTE
constexpr uint32_t kProcessor = 2 + COMPILE_FOR_TRISC;
#else
constexpr uint32_t kProcessor = kBody;
#endif

/// A failed command leaves counts, marks and a part of Dst behind. The dispatcher asks for this once all is quiet.
inline void reset() {
#if ON_READER
    for (uint32_t n = 0; n < RT_COUNTERS; ++n) core->counted[n] = core->counters[n];
    Post::clear();
#elif defined(TRISC_MATH)
    TTI_SEMINIT(2, 0, ckernel::p_stall::SEMAPHORE_1);
#ifdef ARCH_BLACKHOLE
    TTI_ZEROACC(ckernel::p_zeroacc::CLR_ALL, 0, 0, ckernel::ADDR_MOD_1, 0);
#else
    TTI_ZEROACC(ckernel::p_zeroacc::CLR_ALL, ckernel::ADDR_MOD_1, 0);
#endif
#endif
}

[[gnu::noinline]] static void run_body() {
    const volatile rt_command& given = core->command;
    const uint32_t handler = given.handler & RT_HANDLER_MASK, first = given.first;
    const bool is_long = (given.handler & RT_BY_REFERENCE) != 0;
    const Command command{core->index - first, given.count, first, is_long ? core->long_arguments : given.arguments};
    if (handler == RT_RESET) return reset();
#if ON_READER
    Post::stage = Post::kUnused;
#endif
    if (!run_handler(handler, command) && ON_READER) give_up(RT_NO_SUCH_HANDLER, handler, 0);
#if ON_READER
    if (Post::stage == Post::kOpen) give_up(RT_ROUTING_LEFT, 0, 0);
#endif
}

[[gnu::noinline]] static void run_body_or_give_up() {
    if (__builtin_setjmp(way_out) == 0) run_body();
}

/// Nothing that the body started is left under way.
inline void settle() {
#if ON_COMPUTE
    ckernel::tensix_sync();
#else
    const auto is_quiet = [] {
        return ncrisc_noc_reads_flushed(noc_index) && ncrisc_noc_nonposted_writes_flushed(noc_index) &&
               ncrisc_noc_nonposted_atomics_flushed(noc_index);
    };
    const volatile rt_word never = 0;
    if (is_quiet() || becomes(is_quiet, never)) return;
    record(RT_WRITES, 0, 0);
    noc_local_state_init(noc_index);
#endif
}

#if ON_READER
inline uint32_t next_sequence(uint32_t /*last*/) {
    volatile rt_word& go = core->go.value;
    uint32_t order = 0;
    while (fence(), (order = go) == 0) {
    }
    fence();
    go = 0;
    if (order == RT_GO) {
        word_at(core->stop_address) = 0;
        rewind_buffers();
        if ((core->command.handler & RT_BY_REFERENCE) != 0) {
            constexpr uint32_t kBytes = sizeof core->long_arguments;
            noc_async_read(page_address(core->arguments_address, core->command.arguments[0], kBytes),
                           address_of(core->long_arguments), kBytes);
            noc_async_read_barrier();
        }
    }
    const uint32_t sequence = order == RT_GO ? core->command.tag : kLeaving;
    fence();
    core->started.value = sequence;
    return sequence;
}
#else
inline uint32_t next_sequence(uint32_t last) {
    const volatile rt_word& started = core->started.value;
    uint32_t sequence = 0;
    while (fence(), (sequence = started) == last) {
    }
    fence();
    rewind_buffers();
    return sequence;
}
#endif

#if ON_WRITER
/// An X280's cached addresses have 47 bits. TT-Metal's writes have fewer, and count on the high ones being 0.
inline void set_high_address([[maybe_unused]] uint32_t high) {
#ifdef ARCH_BLACKHOLE
    while (!noc_cmd_buf_ready(noc_index, write_cmd_buf)) {
    }
    NOC_CMD_BUF_WRITE_REG(noc_index, write_cmd_buf, NOC_RET_ADDR_MID, high);
#endif
}

inline void tell_dispatcher(const volatile rt_word& word, const volatile rt_spot& spot, uint32_t offset = 0) {
    noc_async_write_one_packet_set_state(get_noc_addr(spot.x, spot.y, 0), sizeof word);
    set_high_address(spot.address[1]);
    noc_async_write_one_packet_with_state(address_of(&word), spot.address[0] + offset);
    set_high_address(0);
}

/// These waits have no limit: every body leaves in time, or else the dispatcher reports the command as late.
inline void report(uint32_t sequence) {
    for (const volatile rt_cell& finished : core->finished)
        while (fence(), finished.value != sequence) {
        }
    fence();
    uint32_t result = 0, sum = word_at(core->stop_address) != 0 ? kFailed : 0;
    for (uint32_t body = 0; body < RT_BODIES; ++body) {
        result += core->results[body];
        sum += core->balances[body] << kBalanceShift;
        core->results[body] = 0;
        core->balances[body] = 0;
    }
    const uint32_t first = core->command.first, others = core->command.count - 1;
    volatile rt_cell& reports = core->reports;
    fence();
    if (core->index != first) {
        if (result != 0) noc_semaphore_inc(on_core(first, address_of(&reports.second)), result);
        noc_async_atomic_barrier();
        noc_semaphore_inc(on_core(first, address_of(&reports.value)), sum + kReported);
        return noc_async_atomic_barrier();
    }
    while (fence(), (reports.value & kFieldMask) != others) {
    }
    fence();
    sum += reports.value;
    const bool has_failed = (sum / kFailed & kFieldMask) != 0, is_unbalanced = sum >> kBalanceShift != 0;
    core->answer.value = has_failed ? RT_FAILED : is_unbalanced ? RT_UNRECEIVED : RT_DONE;
    core->answer.second = is_unbalanced ? sum >> kBalanceShift : result + reports.second;
    reports.value = 0;
    reports.second = 0;
    fence();
    tell_dispatcher(core->answer.second, core->dispatchers_answer, sizeof(rt_word));  // one route, so in this order
    tell_dispatcher(core->answer.value, core->dispatchers_answer);
    tell_dispatcher(core->one.value, core->dispatchers_bell);
    noc_async_write_barrier();
}
#endif

}  // namespace resident::detail

void kernel_main() {
    using namespace resident::detail;
    core = reinterpret_cast<volatile rt_core*>(get_common_arg_val<uint32_t>(0));
#if ON_READER
    core->stop_address = get_semaphore(0);  // the host takes this as the core's greeting
#endif
    for (uint32_t sequence = 0; (sequence = next_sequence(sequence)) != kLeaving;) {
        run_body_or_give_up();
        settle();
        fence();
        core->finished[kProcessor].value = sequence;
#if ON_WRITER
        report(sequence);
#endif
    }
}
