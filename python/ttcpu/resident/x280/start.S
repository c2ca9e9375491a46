// What runs before and after x280_main. _x280.py lays out the control page, which lies below the image.
#define STATUS 0        // a line for each hart: state, result, mcause, mepc, mtval
#define ARGUMENTS 0x100
#define RETURNED 2
#define TRAPPED 3

.macro control_page register  // by its uncached address
    lla \register, _start - 0x1000
    slli \register, \register, 18
    srli \register, \register, 18
.endm

    .section .text.start, "ax"
    .globl _start
_start:
    .cfi_startproc
    .cfi_undefined ra
    csrw 0x7c1, zero            // turns on the features that reset leaves off
    lla t0, trapped
    csrw mtvec, t0
    li t0, 0x3A00               // floats and vectors on, interrupts off
    csrw mstatus, t0
    csrw fcsr, zero
    csrr a0, mhartid
    lla sp, __stacks_end
    lui t0, %hi(__stack_bytes)
    addi t0, t0, %lo(__stack_bytes)
    mul t0, t0, a0
    sub sp, sp, t0
    control_page a1
    addi a1, a1, ARGUMENTS
    call x280_main
    li a1, RETURNED
    j finish
    .cfi_endproc

    .balign 4
trapped:
    mv a0, ra
    li a1, TRAPPED
finish:
    csrw mie, zero
    control_page t0
    csrr t2, mhartid
    slli t1, t2, 6
    add t0, t0, t1
    sd a0, STATUS + 8(t0)
    csrr t1, mcause
    sd t1, STATUS + 16(t0)
    csrr t1, mepc
    sd t1, STATUS + 24(t0)
    csrr t1, mtval
    sd t1, STATUS + 32(t0)
    li t1, 0x20010000           // a host that waits without a limit watches the reset vectors
    sh3add t2, t2, t1
    addi t1, t1, 0x138          // the loader's resting place
    sd t1, 0(t2)
    fence
    sd a1, STATUS(t0)
    fence
    jr t1
