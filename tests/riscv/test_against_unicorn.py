"""Random programs leave the same registers and memory on the card's hart as on Unicorn."""

import struct
from random import Random

import pytest
from programs import (
    BASE,
    EBREAK,
    MASK,
    MEMORY_BYTES,
    SCRATCH,
    Generator,
    State,
    addi,
    i_type,
    r_type,
    s_type,
    start_state,
)
from unicorn import UC_ARCH_RISCV, UC_MODE_RISCV32, Uc
from unicorn.riscv_const import UC_RISCV_REG_F0, UC_RISCV_REG_MSTATUS, UC_RISCV_REG_PC, UC_RISCV_REG_X0


def run_on_unicorn(state, end):
    unicorn = Uc(UC_ARCH_RISCV, UC_MODE_RISCV32)
    unicorn.mem_map(0, MEMORY_BYTES)
    unicorn.mem_write(0, state.memory)
    unicorn.reg_write(UC_RISCV_REG_MSTATUS, 0x6000)  # turns floats on
    for n in range(32):
        unicorn.reg_write(UC_RISCV_REG_X0 + n, state.x[n])
        unicorn.reg_write(UC_RISCV_REG_F0 + n, MASK << 32 | state.f[n])
    unicorn.emu_start(0, end)
    return State(
        bytes(unicorn.mem_read(0, MEMORY_BYTES)),
        [unicorn.reg_read(UC_RISCV_REG_X0 + n) for n in range(32)],
        [unicorn.reg_read(UC_RISCV_REG_F0 + n) & MASK for n in range(32)],
        unicorn.reg_read(UC_RISCV_REG_PC),
    )


def atomic(generator):
    operation = generator.random.choice([0, 1, 4, 8, 12, 16, 20, 24, 28])
    funct7 = operation << 2 | generator.random.randrange(4)
    address = addi(SCRATCH, BASE, generator.offset(4))
    return [address, r_type(0x2F, 2, funct7, generator.register(), SCRATCH, generator.register())]


def float_bits(value):
    return struct.unpack("<I", struct.pack("<f", value))[0]


def floating(generator):
    """The card flushes denormals and keeps only part of a fused product, so arithmetic reads only f0 to f15, which
    stay ordinary numbers, and multiply-adds multiply only the short numbers in f0 to f7."""
    random, x = generator.random, generator.register()
    a, b, anything, result = random.randrange(16), random.randrange(16), random.randrange(32), random.randrange(16, 32)
    choices = [
        [r_type(0x53, 0, random.choice([0, 4, 8]), result, a, b)],  # add, subtract, multiply
        [r_type(random.choice([0x43, 0x47, 0x4B, 0x4F]), 0, random.randrange(16) << 2, result, a % 8, b % 8)],
        [r_type(0x53, random.randrange(3), 0x10, result, anything, b)],  # sign injection
        [r_type(0x53, random.randrange(2), 0x14, result, a, b)],  # minimum, maximum
        [r_type(0x53, random.randrange(3), 0x50, x, anything, b)],  # comparisons
        [r_type(0x53, 0, 0x60, x, anything, random.randrange(2))],  # to an integer
        [r_type(0x53, 0, 0x68, result, x, random.randrange(2))],  # from an integer
        [r_type(0x53, random.randrange(2), 0x70, x, anything, 0)],  # move, classify
        [r_type(0x53, 0, 0x78, result, x, 0)],
        [i_type(0x07, 2, result, BASE, generator.offset(4))],
        [s_type(0x27, 2, BASE, anything, generator.offset(4))],
    ]
    return random.choice(choices)


@pytest.mark.parametrize(
    ("extra", "extensions", "programs"),
    [(None, False, 150), (None, True, 50), (atomic, True, 50), (floating, True, 100)],
    ids=["wormhole", "blackhole", "zaamo", "f"],
)
def test_random_programs(hart, extra, extensions, programs):
    for seed in range(programs):
        random = Random(seed + 1000 * extensions)
        words = Generator(random, extra).block(random.choice([10, 60, 200]))
        floats = [random.randrange(-255, 256, 2) / 4 for _ in range(8)] + [random.uniform(-99, 99) for _ in range(24)]
        start = start_state(random, words, map(float_bits, floats))
        wanted = run_on_unicorn(start, 4 * len(words))
        outcome, got = hart(start, extensions)

        listing = f"seed {seed}: " + " ".join(f"{word:08x}" for word in [*words, EBREAK])
        assert (outcome, got.pc) == ("ended", wanted.pc), listing
        assert got.x == wanted.x, listing
        assert got.f == wanted.f, listing
        assert got.memory == wanted.memory, listing
