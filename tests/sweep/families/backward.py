"""Gradients. Most are chains of forward operations, so one format and one memory let them share those kernels."""

import torch
from operation import Call, each

WIDE = (-4, 4)
POSITIVE = (0.5, 4)
CHAIN_ROUNDINGS = 8


def smooth(draw, low, high):
    """Off the multiples of a half, where several functions have a kink and so no one gradient."""
    values = draw.values(low, high).bfloat16().float()
    return draw.tensor(torch.where(values % 0.5 == 0, values + 0.0625, values))


def backward(names, domains, *scalars, **keywords):
    def call(draw):
        return Call(draw.uniform(), *(smooth(draw, *domain) for domain in domains), *scalars, **keywords)

    return gradients(names, call)


def gradients(names, call):
    return each(" ".join(f"{name}_bw" for name in names.split()), call, CHAIN_ROUNDINGS, memories=("dram",))


def concat(draw):
    images, *rest = draw.shape
    return Call(draw.uniform(shape=(2 * images, *rest)), draw.uniform(), draw.uniform(), 0)


OPERATIONS = [
    *backward("abs neg sign ceil floor round trunc frac fill_zero assign square deg2rad rad2deg", [WIDE]),
    *backward("relu relu6 leaky_relu elu celu selu hardshrink softshrink hardsigmoid hardswish hardtanh", [(-7, 7)]),
    *backward("sigmoid log_sigmoid silu gelu softplus softsign tanh tanhshrink", [WIDE]),
    *backward("exp exp2 expm1 sin cos sinh cosh atan asinh i0", [(-3, 3)]),
    *backward("erf erfc tan", [(-1.2, 1.2)]),
    *backward("asin acos atanh erfinv", [(-0.8, 0.8)]),
    *backward("log log2 log10 log1p sqrt rsqrt reciprocal", [POSITIVE]),
    *backward("lgamma digamma multigammaln", [(3, 9)]),
    *backward("logit", [(0.1, 0.9)]),
    *backward("logiteps", [(0.1, 0.9)], eps=0.01),
    *backward("clamp clip threshold", [WIDE], -0.5, 2.0),
    *backward("pow rdiv div_no_nan", [POSITIVE], 2.5),
    *backward("polygamma", [(1, 6)], 1),
    *backward("add sub rsub mul max min squared_difference bias_gelu", [WIDE, WIDE]),
    *backward("logaddexp logaddexp2 ldexp", [(-2, 2), (-2, 2)]),
    *backward("div xlogy hypot atan2", [WIDE, POSITIVE]),
    *backward("fmod remainder", [WIDE], 1.5),
    *backward("addalpha subalpha", [WIDE, WIDE], 1.5),
    *backward("addcmul addcdiv", [WIDE, WIDE, POSITIVE], 0.5),
    *backward("lerp", [WIDE, WIDE, (0, 1)]),
    *gradients("where", lambda d: Call(d.uniform(), d.coarse(), d.uniform(), d.uniform())),
    *gradients("concat", concat),
]
