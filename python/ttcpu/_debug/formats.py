"""Tenstorrent's data formats, as numbers. Manual: TensixCoprocessor/FloatBitPatterns.md."""

import math
import struct
from collections.abc import Callable, Sequence
from typing import NamedTuple

FACE = 16
Number = float | int | str


def _float32(word: int) -> float:
    return float(struct.unpack("<f", struct.pack("<I", word))[0])


def _small_float(exponent_bits: int, mantissa_bits: int) -> Callable[[int], float]:
    """With no infinity and no NaN, as the matrix unit takes them."""

    def decode(bits: int) -> float:
        exponent, mantissa = bits >> mantissa_bits & (1 << exponent_bits) - 1, bits & (1 << mantissa_bits) - 1
        scale = max(exponent, 1) - (1 << exponent_bits - 1) + 1 - mantissa_bits
        magnitude = math.ldexp(mantissa | bool(exponent) << mantissa_bits, scale)
        return -magnitude if bits >> exponent_bits + mantissa_bits else magnitude

    return decode


class Format(NamedTuple):
    name: str
    bits: int
    decode: Callable[[int], Number] = int
    shared_bias: int | None = None  # of a block format, in which 16 datums have one exponent

    def tile_bytes(self, datums: int) -> int:
        return self._exponent_bytes(datums) + datums * self.bits // 8

    def numbers(self, data: bytes, datums: int) -> list[Number]:
        body = int.from_bytes(data[self._exponent_bytes(datums) :], "little")
        fields = [body >> n * self.bits & (1 << self.bits) - 1 for n in range(datums)]
        if self.shared_bias is None:
            return list(map(self.decode, fields))
        sign = 1 << self.bits - 1
        return [
            math.ldexp(-(x - sign) if x & sign else x, data[n // FACE] - self.shared_bias - (self.bits - 2))
            for n, x in enumerate(fields)
        ]

    def _exponent_bytes(self, datums: int) -> int:
        return 0 if self.shared_bias is None else -(datums // -(FACE * FACE)) * FACE


# By TT-Metal's DataFormat.
FORMATS = {
    0: Format("Float32", 32, _float32),
    1: Format("Float16", 16, _small_float(5, 10)),
    2: Format("Bfp8", 8, shared_bias=15),
    3: Format("Bfp4", 4, shared_bias=15),
    4: Format("Tf32", 32, _float32),
    5: Format("Float16_b", 16, lambda bits: _float32(bits << 16)),
    6: Format("Bfp8_b", 8, shared_bias=127),
    7: Format("Bfp4_b", 4, shared_bias=127),
    8: Format("Int32", 32, lambda bits: bits - (bits >> 31 << 32)),
    9: Format("UInt16", 16),
    10: Format("Lf8", 8, _small_float(5, 2)),
    11: Format("Bfp2", 2, shared_bias=15),
    14: Format("Int8", 8, lambda bits: 128 - bits if bits >> 7 else bits),
    15: Format("Bfp2_b", 2, shared_bias=127),
    24: Format("UInt32", 32),
    26: Format("Fp8_e4m3", 8, _small_float(4, 3)),
    30: Format("UInt8", 8),
}
TTNN_NAMES = {"bfloat16": 5, "bfloat8_b": 6, "bfloat4_b": 7}
BY_NAME = {x.name.lower(): x for x in FORMATS.values()} | {name: FORMATS[n] for name, n in TTNN_NAMES.items()}


def rows_of_faces(numbers: Sequence[Number]) -> list[list[Number]]:
    """A tile is stored as faces of 16 columns: left then right, top then bottom."""
    rows = [list(numbers[at : at + FACE]) for at in range(0, len(numbers), FACE)]
    half = min(FACE, len(rows) // 2)
    return [rows[top + n] + rows[top + half + n] for top in range(0, len(rows), 2 * half) for n in range(half)]


def as_table(rows: Sequence[Sequence[Number]]) -> str:
    """Rows that repeat the one above are left out."""
    cells = [[f"{x:.7g}" if isinstance(x, float) else str(x) for x in row] for row in rows]
    width = max(len(cell) for row in cells for cell in row)
    lines = []
    for n, row in enumerate(cells):
        if n == 0 or row != cells[n - 1]:
            lines.append(f"{n:2}: " + " ".join(cell.rjust(width) for cell in row))
        elif n == 1 or row != cells[n - 2]:
            lines.append("    (the same)")
    return "\n".join(lines)
