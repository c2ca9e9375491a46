// One image for most tests of threads. The first argument chooses a function, which gets the others.
#include "resident/threads.h"

static uint32_t seen[X280_HARTS];
static volatile uint32_t gate;

static uint32_t echo(const uint32_t* words) {
    for (uint32_t n = 0; n < words[0]; ++n) rt_return_word(words[1] + n);
    return rt_cores();
}

static void note_hart(void* word) { seen[x280_hart()] = *(const uint32_t*)word + (uint32_t)x280_hart(); }

static void await_gate(void* unused) {
    (void)unused;
    while (gate == 0) {
    }
}

static uint32_t spawn(const uint32_t* words) {
    uint32_t word = words[0];
    rt_spawn(2, await_gate, NULL);
    for (int hart = 1; hart < X280_HARTS; hart += 2) rt_spawn(hart, note_hart, &word);
    for (int hart = 1; hart < X280_HARTS; ++hart) rt_return_word(rt_join(hart, 1000));
    gate = 1;
    rt_return_word(rt_join(2, 1000));
    return seen[1] * seen[3];
}

/// No hart gets through unless all four run at once.
static void meet(void* arrived, uint32_t rank, uint32_t size) {
    __atomic_fetch_add((uint32_t*)arrived, 1, __ATOMIC_SEQ_CST);
    while (*(volatile uint32_t*)arrived % size != 0) {
    }
    seen[rank] += 10 * size + rank;
}

static uint32_t parallel(const uint32_t* words) {
    uint32_t arrived = 0;
    for (uint32_t round = 0; round < words[0]; ++round) rt_parallel(meet, &arrived);
    for (int hart = 0; hart < X280_HARTS; ++hart) rt_return_word(seen[hart]);
    return arrived;
}

struct job {
    uint32_t factor, regions[3];
};

enum { kHartWords = 32 };

/// Each hart scales its part of its cluster's region, and the other clusters' push theirs behind the first one's.
static void scale(void* given, uint32_t rank, uint32_t size) {
    const struct job* const job = given;
    uint32_t* const own = (uint32_t*)rt_region(job->regions[rank / X280_HARTS]) + rank % X280_HARTS * kHartWords;
    for (uint32_t n = 0; n < kHartWords; ++n) own[n] = own[n] * job->factor + 100 * size + rank;
    if (rank >= X280_HARTS) rt_push(job->regions[0], rank * kHartWords * sizeof *own, own, kHartWords * sizeof *own);
}

/// The arguments: whether to invalidate, the number of clusters, then their regions. Gives two rounds' sums.
static uint32_t parallel_all(const uint32_t* words) {
    const uint32_t count = words[1] * X280_HARTS * kHartWords, *const all = rt_region(words[2]);
    for (struct job job = {2, {words[2], words[3], words[4]}}; job.factor <= 3; ++job.factor) {
        rt_parallel_all(scale, &job, sizeof job);
        if (words[0] != 0) x280_invalidate(all, count * sizeof *all);
        uint32_t sum = 0;
        for (uint32_t n = 0; n < count; ++n) sum += all[n];  // here: stale
        rt_return_word(sum);
    }
    return 0;
}

/// Adds a word of a region to each page's first word.
static uint32_t pages(const uint32_t* words) {
    const uint32_t added = ((const uint32_t*)rt_region(words[2]))[5];
    for (uint32_t page = 0; page < words[1]; ++page) *(uint32_t*)rt_page(words[0], page, 64) += added;
    return 0;
}

/// A handler adds 1 to the region's first word, which this has written and flushed if it is told to.
static uint32_t share(const uint32_t* words) {
    uint32_t* const line = rt_region(words[0]);
    line[0] = 41;  // here: unflushed
    if (words[1] != 0) x280_flush(line, X280_LINE_BYTES);
    rt_wait(rt_submit(bump, 7, 1, words[0]));
    x280_invalidate(line, X280_LINE_BYTES);
    return line[0];
}

/// Keeps 40 commands ahead of its waits.
static uint32_t submit(const uint32_t* words) {
    enum { kAhead = 40 };
    rt_ticket tickets[kAhead];
    uint32_t sum = 0;
    for (uint32_t n = 0; n < words[0] + kAhead; ++n) {
        if (n >= kAhead) sum += (n - kAhead) * rt_wait(tickets[n % kAhead]);
        if (n < words[0]) tickets[n % kAhead] = rt_submit(echo, RT_ANY_CORES, 1 + n % 3, words[1] + n);
    }
    return sum;
}

static uint32_t poll(const uint32_t* words) {
    const rt_ticket held = rt_submit(echo, words[0], 1, 5), other = rt_submit(echo, words[0] + 1, 1, 6);
    rt_return_word(rt_wait(other));
    rt_return_word(rt_poll(held));
    *(volatile uint32_t*)rt_page(words[1], 0, 64) = 1;
    while (!rt_poll(held)) {
    }
    return rt_wait(held);
}

static void spin(void* unused) {
    (void)unused;
    for (;;) __asm__ volatile("");  // here: spin
}

static void spin_on_last(void* unused, uint32_t rank, uint32_t size) {
    if (rank == size - 1) spin(unused);
}

static void submit_on_helper(void* unused) {
    (void)unused;
    rt_submit(echo, 0, 1, 1);
}

static uint32_t mistake(const uint32_t* words) {
    static uint64_t line[40];
    switch (words[0]) {
        case 0: rt_fail(42);  // here: fail
        case 1: rt_spawn(3, spin, NULL); break;
        case 2: rt_parallel_all(spin_on_last, NULL, 0); break;
        case 3: *(volatile uint32_t*)(uintptr_t)words[3] = 1; break;  // here: wild
        case 4: rt_submit(mistake, 10, 4, 0, 2); break;               // here: command
        case 5: rt_submit(echo, 500, 1); break;
        case 6: rt_spawn(4, spin, NULL); break;
        case 7: rt_spawn(1, spin, NULL), rt_spawn(1, spin, NULL); break;
        case 8: rt_spawn(1, submit_on_helper, NULL); break;
        case 9: rt_wait(3); break;
        case 10: rt_submit(echo, 0, 1, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13); break;
        case 11: rt_parallel_all(spin_on_last, line, 257); break;
        case 12: rt_push(words[1], 0, line, 64); break;
        case 13: rt_push(words[2], 0, line, 60); break;
        case 14: rt_push(words[2], 64, line, 128); break;
        default: return echo((const uint32_t[]){49, 0});
    }
    return 0;
}

uint32_t thread_main(const uint32_t* arguments) {
    uint32_t (*const functions[])(const uint32_t*) = {echo,  spawn,  parallel, parallel_all, pages,
                                                      share, submit, poll,     mistake};
    return functions[arguments[0]](arguments + 1);
}
