// Runs the cases of instructions.py. Each is loaded from its record, run, and stored in its place.
// tp holds the record and gp the way back, so no case may write them.
#define VL 8
#define VTYPE 16
#define FCSR 24
#define VCSR 32
#define VSTART 40
#define CODE 48
#define X 64
#define F 320
#define V 576
#define RECORD_BYTES 4672

.macro vectors operation
    addi t0, tp, V
    .irp n, 0, 8, 16, 24
    \operation v\n, (t0)
    addi t0, t0, 512
    .endr
.endm

.macro scalars integer, float
    .irp n, 1,2,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31
    \integer x\n, X + 8 * \n(tp)
    .endr
    .irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31
    \float f\n, F + 8 * \n(tp)
    .endr
.endm

    .text
    .globl run
run:
    sd ra, 16(a0)
    ld tp, 8(a0)
    fence.i
next:
    vsetivli zero, 1, e8, m1, tu, mu
    vectors vl8re8.v
    ld t0, VL(tp)
    ld t1, VTYPE(tp)
    vsetvl zero, t0, t1
    ld t0, FCSR(tp)
    csrw fcsr, t0
    ld t0, VCSR(tp)
    csrw vcsr, t0
    ld t0, VSTART(tp)
    csrw vstart, t0
    scalars ld, fld
    ld gp, CODE(tp)
    jalr gp, gp
    scalars sd, fsd
    csrr t0, vl
    sd t0, VL(tp)
    csrr t0, vtype
    sd t0, VTYPE(tp)
    csrr t0, fcsr
    sd t0, FCSR(tp)
    csrr t0, vcsr
    sd t0, VCSR(tp)
    csrw vstart, zero
    vectors vs8r.v
    li t0, RECORD_BYTES
    add tp, tp, t0
    lla a0, __data
    ld t0, 0(a0)
    add t0, t0, a0
    bltu tp, t0, next
    ld ra, 16(a0)
    ret
