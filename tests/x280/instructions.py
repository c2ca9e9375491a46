"""Seeded random instructions, each with the state that it starts from. programs/cases.S runs them.

Fields are drawn with no table of what exists, so reserved encodings are tried too, and must trap on both sides.
"""

import random

import numpy as np
from on_x280 import DATA

MEMORY_BYTES, SLOT_BYTES, HEADER_BYTES = 2048, 16, 64
RECORD = np.dtype(
    [(name, "<u8") for name in ("trapped", "vl", "vtype", "fcsr", "vcsr", "vstart", "code", "word")]
    + [("x", "<u8", 32), ("f", "<u8", 32), ("v", "u1", (32, 64)), ("memory", "u1", MEMORY_BYTES)]
)
FREE = [n for n in range(32) if n not in (3, 4)]  # the harness keeps gp and tp
COMPRESSED_NOP, FLIP_X31, RETURN = 0x0001, 0xFFFFCF93, 0x00018067
MANTISSA_BITS = {16: 10, 32: 23, 64: 52}


def integers(rng, width, count):
    """With many at the ends of the ranges of this and of narrower types."""
    one = np.uint64(1)
    bits = rng.integers(0, 1 << 64, count, dtype=np.uint64)
    power = one << rng.choice([0, 7, 8, 15, 16, 31, 32, width - 1], count).astype(np.uint64)
    near = power + bits % np.uint64(4) - np.uint64(2)
    short = bits >> rng.integers(0, 64, count).astype(np.uint64)
    return np.choose(rng.integers(0, 6, count), [bits, bits, near, -near, short, -short]).astype(f"<u{width // 8}")


