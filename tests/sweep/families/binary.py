"""Element by element, on two or three tensors."""

import ttnn
from draw import ANY_MEMORY, BF16, INT32, INTERLEAVED
from operation import EXACT, FLOATS, PLAIN_FLOATS, Call, each

WIDE = (-3, 3)
POSITIVE = (0.5, 4)
ANY_INTEGER = (-(2**31) + 1, 2**31)


def broadcast_shape(draw):
    """The shape itself, a row, a column or one value for each image."""
    if draw.memory not in INTERLEAVED:
        return draw.shape
    *images, height, width = draw.shape
    return (*images, *draw.pick((height, width), (height, width), (1, width), (height, 1), (1, 1)))


def broadcasting(names, first, second, roundings=2, formats=FLOATS):
    def call(draw):
        return Call(draw.uniform(*first), draw.uniform(*second, broadcast_shape(draw)))

    return each(names, call, roundings, formats=formats, memories=ANY_MEMORY)


def same_shape(names, domains, *scalars, roundings=2, formats=PLAIN_FLOATS, **keywords):
    def call(draw):
        return Call(*(draw.uniform(*domain) for domain in domains), *scalars, **keywords)

    return each(names, call, roundings, formats=formats)


def coarse_pair(draw):
    return Call(draw.coarse(), draw.coarse(broadcast_shape(draw)))


def bcast(draw):
    math = draw.pick(ttnn.BcastOpMath.ADD, ttnn.BcastOpMath.SUB, ttnn.BcastOpMath.MUL)
    return Call(draw.uniform(), draw.uniform(shape=(*draw.shape[:2], 1, draw.shape[3])), math, ttnn.BcastOpDim.H)


OPERATIONS = [
    *broadcasting("add add_ subtract subtract_ rsub rsub_ multiply multiply_", WIDE, WIDE, formats=(*FLOATS, INT32)),
    *broadcasting("squared_difference squared_difference_ bias_gelu bias_gelu_", WIDE, WIDE, 4),
    *broadcasting("logaddexp logaddexp_ logaddexp2 logaddexp2_", WIDE, WIDE, 4),
    *broadcasting("divide divide_ div xlogy hypot", WIDE, POSITIVE),
    *broadcasting("maximum minimum", WIDE, WIDE, EXACT, (*PLAIN_FLOATS, INT32)),
    *broadcasting("pow", POSITIVE, (-2, 2), 4, PLAIN_FLOATS),
    *broadcasting("ldexp ldexp_", WIDE, (-2, 2), 4, PLAIN_FLOATS),
    *broadcasting("bitwise_and bitwise_or bitwise_xor", ANY_INTEGER, ANY_INTEGER, formats=(INT32,)),
    *broadcasting("gcd lcm", (-3000, 3000), (-3000, 3000), formats=(INT32,)),
    *same_shape(
        "bitwise_left_shift bitwise_right_shift logical_left_shift logical_right_shift",
        [ANY_INTEGER, (0, 32)],
        formats=(INT32,),
    ),
    *each(
        "eq eq_ ne ne_ gt gt_ ge ge_ lt lt_ le le_ logical_and logical_and_ logical_or logical_or_ logical_xor "
        "logical_xor_",
        coarse_pair,
        EXACT,
        formats=(*PLAIN_FLOATS, INT32),
        memories=ANY_MEMORY,
    ),
    *each("isclose", lambda d: Call(d.coarse(), d.coarse(), rtol=0.25, atol=0.625), EXACT, formats=PLAIN_FLOATS),
    *each("div_no_nan", lambda d: Call(d.uniform(), d.coarse())),
    *each("floor_div", lambda d: Call(d.tensor(d.whole(-40, 40) + 0.5), d.tensor(d.whole(1, 7))), EXACT),
    *same_shape("remainder fmod", [(-9, 9), POSITIVE]),
    *same_shape("atan2 nextafter l1_loss", [WIDE, WIDE]),
    *same_shape("mse_loss", [WIDE, WIDE], roundings=4, formats=(BF16,)),
    *same_shape("addalpha subalpha", [WIDE, WIDE], 1.5, roundings=4),
    *same_shape("clamped_silu_glu", [WIDE, WIDE], 2.0, roundings=4, formats=(BF16,)),
    *same_shape("situ_glu", [WIDE, WIDE], 2.0, 3.0, roundings=6, formats=(BF16,)),
    *same_shape("addcmul addcdiv", [WIDE, WIDE, POSITIVE], roundings=4, value=0.5),
    *same_shape("mac lerp", [WIDE, WIDE, (0, 1)], roundings=4),
    *same_shape("quantize", [(-9, 9)], 0.125, 3, roundings=EXACT),
    *same_shape("dequantize", [(-127, 127)], 0.125, 3, formats=(INT32,)),
    *same_shape("requantize", [(-60, 60)], 0.25, 3, 0.125, -2, formats=(INT32,)),
    *each("where", lambda d: Call(d.coarse(), d.uniform(), d.uniform()), EXACT, formats=(*PLAIN_FLOATS, INT32)),
    *each("bcast", bcast),
]
