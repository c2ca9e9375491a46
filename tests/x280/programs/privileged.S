// Runs the cases of privileged.py, which defines the layout. Each is loaded from its record, runs until it traps, and
// is stored in its place. The harts take their shares one after another. tp holds the record, and s0 the memory's base.
#define CLINT 0x2000000
#define PLIC 0xC000000
#define SOURCE 10

.macro csrs_by access
    .set place, FIRST_CSR
    .irp name, CSRS
    \access \name
    .set place, place + 8
    .endr
.endm
.macro load_csr name
    ld t0, place(tp)
    csrw \name, t0
.endm
.macro store_csr name
    csrr t0, \name
    sd t0, place(tp)
.endm

// Copies the first and the last line of each frame. t0 is the frame's line, and t1 the record's.
.macro copy_edges from, to
    li t0, ARENA
    add t0, t0, s0
    addi t1, tp, EDGES
    .rept FRAMES
    .irp step, 4096 - 64, 64
    vl1re8.v v4, (\from)
    vs1r.v v4, (\to)
    li t2, \step
    add t0, t0, t2
    addi t1, t1, 64
    .endr
    .endr
.endm

.macro write_entries value
    addi t0, tp, ENTRIES
1:  ld t1, 0(t0)
    beqz t1, 2f
    ld t2, 8(t0)
    sd \value, 0(t1)
    addi t0, t0, 16
    j 1b
2:
.endm

.macro scalars operation
    .irp n, 0, 1, 2, 3
    \operation a\n, A + 8 * \n(tp)
    .endr
.endm

// To where a locked region's traps are passed over.
.macro settle
    lla t0, skip
    csrw mtvec, t0
    li t0, 0x6600               // floats and vectors on
    csrw mstatus, t0
.endm

    .option norvc
    .text
    .globl _start
_start:
    auipc s0, 0
    li s1, HEADER
    add s1, s1, s0
    csrr s2, mhartid
    li s3, CLINT
    sh2add s3, s2, s3           // msip
    li s4, CLINT + 0x4000
    sh3add s4, s2, s4           // mtimecmp
    li s5, PLIC + 0x200000
    slli t0, s2, 13
    add s5, s5, t0              // the thresholds of machine mode
    li s6, 0x1000
    add s6, s6, s5              // and of the supervisor
    beqz s2, 2f
    csrwi mie, 8
1:  wfi
    csrr t0, mip
    andi t0, t0, 8
    beqz t0, 1b
2:  li t0, PLIC                 // one source stays pending, and the thresholds let it through or not
    li t1, 1
    sw t1, 4 * SOURCE(t0)
    li t0, PLIC + 0x2000
    slli t1, s2, 8
    add t0, t0, t1
    li t1, 1 << SOURCE
    sw t1, 0(t0)
    sw t1, 0x80(t0)
    ld t0, WIRE(s1)
    ld t1, WIRE + 8(s1)
    sb t1, 0(t0)
    sh3add t0, s2, s1
    ld tp, SHARES(t0)
    ld s7, SHARES + 8(t0)

next:
    settle
    copy_edges t1, t0
    write_entries t2
    lw t0, WIRES(tp)
    sw t0, 0(s3)
    lw t0, WIRES + 4(tp)
    sd t0, 0(s4)
    lw t0, WIRES + 8(tp)
    sw t0, 0(s5)
    lw t0, WIRES + 12(tp)
    sw t0, 0(s6)
    addi t0, tp, V
    vl4re8.v v0, (t0)
    ld t0, VL(tp)
    ld t1, VTYPE(tp)
    vsetvl zero, t0, t1
    csrs_by load_csr
    sfence.vma
    fence.i
    scalars ld
    fmv.d.x fa0, a0
    li t5, 0
    ld t0, STATUS(tp)
    ld t1, START(tp)
    csrw mstatus, t0            // from here on MPRV may be set
    beqz t1, 1f
    jr t1
1:  mret

skip:
    csrr t3, mepc
    addi t3, t3, 4
    csrw mepc, t3
    mret

trapped:
    csrrw t4, mstatus, zero
    li t0, 0x6600
    csrw mstatus, t0
    sd t4, STATUS(tp)
    sd t5, HANDLERS(tp)
    sd t6, HANDLERS + 8(tp)
    csrs_by store_csr
    csrw mie, zero
    scalars sd
    fsd fa0, FLOAT(tp)
    csrr t0, vl
    sd t0, VL(tp)
    csrw vstart, zero
    addi t0, tp, V
    vs4r.v v0, (t0)
    settle
    copy_edges t0, t1
    write_entries zero
    li t0, RECORD_BYTES
    add tp, tp, t0
    bltu tp, s7, next

    li t0, 3
    ld t1, FINISHER(s1)
    li t2, 0x5555
    beq s2, t0, 1f
    addi t1, s3, 4              // the next hart's msip
    li t2, 1
1:  fence
    sw t2, 0(t1)
2:  wfi
    j 2b

// The links tell which vector was taken.
    .org MACHINE_VECTORS
    .rept 16
    jal t6, trapped
    .endr

    .org SUPERVISOR_VECTORS
    .rept 16
    jal t5, 1f
    .endr
1:  li t0, 1
    lr.w zero, (t0)             // no case delegates this trap
