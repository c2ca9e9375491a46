"""Encodes RISC-V instructions, and draws random programs that always end."""

import struct
from typing import NamedTuple

MEMORY_BYTES = 0x10000
DATA = 0x8000
MASK = 0xFFFFFFFF
EBREAK = 0x00100073
# Random instructions never write these.
BASE, OUTER_COUNT, INNER_COUNT, SCRATCH = 28, 29, 30, 31


class State(NamedTuple):
    memory: bytes
    x: list[int]
    f: list[int]
    pc: int = 0


def r_type(opcode, funct3, funct7, rd, rs1, rs2):
    return funct7 << 25 | rs2 << 20 | rs1 << 15 | funct3 << 12 | rd << 7 | opcode


def i_type(opcode, funct3, rd, rs1, immediate):
    return (immediate & 0xFFF) << 20 | rs1 << 15 | funct3 << 12 | rd << 7 | opcode


def s_type(opcode, funct3, rs1, rs2, offset):
    return r_type(opcode, funct3, offset >> 5 & 0x7F, offset & 31, rs1, rs2)


def branch(condition, rs1, rs2, offset):
    high, low = (offset >> 12 & 1) << 6 | offset >> 5 & 63, offset & 30 | offset >> 11 & 1
    return r_type(0x63, condition, high, low, rs1, rs2)


def addi(rd, rs1, immediate):
    return i_type(0x13, 0, rd, rs1, immediate)


def awkward_word(random):
    ends = [0, 1, 31, 32, 0x7FFFFFFF, 0x80000000, MASK]
    return random.choice([random.choice(ends), random.getrandbits(32), random.getrandbits(32) >> random.randrange(32)])


def start_state(random, words, f=(0,) * 32):
    code = struct.pack(f"<{len(words) + 1}I", *words, EBREAK)
    assert len(code) < DATA - 2048
    x = [0, *(awkward_word(random) for _ in range(31))]
    x[BASE] = DATA
    memory = code.ljust(DATA - 2048, b"\0") + random.randbytes(4096)
    return State(memory.ljust(MEMORY_BYTES, b"\0"), x, list(f))


class Generator:
    """`extra` draws a few more instructions of an extension."""

    def __init__(self, random, extra=None):
        self.random = random
        self.extra = extra
        # With few registers, results feed each other; with many, they do not fit the host's.
        self.registers = random.sample(range(BASE), random.choice([3, 8, BASE]))

    def register(self):
        return self.random.choice(self.registers)

    def offset(self, size):
        reach = self.random.choice([8, 2048])
        return self.random.randrange(-reach, reach) & -size

    def straight(self):
        random, rd, rs1, rs2 = self.random, self.register(), self.register(), self.register()
        if self.extra and random.random() < 0.5:
            return self.extra(self)
        load, store = random.choice([0, 1, 2, 4, 5]), random.randrange(3)
        shift, shift_kind = random.choice([(1, 0), (5, 0), (5, 32)])
        return [
            random.choice(
                [
                    r_type(0x33, random.randrange(8), 0, rd, rs1, rs2),
                    r_type(0x33, random.choice([0, 5]), 32, rd, rs1, rs2),
                    r_type(0x33, random.randrange(8), 1, rd, rs1, rs2),
                    i_type(0x13, random.choice([0, 2, 3, 4, 6, 7]), rd, rs1, awkward_word(random)),
                    r_type(0x13, shift, shift_kind, rd, rs1, random.randrange(32)),
                    awkward_word(random) & 0xFFFFF000 | rd << 7 | random.choice([0x17, 0x37]),
                    i_type(0x03, load, rd, BASE, self.offset(1 << load % 4)),
                    s_type(0x23, store, BASE, rs2, self.offset(1 << store)),
                ]
            )
        ]

    def skip(self, words):
        """A branch or a jump over `words`."""
        random, distance = self.random, 4 * len(words) + 4
        conditional = [branch(random.choice([0, 1, 4, 5, 6, 7]), self.register(), self.register(), distance)]
        jal = [distance << 20 | self.register() << 7 | 0x6F]
        # The target's lowest bit is ignored.
        target = distance + 4 + random.randrange(2)
        jalr = [SCRATCH << 7 | 0x17, i_type(0x67, 0, random.choice([SCRATCH, self.register()]), SCRATCH, target)]
        return random.choice([conditional, conditional, conditional, jal, jalr]) + words

    def block(self, length, counters=(OUTER_COUNT, INNER_COUNT)):
        words = []
        for _ in range(length):
            choice = self.random.random()
            if choice < 0.15 and length > 1:
                words += self.skip(self.block(self.random.randrange(min(length, 5)), counters))
            elif choice < 0.22 and counters:
                count = counters[0]
                body = [*self.block(self.random.randrange(1, 12), counters[1:]), addi(count, count, -1)]
                words += [addi(count, 0, self.random.randrange(1, 12)), *body, branch(1, count, 0, -4 * len(body))]
            else:
                words += self.straight()
        return words