def floats(rng, width, count):
    """With zeros, subnormals, infinities, NaNs, ties, and neighbours of the limits of the other types."""
    mantissa_bits = MANTISSA_BITS[width]
    top = (1 << width - 1 - mantissa_bits) - 1
    bias = top // 2
    edges = np.clip([0, 0, 1, top - 1, top, top, bias // 2, *(bias + np.array([-126, -14, 15, 31, 63, 127]))], 0, top)
    choices = [rng.choice(edges, count), bias + rng.integers(-3, 9, count), rng.integers(0, top, count)]
    exponent = np.choose(rng.choice([0, 1, 1, 2], count), choices).astype(np.uint64)
    full = np.uint64((1 << mantissa_bits) - 1)
    bits = rng.integers(0, 1 << mantissa_bits, count, dtype=np.uint64)
    by = rng.integers(0, mantissa_bits, count).astype(np.uint64)
    mantissa = np.choose(rng.integers(0, 6, count), [bits, bits, bits >> by << by, bits >> by, bits & 0, bits | full])
    sign = rng.integers(0, 2, count).astype(np.uint64)
    return (sign << np.uint64(width - 1) | exponent << np.uint64(mantissa_bits) | mantissa).astype(f"<u{width // 8}")


class Cases:
    """Each family's method sets what it needs in the record, and returns the instruction."""

    def __init__(self, family, seed, count):
        self.random, rng = random.Random(seed), np.random.default_rng(seed)
        self.pools = {
            (kind, width): kind(rng, width, 1 << 15)
            for kind, widths in ((integers, (8, 16, 32, 64)), (floats, (16, 32, 64)))
            for width in widths
        }
        self.records, self.start = np.zeros(count, RECORD), HEADER_BYTES + -(-count * SLOT_BYTES // 4096) * 4096 + 4032
        for n, record in enumerate(self.records):
            self.record = record
            self.middle = DATA + self.start + (n + 1) * RECORD.itemsize - MEMORY_BYTES // 2
            record["code"] = DATA + HEADER_BYTES + n * SLOT_BYTES
            record["x"], record["f"] = self.some(integers, 64, 32), self.some(floats, 64, 32)
            record["memory"] = self.some(integers, 64, MEMORY_BYTES // 8).view("u1")
            record["fcsr"] = self.one_of(1, self.below(5) << 5, self.below(5) << 5)  # 1 is inexact
            record["vcsr"] = self.below(4) << 1
            record["word"] = getattr(self, family)()

    def for_qemu(self):
        """qemu 7.2 aborts at a vector conversion that truncates, so it gets the plain one and that rounding mode."""
        records = self.records.copy()
        truncates = records["word"] & np.uint64(0xFC03_707F) == 0x4803_1057
        records["word"][truncates] -= np.uint64(6 << 15)
        records["fcsr"][truncates] = records["fcsr"][truncates] & np.uint64(1) | np.uint64(1 << 5)
        return records

    def as_input(self, records):
        slots = np.array([[word, FLIP_X31, RETURN, 0] for word in records["word"]], "<u4")
        header = np.array([self.start + self.records.nbytes, DATA + self.start], "<u8").tobytes()
        return (header.ljust(HEADER_BYTES, b"\0") + slots.tobytes()).ljust(self.start, b"\0") + records.tobytes()

    def changes_in(self, output, given):
        """The records, but with only the bits that have changed of the two fields that `for_qemu` alters."""
        records = np.frombuffer(output, RECORD, offset=self.start).copy()
        for name in ("word", "fcsr"):
            records[name] ^= given[name]
        return records

    def below(self, end):
        return self.random.randrange(end)

    def one_of(self, *values):
        return self.random.choice(values)

    def some(self, kind, width, count):
        start = self.below((1 << 15) - count)
        return self.pools[kind, width][start : start + count]

    def word(self, opcode, funct3, funct7, rd=None, rs1=None, rs2=None):
        rd, rs1, rs2 = (self.one_of(*FREE) if n is None else n for n in (rd, rs1, rs2))
        return funct7 << 25 | rs2 << 20 | rs1 << 15 | funct3 << 12 | rd << 7 | opcode

    def register_holding(self, value, but=0):
        index = self.one_of(*(n for n in FREE if n not in (0, but)))
        self.record["x"][index] = value % (1 << 64)
        return index

    def fill_floats(self, width):
        boxed = self.some(floats, width, 32).astype(np.uint64) | np.uint64((1 << 64) - (1 << width))
        self.record["f"] = boxed if self.below(16) else self.some(integers, 64, 32)

    def integer(self):
        opcode = self.one_of(0x13, 0x13, 0x1B, 0x33, 0x33, 0x33, 0x3B, 0x3B, self.one_of(0x17, 0x37))
        funct7 = self.one_of(0, 0, 1, 1, 4, 5, 0x10, 0x14, 0x20, 0x30, 0x30, 0x35, self.below(128))
        return self.word(opcode, self.below(8), funct7, rs2=self.one_of(None, self.below(8), self.one_of(0, 7, 24)))

    def branch(self):
        rs1 = self.one_of(*FREE)
        return self.word(0x63, self.below(8), 0, rd=8, rs1=rs1, rs2=self.one_of(None, None, rs1))  # over one word

    def memory(self):
        opcode, funct3, offset = self.one_of(0x03, 0x23, 0x07, 0x27, 0x2F, 0x2F), self.below(8), self.below(4096) - 2048
        if opcode in (0x07, 0x27):
            funct3 = 1 + funct3 % 4
        address = self.middle + (self.below(64) << funct3 % 4)
        if opcode == 0x2F:
            function = self.one_of(0, 1, 2, 4, 8, 12, 16, 20, 24, 28, 4 + self.below(28))
            rs1, rs2 = self.register_holding(address), self.one_of(None, None, 0)
            return self.word(opcode, funct3 % 4, function << 2 | self.below(4), rs1=rs1, rs2=rs2)
        low = {"rd" if opcode & 0x20 else "rs2": offset & 31}
        return self.word(opcode, funct3, offset >> 5 & 127, rs1=self.register_holding(address - offset), **low)

    def compressed(self):
        while True:
            half = self.below(1 << 16)
            quadrant, funct3, rd, rs2 = half & 3, half >> 13, half >> 7 & 31, half >> 2 & 31
            jumps = (quadrant == 1 and funct3 >= 5) or (quadrant == 2 and funct3 == 4 and rs2 == 0)
            if quadrant != 3 and not jumps and (quadrant == 0 or rd in FREE):
                break
        if quadrant != 1:
            self.record["x"][[2] if quadrant == 2 else slice(8, 16)] = self.middle
        return COMPRESSED_NOP << 16 | half

    def scalar_float(self):
        kind, mode = self.one_of(0, 0, 0, 1, 1, 1, 2, 2, 2, 3), self.one_of(0, 1, 2, 7, 7, self.below(8))
        function = self.one_of(0, 1, 2, 3, 4, 5, 8, 8, 11, 20, 24, 24, 26, 26, 28, 30, self.below(32))
        rs2 = self.one_of(0, self.below(4), self.below(5)) if function in (8, 11) or function >= 24 else None
        self.fill_floats((32, 64, 16, 64)[rs2 % 4 if function == 8 else kind])
        if self.below(4) == 0:
            return self.word(self.one_of(0x43, 0x47, 0x4B, 0x4F), mode, self.below(32) << 2 | kind)
        return self.word(0x53, mode, function << 2 | kind, rs2=rs2)

    def csr(self):
        number = self.one_of(0x001, 0x002, 0x003, 0x009, 0x00A, 0x00F, 0xC20, 0xC21, 0xC22)
        self.configure(integers, 8)
        if number in (0x009, 0x00A):  # qemu keeps bits that these do not have
            self.record["x"] %= np.uint64(2 if number == 0x009 else 4)
        self.record["x"] |= np.uint64(number >= 0xC00)  # and lets a register that holds 0 write to those that it cannot
        funct3 = self.one_of(1, 2, 3) if number in (0x009, 0x00A) else self.one_of(1, 2, 3, 5, 6, 7)
        return self.word(0x73, funct3, number >> 5, rs2=number & 31)

    def configure(self, kind, width, most=512):
        """Returns a function that draws a register, most often one that can start a group."""
        multiplier = self.one_of(*(n for n in (-3, -2, -1, 0, 0, 0, 1, 1, 2, 3) if width <= 64 * 2**n))
        vlmax = int(512 * 2**multiplier) // width
        self.record["vtype"] = self.below(4) << 6 | width.bit_length() - 4 << 3 | multiplier & 7
        self.record["vl"] = min(most, self.one_of(vlmax, self.below(vlmax + 1), 1 + self.below(3)))
        for first in range(0, 32, 8):
            its_width = min(64, width * self.one_of(1, 1, 2))
            values = self.some(kind if its_width > 8 else integers, its_width, 4096 // its_width)
            self.record["v"][first : first + 8] = values.view("u1").reshape(8, 64)
        return lambda: self.below(32) & -self.one_of(1, 8, 8, *4 * [1 << max(multiplier + 1, 0)])

    def vector(self, kind, form):
        width, function = self.one_of(8, 16, 16, 32, 32, 64), self.below(64)
        if form in (1, 2) and self.below(3) == 0:
            function = self.one_of(16, 18, 18, 19 if form == 1 else 20)  # of one operand; vs1 tells which
        group = self.configure(kind, width)
        self.fill_floats(max(width, 16))
        vd, vs1, vs2 = group(), group(), group()
        if form >= 3:
            vs1 = self.one_of(*FREE)
        elif form != 0 and 16 <= function <= 20:
            vs1 = self.below(24) if function == 18 else self.one_of(0, 0, 1, 2, 3, 4, 5, 16, 17)
        if function in (16, 20, 23):
            vs2 = self.one_of(0, vs2)
        if function == 16 and vd not in FREE:
            vd = 8
        if function == 39 and form == 3:
            vs1 = self.one_of(0, 1, 3, 7, vs1)
        is_plain = self.one_of(0, 1, 1) or (form == 2 and 23 <= function < 32)  # qemu takes these with a mask too
        return self.word(0x57, form, function << 1 | is_plain, vd, vs1, vs2)

    def vector_integer(self):
        return self.vector(integers, self.one_of(0, 2, 3, 4, 6))

    def vector_float(self):
        return self.vector(floats, self.one_of(1, 5))

    def vector_length(self):
        self.configure(integers, 8)
        vtype, form = self.one_of(self.below(256), self.below(32), self.below(1024)), self.below(3)
        rs1 = self.register_holding(self.one_of(self.below(600), self.below(20), -1))
        if form == 2:
            return self.word(0x57, 7, 0x40, rs1=rs1, rs2=self.register_holding(vtype, but=rs1))
        rd = self.one_of(*FREE[1:])
        return self.word(0x57, 7, form * 0x60 | vtype >> 5, rd, self.one_of(rs1, rs1, 0), vtype & 31)

    def vector_memory(self):
        size, addressing, fields = self.below(4), self.one_of(0, 0, 1, 2, 3), self.one_of(0, 0, 1, self.below(8))
        width = self.one_of(8, 16, 32, 64)
        group = self.configure(integers, width, most=24 if addressing == 2 else 512)
        rs1 = self.register_holding(self.middle + (self.below(8) << 3 if addressing % 2 else self.below(64) << size))
        if addressing == 0:
            rs2 = self.one_of(0, 0, 0, 8, 11, 16)
        elif addressing == 2:
            rs2 = self.register_holding(self.below(9) - 4 << size, but=rs1)
        else:
            rs2 = group()
            count = max(1, int(self.record["vl"]) << size >> 6) + 1
            indices = self.record["v"][rs2 : rs2 + count].reshape(-1).view(f"<u{1 << size}")
            if addressing == 1:  # in any order, so no two may be alike
                self.record["vl"] = min(int(self.record["vl"]), 4)
                indices[:4] = self.random.sample(range(0, 256, 64), 4)
            else:
                indices &= 256 - width // 8
        funct7 = fields << 4 | addressing << 1 | self.one_of(0, 1, 1)
        return self.word(self.one_of(0x07, 0x27), (0, 5, 6, 7)[size], funct7, group(), rs1, rs2)
