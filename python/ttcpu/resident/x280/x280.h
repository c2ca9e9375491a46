// For C on Blackhole's X280 harts: windows on the NoC, and without Linux also the caches and time.
#pragma once

#include <stddef.h>
#include <stdint.h>

#define X280_HARTS 4
#define X280_LINE_BYTES 64
#define X280_TICKS_PER_US 50
#define X280_WINDOWS 224
#define X280_WINDOW_BYTES (1ul << 21)
#define X280_LARGE_WINDOWS 32

static inline void x280_fence(void) { __asm__ volatile("fence iorw, iorw" ::: "memory"); }

#ifdef __linux__
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

/// A pointer to physical addresses, from the start of a page on. It ends the program if it cannot map them.
static inline void* x280_map(uint64_t address, size_t bytes) {
    const int memory = open("/dev/mem", O_RDWR);
    void* const start =
        memory < 0 ? MAP_FAILED : mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, memory, address);
    if (start == MAP_FAILED) {
        perror("cannot map /dev/mem");
        exit(1);
    }
    close(memory);
    return start;
}
#else
static inline void* x280_map(uint64_t address, size_t bytes) {
    (void)bytes;
    return (void*)address;
}

/// Every hart that is started calls this, with the host's arguments. The host can read what it returns.
long x280_main(int hart, const uint64_t* args);

void* memcpy(void* to, const void* from, size_t bytes);
void* memmove(void* to, const void* from, size_t bytes);
void* memset(void* to, int value, size_t bytes);
int memcmp(const void* a, const void* b, size_t bytes);

static inline int x280_hart(void) {
    long id;
    __asm__("csrr %0, mhartid" : "=r"(id));
    return (int)id;
}

/// In ticks of 20 ns. Limit a wait by this: a loop that counts its passes keeps the virtual card busy.
static inline uint64_t x280_time(void) { return *(volatile uint64_t*)0x0200BFF8; }

/// Two addresses of the same byte of DRAM or of a window. The caches do not know that they are the same.
static inline void* x280_cached(const volatile void* p) { return (void*)((uintptr_t)p | 1ul << 46); }
static inline void* x280_uncached(const volatile void* p) { return (void*)((uintptr_t)p & ~(1ul << 46)); }

/// The uncached address of an offset in the cluster's own DRAM bank.
static inline void* x280_dram(uint64_t offset) { return (void*)(0x30000000 + offset); }

/// Writes back the dirty lines of a cached range, and drops all of its lines. Call it after writing what others read.
static inline void x280_flush(const volatile void* start, size_t bytes) {
    x280_fence();
    const uintptr_t end = (uintptr_t)start + bytes;
    for (uintptr_t line = (uintptr_t)start & -(uintptr_t)X280_LINE_BYTES; line < end; line += X280_LINE_BYTES)
        *(volatile uint64_t*)0x02010200 = line;
    x280_fence();
}

/// Call it before reading what others wrote. The hardware has one operation for both, so dirty lines are written back.
static inline void x280_invalidate(const volatile void* start, size_t bytes) { x280_flush(start, bytes); }

/// The same as x280_window for 128 GiB, which hold a whole DRAM bank.
static inline void* x280_large_window(unsigned window, uint32_t target, uint64_t address) {
    volatile uint32_t* const setting = (volatile uint32_t*)0x20000E00 + 3 * window;
    x280_fence();
    setting[0] = (uint32_t)(address >> 37);
    setting[1] = target;
    setting[2] = 0;
    x280_fence();
    return (void*)(0x80430000000 + ((uint64_t)window << 37) + address % (1ul << 37));
}
#endif

/// Where a window leads, in translated coordinates. X280_POSTED may be or-ed in: stores then await no acknowledgement.
static inline uint32_t x280_tile(unsigned x, unsigned y) { return x | y << 6; }
static inline uint32_t x280_rectangle(unsigned x0, unsigned y0, unsigned x1, unsigned y1) {
    return x280_tile(x1, y1) | x280_tile(x0, y0) << 12 | 1u << 24;
}
#define X280_POSTED (2u << 25)

/// Points a window at the aligned 2 MiB that hold `address`, and returns the uncached pointer to that address.
/// The four harts share the windows. Flush a window's cached lines before moving it.
static inline void* x280_window(unsigned window, uint32_t target, uint64_t address) {
    volatile uint32_t* const setting = (volatile uint32_t*)x280_map(0x20000000, 4096) + 4 * window;
    x280_fence();
    setting[0] = (uint32_t)(address >> 21);
    setting[1] = (uint32_t)(address >> 53);
    setting[2] = target;
    setting[3] = 0;
    x280_fence();
    return (char*)x280_map(0x430000000 + window * X280_WINDOW_BYTES, X280_WINDOW_BYTES) + address % X280_WINDOW_BYTES;
}
