"""Operations that move, reshape or make values. All are exact."""

import functools
import math

import numpy as np
import torch
import ttnn
from draw import BF16, INT32, ROW_MAJOR, SHARDED_SHAPE, TILE, UINT32, sharded
from operation import DEVICE, EXACT, PLAIN_FLOATS, Call, each

SHARDINGS = ("height", "width", "block")

exact = functools.partial(each, roundings=EXACT)
in_rows = functools.partial(exact, layouts=(ROW_MAJOR,))
any_layout = functools.partial(exact, layouts=(TILE, ROW_MAJOR), formats=(*PLAIN_FLOATS, INT32))


def data(draw, shape=None):
    return draw.uniform(-999, 999, shape)


def applied(*arguments, **keywords):
    return lambda d: Call(data(d), *arguments, **keywords)


def sliced(draw):
    starts = [0, 0, draw.between(0, 4), draw.between(0, 4)]
    return Call(data(draw), starts, [*draw.shape[:2], *(size - draw.between(0, 4) for size in draw.shape[2:])])


def scatter(draw):
    """No place is named twice in a row, so that the order of writes does not matter."""
    places = draw.rng.permuted(np.broadcast_to(np.arange(draw.shape[3], dtype=np.int32), draw.shape), axis=-1)[..., :8]
    index = draw.tensor(torch.from_numpy(places.copy()), INT32)
    return Call(draw.coarse(), 3, index, draw.coarse(places.shape))


def index_fill(draw):
    return Call(data(draw), 2, draw.indices(draw.shape[2], (4,)), 2.5)


def embedding(draw):
    return Call(draw.indices(200, (2, draw.shape[2])), data(draw, (200, draw.shape[3])))


def repeated_image(draw):
    return Call(data(draw, (1, 1, *draw.shape[2:])), ttnn.Shape((2, 3, *draw.shape[2:])))


def fill_cache(draw):
    return Call(data(draw, (3, 2, 64, 64)), data(draw, (1, 2, 32, 64)), draw.between(0, 2))


def update_cache(draw):
    return Call(data(draw, (32, 1, 64, 64)), data(draw, (1, 1, 32, 64)), draw.between(0, 63))


def padded_to_tiles(draw):
    return Call(data(draw), [*draw.shape[:2], *(32 * math.ceil(size / 32) for size in draw.shape[2:])], 1.5)


OPERATIONS = [
    *any_layout("permute", lambda d: Call(data(d), d.pick((0, 3, 1, 2), (2, 0, 1, 3), (3, 2, 1, 0), (1, 0, 3, 2)))),
    *any_layout("transpose", lambda d: Call(data(d), *d.pick((2, 3), (1, 2), (0, 1), (1, 3)))),
    *any_layout("reshape", lambda d: Call(data(d), (d.shape[3], d.shape[0] * d.shape[1], d.shape[2]))),
    *any_layout("concat", lambda d: Call([data(d), data(d)], d.between(0, 3))),
    *any_layout("stack", lambda d: Call([data(d), data(d)], 0)),
    *any_layout("slice", sliced),
    *any_layout("chunk", applied(2, 2)),
    *any_layout("split", applied(8, 3)),
    *any_layout("pad", lambda d: Call(data(d), [(0, 0), (0, 0), (0, d.between(1, 40)), (0, d.between(1, 40))], 0)),
    *any_layout("repeat", lambda d: Call(data(d), ttnn.Shape([d.between(1, 2), 2, d.between(1, 2), 1]))),
    *any_layout("repeat_interleave", lambda d: Call(data(d), 2, d.between(0, 2))),
    *any_layout("roll", lambda d: Call(data(d), d.between(1, 8), d.between(2, 3))),
    *any_layout("expand", repeated_image),
    *any_layout("squeeze", lambda d: Call(data(d, (1, *d.shape[1:])), 0)),
    *any_layout("unsqueeze", applied(1)),
    *any_layout("clone move reallocate zeros_like ones_like", applied()),
    *any_layout("full_like moreh_full_like", applied(7)),
    *any_layout("copy", lambda d: Call(data(d), data(d)), result_in=1),
    *any_layout("assign", applied(memory_config=ttnn.L1_MEMORY_CONFIG)),
    *any_layout("to_memory_config", applied(ttnn.L1_MEMORY_CONFIG), memories=("dram",)),
    *exact("to_layout", applied(ROW_MAJOR), formats=(*PLAIN_FLOATS, INT32)),
    *in_rows("tilize", applied(), formats=(*PLAIN_FLOATS, INT32), whole_tiles=True),
    *in_rows("tilize_with_zero_padding", applied(), formats=PLAIN_FLOATS),
    *in_rows("tilize_with_val_padding", padded_to_tiles, formats=PLAIN_FLOATS),
    *exact("untilize", applied(), formats=(*PLAIN_FLOATS, INT32), whole_tiles=True),
    *exact("untilize_with_unpadding", lambda d: Call(data(d), [0, 0, d.shape[2] - 3, d.shape[3] - 5])),
    *exact("fill_implicit_tile_padding", applied(3.0), formats=PLAIN_FLOATS),
    *exact("experimental.broadcast_to", repeated_image, formats=PLAIN_FLOATS),
    *exact("interleaved_to_sharded", lambda d: Call(data(d, SHARDED_SHAPE), sharded(d.pick(*SHARDINGS)))),
    *exact("sharded_to_interleaved", applied(ttnn.DRAM_MEMORY_CONFIG), memories=SHARDINGS),
    *exact("reshard", applied(sharded("block")), memories=("height", "width"), formats=PLAIN_FLOATS),
    *exact("gather", lambda d: Call(data(d), 3, d.indices(d.shape[3], (*d.shape[:3], 8))), formats=PLAIN_FLOATS),
    *exact("scatter scatter_add", scatter, layouts=(TILE, ROW_MAJOR)),
    *in_rows("index_fill", index_fill, formats=PLAIN_FLOATS),
    *in_rows("embedding", embedding),
    *in_rows("fold", lambda d: Call(data(d, (1, 8, 12, 32)), 2, 2)),
    *in_rows("plus_one", lambda d: Call(d.uniform(0, 999, d.shape[3:])), formats=(INT32, UINT32)),
    *exact("fill_cache kv_cache.fill_cache_for_user_", fill_cache, result_in=0),
    *exact("update_cache kv_cache.update_cache_for_token_", update_cache, result_in=0),
    *exact("moreh_full", lambda d: Call(list(d.shape), 2.5, DEVICE, dtype=BF16)),
    *exact("moreh_arange", lambda d: Call(-20, d.shape[3], 2, DEVICE, untilize_out=True)),
]
