"""Reductions, scans, sorting and normalisation."""

import ttnn
from draw import BF16, FP32, ROW_MAJOR, TILE
from operation import EXACT, FLOATS, PLAIN_FLOATS, Call, each


def along_any_axis(low, high, **keywords):
    return lambda d: Call(d.uniform(low, high), dim=d.pick(3, 3, 2, 2, 1), **keywords)


def along_the_tile(low, high, **keywords):
    return lambda d: Call(d.uniform(low, high), dim=d.pick(2, 3), **keywords)


def norm(draw):
    weight, bias = (draw.uniform(shape=draw.shape[3:]) for _ in range(2))
    return Call(draw.uniform(-1, 3), weight=weight, bias=bias, epsilon=1e-5)


def batch_norm(draw):
    domains = {"running_mean": (-1, 1), "running_var": (0.5, 2), "weight": (-2, 2), "bias": (-2, 2)}
    return Call(draw.uniform(), **{key: draw.uniform(*span, (1, draw.shape[1], 1, 1)) for key, span in domains.items()})


def masked_softmax(draw):
    return Call(draw.uniform(), 0.5, draw.uniform(-2, 0, (draw.shape[0], 1, 1, draw.shape[3])))


def softmax_backward(low, high):
    return lambda d: Call(d.uniform(low, high), d.uniform(), d.pick(2, 3))


def sum_backward(draw):
    return Call(draw.uniform(shape=(*draw.shape[:3], 1)), input=draw.uniform(), dim=3, keepdim=True)


def sgd(draw):
    return Call(draw.uniform(), draw.uniform(), lr=0.25, weight_decay=0.5, momentum_initialized=False)


OPERATIONS = [
    *each("sum mean", along_any_axis(-1, 3, keepdim=True), 4, formats=FLOATS),
    *each("max min", along_any_axis(-9, 9, keepdim=True), formats=FLOATS),
    *each("std var", along_the_tile(-1, 3, keepdim=True), 4, formats=PLAIN_FLOATS),
    *each("std_hw var_hw normalize_hw normalize_global", lambda d: Call(d.uniform(-1, 3)), 8, whole_tiles=True),
    *each("prod", lambda d: Call(d.uniform(0.5, 2), dim=1, keepdim=True), 4),
    *each("cumsum", along_any_axis(-1, 3), 4, formats=PLAIN_FLOATS),
    *each("cumprod", along_any_axis(0.9, 1.1), 4, formats=PLAIN_FLOATS),
    *each("ema", lambda d: Call(d.uniform(shape=(1, *d.shape[1:])), 0.25), 4, whole_tiles=True),
    *each("argmax", lambda d: Call(d.distinct(), dim=-1), EXACT, formats=(BF16, FP32), layouts=(TILE, ROW_MAJOR)),
    *each("topk", lambda d: Call(d.distinct((1, 1, 32, d.pick(64, 128, 256))), 32), EXACT),
    *each("sort", lambda d: Call(d.distinct((1, 1, 32, d.pick(64, 128))), -1, d.pick(False, True)), EXACT),
    *each("softmax", along_any_axis(-3, 3), 12, formats=FLOATS),
    *each("softmax_in_place", lambda d: Call(d.uniform(-3, 3), -1), 12),
    *each("scale_mask_softmax", masked_softmax, 12, whole_tiles=True),
    *each("layer_norm rms_norm", norm, 8, formats=PLAIN_FLOATS),
    *each("batch_norm", batch_norm, 6, formats=PLAIN_FLOATS),
    *each(
        "group_norm",
        lambda d: Call(
            d.uniform(-1, 3, (1, 1, 64, 64)), num_groups=2, core_grid=ttnn.CoreGrid(y=1, x=1), inplace=False
        ),
        12,
        memories=("dram",),
    ),
    *each("moreh_sum moreh_mean", along_any_axis(-1, 3, keepdim=True), 6),
    *each("moreh_cumsum moreh_cumsum_backward", along_any_axis(-1, 3), 4),
    *each("moreh_norm", lambda d: Call(d.uniform(), 2.0, dim=d.pick(2, 3), keepdim=True), 8),
    *each("moreh_abs_pow", lambda d: Call(d.uniform(), 2.5), 8),
    *each("moreh_softmax moreh_softmin moreh_logsoftmax", along_the_tile(-3, 3), 12),
    *each("moreh_softmax_backward moreh_softmin_backward", softmax_backward(0, 0.05), 8),
    *each("moreh_logsoftmax_backward", softmax_backward(-6, -3), 12),
    *each("moreh_sum_backward", sum_backward, EXACT),
    *each("moreh_layer_norm", lambda d: Call(d.uniform(-1, 3), 1), 8),
    *each("moreh_sgd", sgd, 4),
]
