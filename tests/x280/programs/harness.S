// Calls run(the bytes at __data) as a Linux program under qemu, or on a bare X280. The first word there is their count.
// Either way an illegal instruction is skipped, and sets the word at tp.
    .text
    .globl _start, on_x280
_start:
    lla a0, __data
    li a1, 1 << 28
    li a2, 7                    // to read, write and execute
    li a3, 0x32                 // private, fixed and anonymous
    li a4, -1
    li a5, 0
    li a7, 222                  // mmap
    ecall
    mv s1, a0
1:  li a0, 0
    mv a1, s1
    li a2, 1 << 20
    li a7, 63                   // read
    ecall
    add s1, s1, a0
    bgtz a0, 1b
    lla a0, signal_stack
    li a1, 0
    li a7, 132                  // sigaltstack
    ecall
    li a0, 4                    // SIGILL
    lla a1, action
    li a2, 0
    li a3, 8
    li a7, 134                  // rt_sigaction
    ecall
    call enter
    lla s0, __data
    ld s1, 0(s0)
2:  li a0, 1
    mv a1, s0
    mv a2, s1
    li a7, 64                   // write
    ecall
    add s0, s0, a0
    sub s1, s1, a0
    bgtz s1, 2b
    li a0, 0
    li a7, 93                   // exit
    ecall

on_signal:
    ld t0, 176(a2)              // the pc in the context
    addi t0, t0, 4
    sd t0, 176(a2)
    li t0, 1
    sd t0, 0(tp)
    ret

on_x280:
    lla t0, on_trap
    csrw mtvec, t0
    li t0, 0x2200               // floats and vectors on
    csrs mstatus, t0
    call enter
    wfi

    .balign 4
on_trap:
    csrw mscratch, t0
    csrr t0, mepc
    addi t0, t0, 4
    csrw mepc, t0
    csrr t0, mcause
    addi t0, t0, -1
    sd t0, 0(tp)
    csrr t0, mscratch
    mret

enter:
    lla sp, stack_end
    lla tp, traps
    lla a0, __data
    tail run

    .data
    .balign 8
signal_stack: .dword stack, 0, 0x8000
action: .dword on_signal, 0x08000004, 0  // SA_ONSTACK and SA_SIGINFO
traps: .dword 0
stack: .zero 0x20000
stack_end:
