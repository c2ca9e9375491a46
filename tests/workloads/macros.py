"""Operations whose kernels use SFPLOADMACRO, in each format that has a macro of its own. ttsim cannot run these."""

import torch
import ttnn
from cases import integers, put, uniform
from numpy.random import Generator
from run import Case, Trial, registrar
from ttnn import Device

CASES: dict[str, Case] = {}
case = registrar(CASES)
SHAPE = (64, 64)


def reciprocal(dtype: ttnn.DataType, pcc: float) -> None:
    @case(pcc, name=f"reciprocal_{dtype.name.lower()}")
    def _(device: Device, rng: Generator) -> Trial:
        x = uniform(rng, *SHAPE, low=0.5, high=4)
        return lambda: ttnn.reciprocal(put(x, device, dtype)), 1 / x


reciprocal(ttnn.bfloat16, 0.9999)
reciprocal(ttnn.float32, 1 - 1e-12)


@case(pcc=0.999)
def approximate_exp(device: Device, rng: Generator) -> Trial:
    x = uniform(rng, *SHAPE, low=-4, high=2)
    return lambda: ttnn.exp(put(x, device), fast_and_approximate_mode=True), x.exp()


@case()
def int32_arithmetic(device: Device, rng: Generator) -> Trial:
    a, b = (integers(rng, *SHAPE, low=-(2**31) + 1, high=2**31) for _ in range(2))

    def operate() -> list[ttnn.Tensor]:
        x, y = put(a, device, ttnn.int32), put(b, device, ttnn.int32)
        return [x * y, ttnn.maximum(x, y), ttnn.minimum(x, 5)]

    return operate, [a * b, torch.maximum(a, b), a.clamp(max=5)]


@case()
def where_float32(device: Device, rng: Generator) -> Trial:
    xs = [integers(rng, *SHAPE, high=2).float(), uniform(rng, *SHAPE, full=True), uniform(rng, *SHAPE, full=True)]
    return lambda: ttnn.where(*(put(x, device, ttnn.float32) for x in xs)), torch.where(xs[0] != 0, *xs[1:])


def typecast(source: ttnn.DataType, target: ttnn.DataType) -> None:
    @case(name=f"typecast_{source.name}_to_{target.name}".lower())
    def _(device: Device, rng: Generator) -> Trial:
        x = integers(rng, *SHAPE, high=256)
        return lambda: ttnn.typecast(put(x, device, source), target), x


typecast(ttnn.float32, ttnn.bfloat16)
typecast(ttnn.int32, ttnn.bfloat16)
typecast(ttnn.uint32, ttnn.float32)
typecast(ttnn.uint16, ttnn.float32)
typecast(ttnn.bfloat16, ttnn.uint16)
