"""ATen's operations in TT-NN. Each takes its site, then ATen's arguments, and gives ATen's first result."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import torch
import ttnn

from ttcpu._frameworks.feature_maps import Convolution, FeatureMap, max_pool
from ttcpu._frameworks.torch.values import LARGEST, Site, as_ttnn, is_feature_map, on_host, require

aten = torch.ops.aten
MASKED = -1e9

Value = Any  # an OnCard, or a torch.Tensor on the host
Sizes = Sequence[int]


def unary(function: Callable[..., ttnn.Tensor], site: Site, x: Value, *constants: float) -> Any:
    if is_feature_map(x):
        return x.stored._replace(pixels=function(x.stored.pixels, *constants))
    return function(site.tiles("x", x), *constants)


def gelu(site: Site, x: Value, approximate: str = "none") -> Any:
    """The two forms differ by less than bfloat16 shows."""
    return unary(ttnn.gelu, site, x)


def power(site: Site, x: Value, exponent: float) -> Any:
    require(exponent in (2, 3), "the exponent is not 2 or 3")
    return unary(ttnn.square if exponent == 2 else lambda y: ttnn.square(y) * y, site, x)


def binary(function: Callable[..., ttnn.Tensor], site: Site, a: Value, b: Value, alpha: float = 1) -> Any:
    require(alpha == 1, "alpha is not 1")
    if isinstance(b, torch.Tensor) and not b.shape:
        b = b.item()
    if isinstance(b, int | float):
        require(abs(b) <= LARGEST, "a constant is beyond bfloat16")
        return unary(function, site, a, float(b))
    if is_feature_map(a) and is_feature_map(b) and a.shape == b.shape:
        return a.stored._replace(pixels=function(a.stored.pixels, b.stored.pixels))
    return function(site.tiles("a", a), site.tiles("b", b))


def matmul(site: Site, a: Value, b: Value) -> ttnn.Tensor:
    require(a.shape[-1] > 1, "outer products make rotary angles, which need float32")
    return ttnn.matmul(site.tiles("a", a), site.tiles("b", b), compute_kernel_config=site.precision)


def addmm(site: Site, bias: Value, a: Value, b: Value, beta: float = 1, alpha: float = 1) -> ttnn.Tensor:
    require(alpha == beta == 1, "alpha or beta is not 1")
    x, weight, shift = site.tiles("a", a), site.tiles("b", b), site.tiles("bias", bias)
    if tuple(bias.shape) == (b.shape[1],):
        return ttnn.linear(x, weight, bias=shift, compute_kernel_config=site.precision)
    return ttnn.matmul(x, weight, compute_kernel_config=site.precision) + shift


def embedding(site: Site, table: Value, ids: torch.Tensor, *_for_gradients: Any) -> ttnn.Tensor:
    table = on_host(table)
    require(ids.min() >= 0 and ids.max() < len(table), "an index is out of range")  # the CPU raises torch's own error
    rows = site.kept("table", [table], lambda: as_ttnn(table, ttnn.ROW_MAJOR_LAYOUT, site.device))
    index = ttnn.from_torch(ids.reshape(-1, ids.shape[-1] if ids.dim() else 1).int().contiguous(), ttnn.uint32)
    found = ttnn.embedding(ttnn.to_device(index, site.device), rows, layout=ttnn.TILE_LAYOUT)
    return ttnn.reshape(found, (*ids.shape, table.shape[1]))


def layer_norm(site: Site, x: Value, shape: Sizes, weight: Value, bias: Value, epsilon: float) -> ttnn.Tensor:
    require(len(shape) == 1, "it is over several axes")
    given = {name: site.tiles(name, each) for name, each in (("weight", weight), ("bias", bias)) if each is not None}
    return ttnn.layer_norm(site.tiles("x", x), epsilon=epsilon, compute_kernel_config=site.precision, **given)


def softmax(site: Site, x: Value, axis: int, _widen: bool = False) -> ttnn.Tensor:
    return ttnn.softmax(site.tiles("x", x), axis, numeric_stable=True, compute_kernel_config=site.precision)


def attention(
    site: Site,
    q: Value,
    k: Value,
    v: Value,
    dropout_p: float = 0,
    is_causal: bool = False,
    attn_mask: Value = None,
    scale: float | None = None,
) -> ttnn.Tensor:
    """In steps, because TT-NN's fused attention takes only some lengths, head sizes and masks."""
    require(not dropout_p, "it has dropout")
    queries, keys, values = site.tiles("q", q), site.tiles("k", k), site.tiles("v", v)
    if (group := q.shape[1] // k.shape[1]) > 1:
        keys, values = (ttnn.repeat_interleave(each, group, 1) for each in (keys, values))
    scores = ttnn.matmul(queries, ttnn.transpose(keys, -2, -1), compute_kernel_config=site.precision)
    scores = scores * (q.shape[-1] ** -0.5 if scale is None else scale)
    if is_causal:
        scores = scores + site.tiles("causal", torch.full((1, 1, q.shape[2], k.shape[2]), MASKED).triu(1))
    if attn_mask is not None:
        scores = scores + site.tiles("mask", on_host(attn_mask).float().clamp(min=MASKED))
    shares = ttnn.softmax(scores, -1, numeric_stable=True, compute_kernel_config=site.precision)
    return ttnn.matmul(shares, values, compute_kernel_config=site.precision)


def mean(site: Site, x: Value, axes: Sizes | None, keepdim: bool = False, dtype: object = None) -> Any:
    rank = len(x.shape)
    axes = sorted(axis % rank for axis in axes or range(rank))
    if not (is_feature_map(x) and axes == [2, 3]):
        return ttnn.mean(site.tiles("x", x), dim=axes, keepdim=keepdim)
    batch, channels, height, width = x.shape
    means = ttnn.mean(ttnn.reshape(x.stored.pixels, (batch, 1, height * width, channels)), dim=2, keepdim=True)
    if keepdim:
        return FeatureMap(ttnn.reshape(means, (1, 1, batch, channels)), batch, 1, 1)
    return ttnn.reshape(means, (batch, channels))


def convolution(
    site: Site,
    x: Value,
    weight: Value,
    bias: Value,
    stride: Sizes,
    padding: Sizes,
    dilation: Sizes,
    transposed: bool,
    _output_padding: Sizes,
    groups: int,
) -> FeatureMap:
    require(not transposed, "it is transposed")
    image, weight = site.feature_map(x), on_host(weight)
    bias = torch.zeros(len(weight)) if bias is None else on_host(bias)

    def prepare() -> Convolution:
        on_cpu = (as_ttnn(each, ttnn.ROW_MAJOR_LAYOUT) for each in (weight, bias.reshape(1, 1, 1, -1)))
        return Convolution(
            *on_cpu, stride=_pair(stride), padding=_pair(padding), dilation=_pair(dilation), groups=groups
        )

    return site.kept("weights", [weight, bias], prepare, key=tuple(x.shape))(image)


def batch_norm(
    site: Site, x: Value, weight: Value, bias: Value, average: Value, variance: Value, _momentum: float, epsilon: float
) -> FeatureMap:
    image = site.feature_map(x)
    scale = (1 if weight is None else on_host(weight).float()) / (on_host(variance).float() + epsilon).sqrt()
    shift = (0 if bias is None else on_host(bias).float()) - on_host(average).float() * scale
    pixels = ttnn.to_layout(image.pixels, ttnn.TILE_LAYOUT)
    return image._replace(pixels=pixels * site.tiles("scale", scale[None]) + site.tiles("shift", shift[None]))


def max_pool2d(
    site: Site,
    x: Value,
    kernel: Sizes,
    stride: Sizes = (),
    padding: Sizes = (0,),
    dilation: Sizes = (1,),
    ceil: bool = False,
) -> FeatureMap:
    require(_pair(dilation) == (1, 1) and not ceil, "it has dilation or ceil_mode")
    return max_pool(site.feature_map(x), _pair(kernel), _pair(stride or kernel), _pair(padding))


def _pair(sizes: Sizes) -> tuple[int, int]:
    return sizes[0], sizes[-1]


def reshape(site: Site, x: Value, shape: Sizes) -> ttnn.Tensor:
    missing = math.prod(x.shape) // abs(math.prod(shape))
    in_order = is_feature_map(x) and x.shape[2:] == (1, 1)
    return ttnn.reshape(x.stored.pixels if in_order else site.tiles("x", x), [missing if n < 0 else n for n in shape])


def unsqueeze(site: Site, x: Value, axis: int) -> ttnn.Tensor:
    axis %= len(x.shape) + 1
    return reshape(site, x, (*x.shape[:axis], 1, *x.shape[axis:]))


def permute(site: Site, x: Value, order: Sizes) -> ttnn.Tensor:
    return ttnn.permute(site.tiles("x", x), [axis % len(order) for axis in order])


def transpose(site: Site, x: Value, first: int = 0, second: int = -1) -> ttnn.Tensor:
    order = list(range(len(x.shape)))
    order[first], order[second] = order[second], order[first]
    return permute(site, x, order)


def expand(site: Site, x: Value, shape: Sizes, implicit: bool = False) -> Any:
    old = (1,) * (len(shape) - len(x.shape)) + x.shape
    repeats = [1 if new == -1 else new // size for new, size in zip(shape, old, strict=True)]
    require(0 not in repeats, "the result is empty")
    same = reshape(site, x, old)
    return same if max(repeats, default=1) == 1 else ttnn.repeat(same, repeats)


def cut(site: Site, x: Value, axis: int = 0, start: int | None = None, end: int | None = None, step: int = 1) -> Any:
    starts, ends, steps = [0] * len(x.shape), list(x.shape), [1] * len(x.shape)
    starts[axis], ends[axis], steps[axis] = slice(start, end, step).indices(x.shape[axis])
    require(starts[axis] < ends[axis], "the result is empty")
    return ttnn.slice(site.tiles("x", x), starts, ends, steps)


def select(site: Site, x: Value, axis: int, index: int) -> ttnn.Tensor:
    axis, index = axis % len(x.shape), index % x.shape[axis]
    return ttnn.reshape(cut(site, x, axis, index, index + 1), x.shape[:axis] + x.shape[axis + 1 :])


def split(site: Site, x: Value, size: int, axis: int = 0) -> list[ttnn.Tensor]:
    return [cut(site, x, axis, start, start + size) for start in range(0, x.shape[axis], size)]


def concatenate(site: Site, parts: list[Value], axis: int = 0) -> ttnn.Tensor:
    return ttnn.concat([site.tiles(f"part {n}", part) for n, part in enumerate(parts)], axis)


def unchanged(_site: Site, x: Value, **_format: object) -> Any:
    """Nothing writes to a tensor on the card, and every float is bfloat16 there."""
    return x.stored


# These run in TT-NN only when an operand is already on the card.
REARRANGEMENTS: dict[Any, Callable[..., Any]] = {
    aten.view.default: reshape,
    aten._unsafe_view.default: reshape,
    aten.unsqueeze.default: unsqueeze,
    aten.permute.default: permute,
    aten.transpose.int: transpose,
    aten.t.default: transpose,
    aten.expand.default: expand,
    aten.slice.Tensor: cut,
    aten.select.int: select,
    aten.split.Tensor: split,
    aten.cat.default: concatenate,
    **dict.fromkeys((aten.clone.default, aten.detach.default, aten.alias.default, aten._to_copy.default), unchanged),
}

LOWERINGS: dict[Any, Callable[..., Any]] = {
    **REARRANGEMENTS,
    **{
        getattr(aten, name).default: partial(unary, getattr(ttnn, name))
        for name in ("abs", "exp", "log", "neg", "relu", "rsqrt", "sigmoid", "silu", "sqrt", "tanh")
    },
    aten.gelu.default: gelu,
    aten.pow.Tensor_Scalar: power,
    aten.add.Tensor: partial(binary, ttnn.add),
    aten.sub.Tensor: partial(binary, ttnn.subtract),
    aten.mul.Tensor: partial(binary, ttnn.multiply),
    aten.div.Tensor: partial(binary, ttnn.divide),
    aten.mm.default: matmul,
    aten.bmm.default: matmul,
    aten.addmm.default: addmm,
    aten.embedding.default: embedding,
    aten.native_layer_norm.default: layer_norm,
    aten._softmax.default: softmax,
    aten._scaled_dot_product_flash_attention_for_cpu.default: attention,
    aten.mean.dim: mean,
    aten.convolution.default: convolution,
    aten._native_batch_norm_legit_no_training.default: batch_norm,
    aten.max_pool2d_with_indices.default: max_pool2d,
}
