// One function for each thing that tests/e2e/test_x280.py looks at. args[0] chooses it. A comment names each line that
// a report must point to.
#include "x280.h"

#define REGISTER(type, address) (*(volatile type*)(address))
#define SCENE(name) long name(int hart, volatile uint32_t* data, const uint64_t* args)

SCENE(reach) {
    float* values = (float*)data + 256 * hart;
    for (int i = 0; i < 256; ++i) values[i] = 2 * values[i] + 1;
    x280_flush(values, 1024);
    volatile uint32_t* l1 = x280_window(hart, x280_tile(args[0], args[1]), args[2]);
    l1[4 + hart] = l1[hart] + 100;
    volatile uint32_t* bank = x280_large_window(hart, x280_tile(args[3], args[4]), args[5]);
    bank[hart] = 200 + hart;
    return -hart;
}

// The order in which the harts take tickets shows the schedule.
SCENE(take_tickets) {
    uint32_t digest = 0;
    for (int n = 0; n < 3000; ++n) digest = 31 * digest + __atomic_fetch_add(data, 1, __ATOMIC_RELAXED);
    return digest;
}

static volatile uint64_t causes[X280_HARTS];

__attribute__((interrupt("machine"), aligned(4))) static void on_interrupt(void) {
    uint64_t cause, hart;
    __asm__ volatile("csrr %0, mcause; csrr %1, mhartid; csrw mie, zero" : "=r"(cause), "=r"(hart));
    causes[hart] = cause;
}

// Hart 0 waits for its timer and then interrupts hart 1, which interrupts hart 2 through the MSI catcher and the PLIC.
SCENE(interrupt) {
    const uint64_t start = x280_time(), enables[] = {1 << 7, 1 << 3, 1 << 11};
    if (hart == 0) REGISTER(uint64_t, 0x02004000) = start + 1000 * X280_TICKS_PER_US;
    if (hart == 2) REGISTER(uint32_t, 0x0C000000 + 4 * 6) = 1, REGISTER(uint32_t, 0x0C002000 + 4 * 0x80) = 1 << 6;
    __asm__ volatile("csrw mtvec, %0; csrw mie, %1; wfi; csrsi mstatus, 8; nop" ::"r"(on_interrupt),
                     "r"(enables[hart]));
    if (hart == 0) data[0] = (x280_time() - start) / X280_TICKS_PER_US, REGISTER(uint32_t, 0x02000004) = 1;
    if (hart == 1) REGISTER(uint32_t, 0x02000004) = 0, REGISTER(uint32_t, 0x20060000) = 77;
    if (hart == 2) data[1] = REGISTER(uint32_t, 0x0C204004), data[2] = REGISTER(uint32_t, 0x20060000);
    return causes[hart] & 0xFF;
}

SCENE(misalign) {
    return *(volatile uint64_t*)args[0];  // misaligned
}

SCENE(call_nothing) {
    return 1 + ((long (*)(void))args[0])();  // calls nothing
}

SCENE(count_for_ever) {
    for (;;) ++data[0];  // counts
}

SCENE(write) {
    data[0] = args[0];  // stores
    if (args[1]) x280_flush(data, 4);
    return 0;
}

SCENE(read) {
    if (args[0]) x280_invalidate(data, 4);
    return data[0];  // loads
}

SCENE(share_line) {
    data[1] = 5;  // shares a line
    *(volatile uint32_t*)x280_uncached(data) = 6;
    x280_flush(data, 8);
    return 0;
}

__attribute__((noipa)) static void await(volatile uint32_t* flag, int invalidates) {
    do {
        if (invalidates) x280_invalidate(flag, 4);
    } while (*flag == 0);  // polls
}

SCENE(poll) {
    await(data, args[0]);  // awaits
    return data[0];
}

long x280_main(int hart, const uint64_t* args) {
    const long result = ((long (*)(int, volatile uint32_t*, const uint64_t*))args[0])(hart, (void*)args[1], args + 2);
    x280_fence();
    return result;
}
