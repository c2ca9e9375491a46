"""The registers of streams and graphs, and how Python's values become words."""

import numbers
import struct
from dataclasses import dataclass
from typing import Any

from ttcpu._base.errors import UsageError
from ttcpu.resident._protocol import RT
from ttcpu.resident._regions import Region

WORD_MASK = 0xFFFF_FFFF


def word_of(value: Any) -> int:
    """An integer as it is, a float as its float32 bits, and a tensor as its address."""
    if isinstance(value, numbers.Integral):
        if not -(2**31) <= int(value) <= WORD_MASK:
            raise UsageError(f"{value} does not fit a 32-bit word")
        return int(value) & WORD_MASK
    if isinstance(value, numbers.Real):
        try:
            return int.from_bytes(struct.pack("<f", value), "little")
        except OverflowError:
            raise UsageError(f"{value} does not fit a float32") from None
    if isinstance(value, Region):
        return value._word
    if hasattr(value, "buffer_address"):
        return int(value.buffer_address())
    raise UsageError(f"an argument must be an integer, a float, a tensor or a region, not {type(value).__name__}")


def in_range(name: str, value: Any, lowest: int, highest: int) -> int:
    if not isinstance(value, numbers.Integral) or not lowest <= int(value) <= highest:
        raise UsageError(f"{name} must be an integer from {lowest} to {highest}, not {value!r}")
    return int(value)


@dataclass(frozen=True)
class Calculation:
    operation: int
    left: "Register"
    right: Any


@dataclass(frozen=True)
class Register:
    """One of the 16 wrapping, unsigned 32-bit registers of a run. One operator on it gives what `set` takes."""

    number: int

    def __post_init__(self) -> None:
        in_range("a register's number", self.number, 0, RT.REGISTERS - 1)

    def __add__(self, other: "Register | int") -> Calculation:
        return Calculation(RT.ADD, self, other)

    def __sub__(self, other: "Register | int") -> Calculation:
        return Calculation(RT.SUBTRACT, self, other)

    def __mul__(self, other: "Register | int") -> Calculation:
        return Calculation(RT.MULTIPLY, self, other)

    def __and__(self, other: "Register | int") -> Calculation:
        return Calculation(RT.AND, self, other)

    def __lshift__(self, other: "Register | int") -> Calculation:
        return Calculation(RT.SHIFT_LEFT, self, other)

    def __rshift__(self, other: "Register | int") -> Calculation:
        return Calculation(RT.SHIFT_RIGHT, self, other)

    def __mod__(self, other: "Register | int") -> Calculation:
        return Calculation(RT.MODULO, self, other)

    def __lt__(self, other: "Register | int") -> Calculation:
        return Calculation(RT.LESS, self, other)

    def xorshift(self) -> Calculation:
        """The next value of Marsaglia's 32-bit generator (13, 17, 5)."""
        return Calculation(RT.XORSHIFT, self, 0)


def number_of(register: Register | None) -> int:
    if register is not None and not isinstance(register, Register):
        raise UsageError(f"a Register is needed here, not {register!r}")
    return int(RT.NO_REGISTER) if register is None else register.number
