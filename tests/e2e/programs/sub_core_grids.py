"""Runs operations on chosen cores, and reports where they really ran."""

import torch
import ttnn
from custom import core_ranges
from observe import report, with_cores

GRIDS = {
    "one range": [(1, 1, 3, 2)],
    "disjoint ranges": [(0, 3, 1, 4), (5, 0, 5, 2), (7, 6, 7, 6)],
    "unrestricted": None,
}
TILE, ROW_MAJOR = ttnn.TILE_LAYOUT, ttnn.ROW_MAJOR_LAYOUT
NEW_SHAPE = (1, 4, 192, 96)

# The layout of the input, the operation, and the same in torch.
OPERATIONS = {
    "reshape tiled": (TILE, lambda x, **on: ttnn.reshape(x, NEW_SHAPE, **on), lambda x: x.reshape(NEW_SHAPE)),
    "reshape row-major": (ROW_MAJOR, lambda x, **on: ttnn.reshape(x, NEW_SHAPE, **on), lambda x: x.reshape(NEW_SHAPE)),
    "neg": (TILE, ttnn.neg, torch.neg),
    "add": (TILE, lambda x, **on: ttnn.add(x, x, **on), lambda x: x + x),
    "typecast": (TILE, lambda x, **on: ttnn.typecast(x, ttnn.float32, **on), torch.clone),
    "slice row-major": (
        ROW_MAJOR,
        lambda x, **on: ttnn.slice(x, [0, 0, 8, 0], [1, 1, 500, 64], [1, 1, 1, 1], **on),
        lambda x: x[:, :, 8:500, :64],
    ),
}

device = ttnn.open_device(device_id=0)
values = torch.randint(-100, 100, (1, 1, 576, 128), generator=torch.Generator().manual_seed(0)).float()


def observe(layout, operation, reference, rectangles):
    x = ttnn.to_device(ttnn.from_torch(values, ttnn.bfloat16, layout=layout), device)
    where = {"sub_core_grids": core_ranges(*rectangles)} if rectangles else {}
    y, cores = with_cores(device, lambda: operation(x, **where))
    return {"right": torch.equal(ttnn.to_torch(y).float(), reference(values)), "ran on": cores, "given": rectangles}


report(**{name: {grid: observe(*row, boxes) for grid, boxes in GRIDS.items()} for name, row in OPERATIONS.items()})
ttnn.close_device(device)
