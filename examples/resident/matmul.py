"""A matrix product on whole rows of cores. Only one core of each row and column reads DRAM; the rest get broadcasts."""

import numpy as np
import ttnn
from common import HERE, check, open_device, parser, tiles

from ttcpu import resident

TILE, BLOCK, WINDOW, INNER = 32, 2, 4, 8

options = parser(__doc__).parse_args()
random = np.random.default_rng(0)
with open_device() as device:
    grid = device.compute_with_storage_grid_size()
    height = grid.y - 1  # a dispatcher on a Tensix core takes a core of the last row
    m, k, n = height * BLOCK * TILE, INNER * TILE, grid.x * BLOCK * TILE
    a, b, c = (tiles(device, random.normal(size=shape)) for shape in ((m, k), (k, n), (m, n)))
    operand = (ttnn.bfloat16, WINDOW * BLOCK)
    buffers = {0: operand, 1: operand, 16: (ttnn.bfloat16, BLOCK * BLOCK)}
    config = ttnn.ComputeConfigDescriptor(fp32_dest_acc_en=True)

    with resident.Runtime(
        device, HERE / "matmul.cpp", buffers, compute_config=config, dispatcher=options.dispatcher
    ) as runtime:
        runtime.submit("matmul", a, b, c, INNER, n // TILE, cores=range(height * grid.x)).wait()
        check(f"{m}x{k} by {k}x{n}", runtime.read(c), runtime.read(a) @ runtime.read(b), 0.01)
