// The least of an operating system. It maps its memory three times: where it is, at the top, and on demand.
#include "x280.h"

#define READ_CSR(name)                                     \
    ({                                                     \
        uint64_t value;                                    \
        __asm__ volatile("csrr %0, " #name : "=r"(value)); \
        value;                                             \
    })
#define WRITE_CSR(name, value) __asm__ volatile("csrw " #name ", %0" ::"r"((uint64_t)(value)) : "memory")

// With Sv48, an entry of the root maps 512 GiB.
#define ENTRY_BITS 39
#define MEMORY (1ul << 46)
#define TOP (-1ul << ENTRY_BITS)
#define ON_DEMAND (1ul << ENTRY_BITS)
#define LEAF (MEMORY >> 2 | 0xCF)
#define ALIAS(base, pointer) ((__typeof__(pointer))((uint64_t)(pointer) - MEMORY + (base)))

static _Alignas(4096) volatile uint64_t root[512];
static uint64_t first_handler;
volatile long counter, faults, flag;
const uint64_t to_top = TOP - MEMORY;

__attribute__((interrupt("supervisor"), aligned(4))) static void map_on_demand(void) {
    root[ON_DEMAND >> ENTRY_BITS] = LEAF;
    ++faults;
    __asm__ volatile("sfence.vma" ::: "memory");
}

__attribute__((interrupt("machine"), aligned(4))) static void serve_call(void) {
    WRITE_CSR(mepc, READ_CSR(mepc) + 4);  // serves
    WRITE_CSR(mtvec, first_handler);
}

__attribute__((noipa)) long doubled(long value) { return 2 * value; }

__attribute__((noipa)) static void supervise(long hangs) {
    counter = 1;                             // begins
    *ALIAS(TOP, &counter) = 2;               // writes at the top
    *ALIAS(ON_DEMAND, &counter) = 3;         // faults
    __asm__ volatile("ecall" ::: "memory");  // calls
    long (*volatile far)(long) = ALIAS(TOP, &doubled);
    counter = far(counter);
    while (hangs && *ALIAS(TOP, &flag) == 0) {  // polls
    }
    counter = *(volatile long*)((volatile char*)&counter + hangs + 1);  // misaligned
}

long x280_main(int hart, const uint64_t* args) {
    (void)hart;
    root[MEMORY >> ENTRY_BITS] = root[511] = LEAF;
    first_handler = READ_CSR(mtvec);
    WRITE_CSR(pmpaddr0, -1);
    WRITE_CSR(pmpcfg0, 0x1F);
    WRITE_CSR(medeleg, 1 << 12 | 1 << 13 | 1 << 15);
    WRITE_CSR(stvec, map_on_demand);
    WRITE_CSR(mtvec, serve_call);
    WRITE_CSR(satp, 9ul << 60 | (uint64_t)root >> 12);
    WRITE_CSR(mstatus, (READ_CSR(mstatus) & ~0x1800) | 0x800);
    WRITE_CSR(mepc, supervise);
    __asm__ volatile("sfence.vma; mv a0, %0; li ra, 0; mret" ::"r"(args[0]) : "a0", "ra", "memory");
    return 0;
}
