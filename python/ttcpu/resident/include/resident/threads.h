// All that a C thread can use, with x280.h. A mistake in a call ends the thread, and the host's error names the line.
#pragma once

#include <stdbool.h>

#include "x280.h"

/// The program defines this. It runs on hart 0 of the thread's lowest cluster, and returns the job's result.
uint32_t thread_main(const uint32_t* arguments);

/// Appends to the job's `posts`, 48 times at most.
void rt_return_word(uint32_t word);

_Noreturn void rt_fail(uint32_t code);

/// How many Tensix cores take commands.
uint32_t rt_cores(void);

// Harts. Only thread_main's hart calls these.

/// Has hart 1, 2 or 3 call `function(argument)`.
void rt_spawn(int hart, void (*function)(void*), void* argument);

/// False if the hart has not returned in time.
bool rt_join(int hart, uint32_t microseconds);

typedef void rt_work(void* argument, uint32_t rank, uint32_t size);

/// Calls `work` on the cluster's four harts, and awaits them.
void rt_parallel(rt_work* work, void* argument);

/// The same on all of the thread's clusters, whose harts get ranks in order. The other clusters have variables of their
/// own, and get a copy of the argument, which has 256 bytes at most.
void rt_parallel_all(rt_work* work, void* argument, size_t bytes);

// Memory.

/// A cached pointer on the region's own cluster, and an uncached one on the others.
void* rt_region(uint32_t region);

/// Copies whole, aligned lines into another cluster's region, and returns once they have landed.
void rt_push(uint32_t region, size_t offset, const void* from, size_t bytes);

/// An uncached pointer to a page of a tensor that is interleaved in DRAM.
void* rt_page(uint32_t tensor, uint32_t page, uint32_t page_bytes);

// Commands. Only thread_main's hart calls these.

typedef uint32_t rt_ticket;

/// In place of a group's first core.
#define RT_ANY_CORES UINT32_MAX

/// Starts a command, with up to 12 words as its arguments. With 16 under way, it first awaits the end of one.
#define rt_submit(handler, first, count, ...)                                             \
    rt_submit_words(RT_HANDLER_##handler, first, count, (uint32_t[]){0, __VA_ARGS__} + 1, \
                    sizeof((uint32_t[]){0, __VA_ARGS__}) / sizeof(uint32_t) - 1)

rt_ticket rt_submit_words(uint32_t handler, uint32_t first, uint32_t count, const uint32_t* words, size_t word_count);

/// These take the last 64 tickets. A command that fails ends the thread.
bool rt_poll(rt_ticket ticket);
uint32_t rt_wait(rt_ticket ticket);
