// What the harts run before and after Linux. It lies in the control page, where harts.py puts it.
#define REST 0x20010138
#define TRAPPED 3
#define SOFTWARE_INTERRUPT 8

    .text
    .globl _start
_start:
    csrw 0x7c1, zero            // turns on the features that reset leaves off
    csrw satp, zero             // these three as after reset, whatever an earlier boot has left
    csrw mideleg, zero
    csrw mip, zero
    lla t0, trapped
    csrw mtvec, t0
    csrr a0, mhartid
    lla t0, handover
    ld t0, 16(t0)
    bltu a0, t0, 2f

// The others enter the firmware only when it wakes them: see harts.py.
    li t0, SOFTWARE_INTERRUPT
    csrw mie, t0
1:  wfi
    csrr t1, mip
    and t1, t1, t0
    beqz t1, 1b
    csrw mie, zero

2:  lla t0, handover
    ld a1, 8(t0)
    addi a2, t0, 24
    ld t0, 0(t0)
    jr t0

// A firmware that traps before it has a handler of its own leaves the cause in the hart's status line.
    .balign 4
trapped:
    lla t0, _start - 0x800
    csrr t1, mhartid
    slli t1, t1, 6
    add t0, t0, t1
    csrr t1, mcause
    sd t1, 16(t0)
    csrr t1, mepc
    sd t1, 24(t0)
    csrr t1, mtval
    sd t1, 32(t0)
    li t1, TRAPPED
    fence
    sd t1, 0(t0)
    li t0, REST
    jr t0

// Empties the caches, for hart 0. Flushing by address would take as long as Linux's memory is large. So each way of L3
// in turn is the only one allowed, and lines of the zero device push out what it holds.
    .org 0x100
empty:
    li t0, 0x02010800 + 8 * 34  // the way mask of hart 0
    li t1, 0x02010200           // flushes a line
    li t2, 1
    li t5, 1 << 16
1:  sd t2, 0(t0)
    fence
    li t3, 0x0A000000
    li t4, 0x0A000000 + (128 << 10)
2:  sd t3, 0(t1)
    fence
    ld zero, 0(t3)
    fence
    addi t3, t3, 64
    bltu t3, t4, 2b
    slli t2, t2, 1
    bltu t2, t5, 1b
    addi t2, t2, -1
    sd t2, 0(t0)
    lla t0, is_busy
    fence
    sd zero, 0(t0)
    fence
    li t0, REST
    jr t0

    .org 0x1F8
is_busy:
    .dword 1

// The firmware's address, the device tree's, how many harts enter at once, and OpenSBI's fw_dynamic_info.
    .org 0x200
handover:
