"""Zba and Zbb, which Unicorn lacks, against the specification's definitions."""

from random import Random

import pytest
from programs import MASK, r_type, start_state


def signed(value, bits=32):
    value &= (1 << bits) - 1
    return value - (value >> (bits - 1) << bits)


def rotate_right(value, by):
    return (value << 32 | value) >> by % 32


def bytes_of(value):
    return value.to_bytes(4, "little")


REGISTER, IMMEDIATE = 0x33, 0x13

# opcode, funct3, funct7, the rs2 field if it is fixed, meaning
INSTRUCTIONS = {
    "sh1add": (REGISTER, 2, 0x10, None, lambda a, b: (a << 1) + b),
    "sh2add": (REGISTER, 4, 0x10, None, lambda a, b: (a << 2) + b),
    "sh3add": (REGISTER, 6, 0x10, None, lambda a, b: (a << 3) + b),
    "andn": (REGISTER, 7, 0x20, None, lambda a, b: a & ~b),
    "orn": (REGISTER, 6, 0x20, None, lambda a, b: a | ~b),
    "xnor": (REGISTER, 4, 0x20, None, lambda a, b: ~(a ^ b)),
    "min": (REGISTER, 4, 0x05, None, lambda a, b: min(a, b, key=signed)),
    "minu": (REGISTER, 5, 0x05, None, min),
    "max": (REGISTER, 6, 0x05, None, lambda a, b: max(a, b, key=signed)),
    "maxu": (REGISTER, 7, 0x05, None, max),
    "rol": (REGISTER, 1, 0x30, None, lambda a, b: rotate_right(a, -b)),
    "ror": (REGISTER, 5, 0x30, None, rotate_right),
    "rori": (IMMEDIATE, 5, 0x30, None, rotate_right),
    "pack": (REGISTER, 4, 0x04, None, lambda a, b: b << 16 | a & 0xFFFF),
    "clz": (IMMEDIATE, 1, 0x30, 0, lambda a, _: 32 - a.bit_length()),
    "ctz": (IMMEDIATE, 1, 0x30, 1, lambda a, _: (a & -a).bit_length() - 1 if a else 32),
    "cpop": (IMMEDIATE, 1, 0x30, 2, lambda a, _: a.bit_count()),
    "sext.b": (IMMEDIATE, 1, 0x30, 4, lambda a, _: signed(a, 8)),
    "sext.h": (IMMEDIATE, 1, 0x30, 5, lambda a, _: signed(a, 16)),
    "orc.b": (IMMEDIATE, 5, 0x14, 7, lambda a, _: sum(255 << 8 * n for n, byte in enumerate(bytes_of(a)) if byte)),
    "rev8": (IMMEDIATE, 5, 0x34, 24, lambda a, _: int.from_bytes(bytes_of(a), "big")),
    "brev8": (IMMEDIATE, 5, 0x34, 7, lambda a, _: sum((a >> n & 1) << (n ^ 7) for n in range(32))),
}


@pytest.mark.parametrize("name", INSTRUCTIONS)
def test_follows_the_specification(hart, name):
    opcode, funct3, funct7, fixed, meaning = INSTRUCTIONS[name]
    for seed in range(20):
        random = Random(seed)
        operands = [
            (random.randrange(32), random.randrange(32), random.randrange(32) if fixed is None else fixed)
            for _ in range(20)
        ]
        start = start_state(random, [r_type(opcode, funct3, funct7, *fields) for fields in operands])
        x = list(start.x)
        for rd, rs1, rs2 in operands:
            x[rd] = meaning(x[rs1], x[rs2] if opcode == REGISTER else rs2) & MASK if rd else 0
        outcome, got = hart(start)
        assert (outcome, got.x) == ("ended", x), f"seed {seed}"


def test_wormhole_has_none_of_them(hart):
    for name, (opcode, funct3, funct7, fixed, _) in INSTRUCTIONS.items():
        start = start_state(Random(0), [r_type(opcode, funct3, funct7, 1, 2, fixed or 0)])
        outcome, got = hart(start, extensions=False)
        assert (outcome, got.pc) == ("faulted", 0), name
