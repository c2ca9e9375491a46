// Harts leave reset only once, so this stays in the tile's 64 bytes of scratch, where it needs no DRAM.
// The host sets a hart's reset vector and raises its RNMI. The hart lowers that in answer, and goes there.
    .text
    .globl _start
_start:
    csrw mstatus, zero          // MPRV may be set, and holds in an RNMI too
    csrr t1, mhartid
    lui t0, 0x20010
    addi t2, t0, 0x414
    li t3, -2
    rol t3, t3, t1
    sh3add t0, t1, t0
    ld t0, 0(t0)
    amoand.w t3, t3, (t2)
    fence
    fence.i
    csrw mie, zero
    csrsi 0x353, 8              // ends the RNMI
    jr t0

    .org 0x38
rest:
    wfi
    j rest

// The rest goes in the control page, from 0x300. This flushes the lines between the two addresses that follow it.
    .org 0x40
sweep:
    lla t0, range
    ld t1, 0(t0)
    ld t2, 8(t0)
    li t3, 0x02010200
1:  sd t1, 0(t3)
    addi t1, t1, 64
    bltu t1, t2, 1b
    fence
    sd zero, 0(t0)              // done
    fence
    li t0, 0x20010138
    jr t0

    .org 0x80
range:

// Puts where the RNMI found the hart in its status line: see start.S.
    .org 0x90
tell:
    auipc t0, 0
    csrr t1, mhartid
    slli t1, t1, 6
    add t0, t0, t1
    csrr t1, 0x351              // mnepc
    sd t1, 24 - 0x350(t0)
    sd ra, 8 - 0x350(t0)
    li t1, 4                    // stopped
    fence
    sd t1, -0x350(t0)
    li t0, 0x20010138
    jr t0

    .org 0xC0
