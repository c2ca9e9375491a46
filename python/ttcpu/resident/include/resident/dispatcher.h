// The dispatcher, for an X280 or a Tensix core. It gives a core one command at a time, and never reads the grid.
#pragma once

#include "resident/programs.h"

enum { RT_LONGEST_SLEEP = 1 << 30 };  // in ticks: well within a lap of the clock

static inline int rt_overlap(const rt_word* a, const rt_word* b) {
    rt_word common = 0;
#pragma GCC unroll 8
    for (rt_word n = 0; n < RT_CORE_WORDS; ++n) common |= a[n] & b[n];
    return common != 0;
}

static inline void rt_include(rt_word* cores, const rt_word* more) {
#pragma GCC unroll 8
    for (rt_word n = 0; n < RT_CORE_WORDS; ++n) cores[n] |= more[n];
}

static inline void rt_exclude(rt_word* cores, const rt_word* fewer) {
#pragma GCC unroll 8
    for (rt_word n = 0; n < RT_CORE_WORDS; ++n) cores[n] &= ~fewer[n];
}

/// A group is at most three rectangles: the end of a row, whole rows, and the start of a row.
static void rt_send_to_group(struct rt_job* job) {
    const rt_word width = desk->grid.width, end = job->command.first + job->command.count;
    books->sequence = books->sequence % 0xFFFFFFFEU + 1;  // never 0, nor all ones
    job->command.tag = books->sequence;
    for (rt_word first = job->command.first, next; first < end; first = next) {
        next = first % width != 0 ? first - first % width + width : end - end % width;
        if (next > end || next == first) next = end;
        rt_send(&job->command, first, next - 1);
    }
}

static void rt_launch(rt_word number) {
    struct rt_job* const job = &books->jobs[number];
    const uint64_t now = rt_now();
    job->issued_at[0] = (rt_word)now;
    job->issued_at[1] = (rt_word)(now >> 32);
    rt_send_to_group(job);
    job->event.first = job->command.first;
    job->event.sequence = job->command.tag;
    rt_include(books->busy, job->cores);
    rt_append(&books->running, number);
}

/// Moves the job to the lowest span outside `taken`, if there is one.
static int rt_find_room(struct rt_job* job, const rt_word* taken) {
    const rt_word cores = desk->grid.cores;
    for (rt_word core = 0, free_cores = 0; core < cores; ++core) {
        free_cores = (taken[core / 32] >> core % 32 & 1) != 0 ? 0 : free_cores + 1;
        if (free_cores != job->command.count) continue;
        job->command.first = core + 1 - free_cores;
        rt_span(job->cores, job->command.first, free_cores);
        return 1;
    }
    return 0;
}

static int rt_fits(struct rt_job* job, const rt_word* taken) {
    return (job->command.handler & RT_ANYWHERE) != 0 ? rt_find_room(job, taken) : !rt_overlap(job->cores, taken);
}

/// A held command keeps its cores from those behind it. One that may run anywhere has none, so it is overtaken, but
/// not for ever.
static void rt_schedule(void) {
    struct rt_list* const held = &books->held;
    rt_word taken[RT_CORE_WORDS], kept = 0, too_many = ~0U, last_first = 0, last_count = 0;
    const int has_stuck = rt_overlap(books->stuck, books->stuck);
    __builtin_memcpy(taken, books->busy, sizeof taken);
    for (rt_word n = 0, size = held->size; n < size; ++n) {
        const rt_word number = held->jobs[n];
        struct rt_job* const job = &books->jobs[number];
        const int is_anywhere = (job->command.handler & RT_ANYWHERE) != 0;
        if (!is_anywhere && job->command.first == last_first && job->command.count == last_count) {
            held->jobs[kept++] = number;  // behind one on the same cores, as in any chain
            continue;
        }
        if (has_stuck && !rt_fits(job, books->stuck)) {
            job->event.status = RT_CORES_STUCK;
            rt_append(&books->ended, number);
            continue;
        }
        const int runs = !(is_anywhere && job->command.count >= too_many) && rt_fits(job, taken);
        if (runs) {
            rt_launch(number);
            for (rt_word before = 0; before < kept; ++before) ++books->jobs[held->jobs[before]].overtaken;
        } else {
            held->jobs[kept++] = number;
        }
        if (runs || !is_anywhere) {
            rt_include(taken, job->cores);
            last_first = job->command.first;
            last_count = job->command.count;
        } else if (job->overtaken >= RT_MOST_OVERTAKES) {
            rt_span(taken, 0, RT_MOST_CORES);
        } else if (job->command.count < too_many) {
            too_many = job->command.count;
        }
    }
    held->size = kept;
    books->has_changed = 0;
}

