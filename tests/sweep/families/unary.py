"""Element by element, on one tensor."""

import torch
import ttnn
from draw import ANY_MEMORY, BF16, FP32, INT32, UINT32
from operation import EXACT, FLOATS, PLAIN_FLOATS, Call, each


def unary(names, low, high, *scalars, roundings=2, formats=FLOATS, memories=ANY_MEMORY, **keywords):
    def call(draw):
        return Call(draw.uniform(low, high), *scalars, **keywords)

    return each(names, call, roundings, formats=formats, memories=memories)


def with_specials(draw):
    specials = torch.tensor([torch.inf, -torch.inf, torch.nan, 0, 1.5, -3])
    return Call(draw.tensor(specials[draw.whole(0, len(specials))]))


def chain(draw):
    steps = [ttnn.UnaryWithParam(ttnn.UnaryOpType.RELU), ttnn.UnaryWithParam(ttnn.UnaryOpType.SQRT, 0)]
    return Call(draw.uniform(-4, 9), steps)


COMPOSED = {"roundings": 6, "formats": PLAIN_FLOATS, "memories": ("dram",)}  # several operations on the card

OPERATIONS = [
    *unary("abs neg identity relu", -90, 90, roundings=EXACT, formats=(*FLOATS, INT32)),
    *unary("ceil floor trunc round frac relu6 sign signbit", -9, 9, roundings=EXACT, formats=PLAIN_FLOATS),
    *unary("exp exp2 expm1 sinh cosh square i0 i1", -3, 3),
    *unary("sigmoid sigmoid_accurate log_sigmoid tanh tanhshrink softsign atan asinh erf erfc", -4, 4),
    *unary("gelu silu swish mish hardmish hardsigmoid hardswish selu softplus xielu", -5, 5),
    *unary("sin cos deg2rad rad2deg cbrt", -7, 7),
    *unary("tan", -1.3, 1.3),
    *unary("asin acos atanh erfinv", -0.9, 0.9),
    *unary("log log2 log10 log1p sqrt rsqrt reciprocal", 0.5, 20),
    *unary("acosh lgamma digamma", 1.5, 12),
    *unary("logit", 0.1, 0.9, eps=0.01),
    *unary("elu celu", -4, 4, alpha=1.5),
    *unary("leaky_relu prelu", -4, 4, 0.25),
    *unary("hardshrink softshrink", -2, 2, lambd=0.75),
    *unary("hardtanh", -3, 3, roundings=1, min_val=-0.5, max_val=2.0),
    *unary("relu_max relu_min heaviside fill", -3, 3, 1.5, roundings=1),
    *unary("clamp clip threshold", -3, 3, -0.5, 2.0, roundings=1),
    *unary("softcap", -9, 9, 3.0),
    *unary("rpow rdiv", 0.5, 3, 2.5),
    *unary("polygamma", 1, 6, 2),
    *unary("multigammaln", 2, 9, **COMPOSED),
    *unary("polyval", -2, 2, [0.5, -1.0, 2.0, 3.0], **COMPOSED),
    *unary("tril triu", -2, 2, roundings=EXACT, formats=(BF16,), memories=("dram", "l1"), diagonal=3),
    *unary("bitwise_not", -(2**31) + 1, 2**31, formats=(INT32,)),
    *unary("bitcast", 0, 2**31, INT32, formats=(UINT32,)),
    *each("typecast", lambda d: Call(d.uniform(-900, 900), d.pick(INT32, FP32)), EXACT, memories=ANY_MEMORY),
    *each(
        "eqz nez gez gtz lez ltz logical_not logical_not_",
        lambda d: Call(d.coarse()),
        EXACT,
        formats=(*PLAIN_FLOATS, INT32),
        memories=ANY_MEMORY,
    ),
    *each("isfinite isinf isnan isneginf isposinf", with_specials, EXACT, formats=(FP32,), memories=ANY_MEMORY),
    *each("unary_chain", chain, formats=FLOATS),
    *each("alt_complex_rotate90", lambda d: Call(d.uniform()), EXACT, whole_tiles=True),
    *each("glu reglu geglu swiglu", lambda d: Call(d.uniform(-4, 4, (*d.shape[:3], 128)), -1), 4, whole_tiles=True),
]
