"""Matrix products, attention, convolution and pooling."""

import torch.nn.functional as F
import ttnn
from draw import ROW_MAJOR
from operation import DEVICE, EXACT, FLOATS, Call, each

PRODUCT_ROUNDINGS = 12  # the default fidelity drops low bits of both factors, and each partial sum is rounded
FULL_FIDELITY = {"compute_kernel_config": ttnn.WormholeComputeKernelConfig(math_fidelity=ttnn.MathFidelity.HiFi4)}
IMAGE = {"batch_size": 1, "input_h": 12, "input_w": 12, "channels": 32}


def factors(draw, images):
    rows, depth = draw.shape[2:]
    return draw.uniform(shape=(*images, rows, depth)), draw.uniform(shape=(*images, depth, draw.between(20, 100)))


def linear(transposed, **keywords):
    def call(draw):
        depth, width = draw.shape[3], draw.between(20, 100)
        weight = draw.uniform(shape=(width, depth) if transposed else (depth, width))
        return Call(draw.uniform(), weight, bias=draw.uniform(-9, 9, (1, width)), **keywords)

    return call


def addmm(draw):
    a, b = factors(draw, ())
    return Call(draw.uniform(-9, 9, (a.host.shape[0], b.host.shape[1])), a, b, alpha=0.5, beta=2.0)


def attention(draw):
    shape = (1, 2, draw.pick(64, 128), 64)
    return Call(*(draw.uniform(-1, 1, shape) for _ in range(3)), is_causal=draw.pick(False, True))


def rotary(draw):
    cosines, sines = (draw.uniform(-1, 1, (1, 1, 64, 64)) for _ in range(2))
    return Call(draw.uniform(shape=(1, 2, 32, 64)), cosines, sines, draw.between(0, 63))


def conv2d(draw):
    size, outputs, stride = draw.pick(8, 12), draw.pick(32, 64), draw.pick(1, 2)
    return Call(
        input_tensor=draw.uniform(shape=(1, size, size, 32)),
        weight_tensor=draw.on_host(draw.values(shape=(outputs, 32, 3, 3))),
        device=DEVICE,
        in_channels=32,
        out_channels=outputs,
        batch_size=1,
        input_height=size,
        input_width=size,
        kernel_size=(3, 3),
        stride=(stride, stride),
        padding=(1, 1),
    )


def pool(**keywords):
    return lambda d: Call(d.uniform(shape=(1, 1, 144, 32)), **IMAGE, **keywords)


def by_torch(function):
    """The golden functions for pooling import TT-Metal's test tree, which the wheel lacks."""

    def golden(_shipped, x, batch_size, input_h, input_w, channels, **keywords):
        images = x.reshape(batch_size, input_h, input_w, channels).permute(0, 3, 1, 2)
        return function(images, **keywords).permute(0, 2, 3, 1).reshape(1, 1, -1, channels)

    return golden


WINDOW = {"kernel_size": (3, 3), "stride": (2, 2), "padding": (1, 1)}
IN_ROWS = {"layouts": (ROW_MAJOR,)}

OPERATIONS = [
    *each("matmul", lambda d: Call(*factors(d, d.shape[:2])), PRODUCT_ROUNDINGS, formats=FLOATS),
    *each("linear", linear(transposed=False), PRODUCT_ROUNDINGS, formats=FLOATS),
    *each("addmm", addmm, PRODUCT_ROUNDINGS),
    # These three default to LoFi, whose error would hide a real one.
    *each("moreh_matmul", lambda d: Call(*factors(d, d.shape[:2]), **FULL_FIDELITY), PRODUCT_ROUNDINGS),
    *each("moreh_bmm", lambda d: Call(*factors(d, d.shape[1:2]), **FULL_FIDELITY), PRODUCT_ROUNDINGS),
    *each("moreh_linear", linear(transposed=True, **FULL_FIDELITY), PRODUCT_ROUNDINGS),
    *each("moreh_dot", lambda d: Call(*(d.uniform(0, 2, (1, 1, 1, d.shape[3])) for _ in range(2))), 4),
    *each("outer", lambda d: Call(d.uniform(shape=d.shape[2:3]), d.uniform(shape=d.shape[3:])), PRODUCT_ROUNDINGS),
    *each("transformer.scaled_dot_product_attention", attention, 24, memories=("dram",)),
    *each("transformer.concatenate_heads", lambda d: Call(d.uniform()), EXACT, formats=FLOATS, whole_tiles=True),
    *each(
        "transformer.split_query_key_value_and_split_heads",
        lambda d: Call(d.uniform(shape=(2, 64, 3 * 128)), num_heads=2),
        EXACT,
    ),
    *each("experimental.rotary_embedding", rotary, 6),
    *each("conv2d", conv2d, PRODUCT_ROUNDINGS, **IN_ROWS),
    *each("max_pool2d", pool(**WINDOW, dilation=(1, 1)), EXACT, golden=by_torch(F.max_pool2d), **IN_ROWS),
    *each("avg_pool2d", pool(**WINDOW), 6, golden=by_torch(F.avg_pool2d), **IN_ROWS),
    *each("upsample", lambda d: Call(d.uniform(shape=(1, 6, 8, 32)), d.between(2, 3)), EXACT, **IN_ROWS),
]