static int rt_tell_owner(struct rt_job* job) {
    if (job->is_told) return 1;
    if (job->owner >= RT_PORTS) rt_hear(job->owner - RT_PORTS, &job->event);
    job->is_told = job->owner >= RT_PORTS || rt_post(job->owner, &job->event);
    return (int)job->is_told;
}

/// Whether the job's cores are free again. A failed command first has them reset.
static int rt_take_answer(struct rt_job* job) {
    volatile struct rt_cell* const answer = &desk->answers[job->command.first];
    const rt_word status = answer->value;
    if (status == 0) return 0;
    rt_fence();
    answer->value = 0;
    if (job->event.status == 0) {
        job->event.status = status;
        job->event.value = answer->second;
        job->event.ticks = rt_ticks() - job->issued_at[0];
    }
    if (status == RT_DONE) return 1;
    job->command.handler = RT_RESET;
    rt_send_to_group(job);
    return 0;
}

/// Returns the ticks until the first deadline, or 0 if no command has one.
static rt_word rt_sweep(void) {
    struct rt_list* const running = &books->running;
    const uint64_t now = rt_now(), deadline = (uint64_t)desk->deadline.second << 32 | desk->deadline.value;
    rt_word kept = 0, soonest = 0;
    for (rt_word n = 0; n < running->size; ++n) {
        const rt_word number = running->jobs[n];
        struct rt_job* const job = &books->jobs[number];
        if (rt_take_answer(job)) {
            rt_exclude(books->busy, job->cores);
            rt_exclude(books->stuck, job->cores);
            rt_append(&books->ended, number);
            books->has_changed = 1;
            continue;
        }
        running->jobs[kept++] = number;
        const uint64_t due = ((uint64_t)job->issued_at[1] << 32 | job->issued_at[0]) + deadline;
        if (job->event.status == 0 && now >= due) {
            job->event.status = RT_LATE;
            rt_include(books->stuck, job->cores);
            books->has_changed = 1;
        }
        if (job->event.status == RT_LATE) {
            rt_tell_owner(job);
        } else {
            const rt_word left = now < due && due - now < RT_LONGEST_SLEEP ? (rt_word)(due - now) : RT_LONGEST_SLEEP;
            if (soonest == 0 || left < soonest) soonest = left;
        }
    }
    running->size = kept;
    return soonest;
}

/// Whether any owner was told.
static int rt_deliver(void) {
    struct rt_list* const ended = &books->ended;
    const rt_word count = ended->size;
    ended->size = 0;
    for (rt_word n = 0; n < count; ++n) {
        const rt_word number = ended->jobs[n];
        rt_append(rt_tell_owner(&books->jobs[number]) ? &books->spare : ended, number);
    }
    return ended->size != count;
}

static void rt_take_commands(rt_word port_number) {
    volatile struct rt_port* const port = &desk->ports[port_number];
    const rt_word submitted = port->submitted.value;
    for (rt_word* const taken = &books->taken[port_number]; *taken != submitted; ++*taken) {
        struct rt_command command;
        rt_fence();
        rt_copy(&command, &port->commands[*taken % RT_RING], sizeof command);
        if (command.handler == RT_RUN && port_number == 0) {
            rt_start_run(command.first, command.tag);
        } else {
            rt_admit(&command, port_number);
        }
    }
}

static void rt_sleep(rt_word ticks) {
    const volatile rt_word* const bell = &desk->bell.value;
    const rt_word start = rt_ticks();
    if (ticks == 0) {
        while (*bell == 0) rt_fence();
    } else {
        while (*bell == 0 && rt_ticks() - start < ticks) rt_fence();
    }
}

/// Serves one launch of the cores: returns when the host wants none, and only late commands still run.
static void rt_serve(void) {
    desk->serving.value = desk->wanted.value;
    for (;;) {
        desk->bell.value = 0;
        rt_fence();
        const int is_wanted = desk->wanted.value != 0;
        const rt_word sleep = rt_sweep(), were_running = books->running.size;
        if (is_wanted && books->has_changed) rt_schedule();  // first, since cores stand idle
        rt_deliver();
        for (rt_word port = 0; port < RT_PORTS; ++port) rt_take_commands(port);
        int has_more = rt_run_programs();
        if (!is_wanted && sleep == 0) break;
        if (is_wanted && books->has_changed) rt_schedule();
        has_more |= sleep == 0 && books->running.size != were_running;  // for its deadline
        has_more |= rt_deliver();
        if (!has_more) rt_sleep(sleep);
    }
    rt_fence();
    desk->serving.value = 0;
}
