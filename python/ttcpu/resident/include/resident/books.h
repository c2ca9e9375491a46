// The dispatcher's lists, and what it needs from the processor that it runs on. This is C, and also C++.
#pragma once

#include "resident/protocol.h"

static rt_word rt_ticks(void);
static void rt_fence(void);

/// Gives the command, then RT_GO, to the cores of the rectangle with these corners.
static void rt_send(const struct rt_command* command, rt_word top_left, rt_word bottom_right);

static volatile struct rt_desk* desk;
static struct rt_books* books;

static inline void rt_copy(volatile void* to, const volatile void* from, rt_word bytes) {
#pragma GCC unroll 16
    for (rt_word n = 0; n < bytes / sizeof(rt_word); ++n)
        ((volatile rt_word*)to)[n] = ((const volatile rt_word*)from)[n];
}

static inline void rt_zero(volatile void* to, rt_word bytes) {
    for (rt_word n = 0; n < bytes / sizeof(rt_word); ++n) ((volatile rt_word*)to)[n] = 0;
}

static inline rt_word rt_byte(rt_word word, rt_word n) { return word >> 8 * n & 0xFF; }

static inline void rt_append(struct rt_list* list, rt_word job) { list->jobs[list->size++] = job; }

static uint64_t rt_now(void) {
    const rt_word ticks = rt_ticks();
    books->laps += ticks < books->last_ticks;
    books->last_ticks = ticks;
    return (uint64_t)books->laps << 32 | ticks;
}

/// False if the ring is full.
static int rt_post(rt_word port_number, const struct rt_event* event) {
    volatile struct rt_port* const port = &desk->ports[port_number];
    const rt_word posted = port->posted.value;
    if (posted - port->read.value == RT_RING) return 0;
    rt_copy(&port->events[posted % RT_RING], event, sizeof *event);
    rt_fence();
    port->posted.value = posted + 1;
    return 1;
}

static void rt_span(rt_word* cores, rt_word first, rt_word count) {
    for (rt_word n = 0; n < RT_CORE_WORDS; ++n) {
        const int32_t low = (int32_t)(first - 32 * n), high = low + (int32_t)count;
        const rt_word from_low = low <= 0 ? ~0U : low >= 32 ? 0 : ~0U << low;
        cores[n] = from_low & (high >= 32 ? ~0U : high <= 0 ? 0 : ~(~0U << high));
    }
}

static void rt_admit(const struct rt_command* command, rt_word owner) {
    const rt_word number = books->spare.size != 0 ? books->spare.jobs[--books->spare.size] : books->jobs_made++;
    struct rt_job* const job = &books->jobs[number];
    const rt_word cores = desk->grid.cores, first = (command->handler & RT_ANYWHERE) != 0 ? 0 : command->first;
    rt_copy(&job->command, command, sizeof *command);
    rt_zero(&job->event, sizeof job->event);
    job->event.tag = command->tag;
    job->event.handler = command->handler & RT_HANDLER_MASK;
    job->event.first = first;
    job->event.count = command->count;
    job->owner = owner;
    job->overtaken = job->is_told = 0;
    if (command->count == 0 || first >= cores || command->count > cores - first) {
        job->event.status = RT_NO_SUCH_CORES;
        rt_append(&books->ended, number);
        return;
    }
    rt_span(job->cores, first, command->count);
    rt_append(&books->held, number);
    books->has_changed = 1;
}
