"""A SwiGLU layer as one graph: the two halves of a batch run side by side, each a fused gate and then a projection.

The graph is uploaded once, and run again on another input by binding a register.
"""

import numpy as np
import ttnn
from common import HERE, check, open_device, parser, tiles

from ttcpu import resident

TILE, BATCH, MODEL, HIDDEN, CORES = 32, 4, 8, 16, 32  # sizes in tiles
INPUT = resident.Register(1)

options = parser(__doc__).parse_args()
random = np.random.default_rng(0)
with open_device() as device:

    def normal(height: int, width: int, scale: float = 1) -> ttnn.Tensor:
        return tiles(device, random.normal(size=(height * TILE, width * TILE), scale=scale))

    inputs = [normal(BATCH, MODEL), normal(BATCH, MODEL)]
    w1, w3, w2 = normal(MODEL, HIDDEN, 1 / 16), normal(MODEL, HIDDEN, 1 / 16), normal(HIDDEN, MODEL, 1 / 16)
    hidden, output = normal(BATCH, HIDDEN), normal(BATCH, MODEL)

    graph, half = resident.Graph(), BATCH // 2
    for top in (0, half):
        gate = graph.submit("gate", INPUT, top, half, MODEL, hidden, HIDDEN, w1, w3, cores=CORES)
        graph.submit("project", hidden, top, half, HIDDEN, output, MODEL, w2, cores=CORES // 2, after=[gate])

    buffers = {0: (ttnn.bfloat16, 2), 1: (ttnn.bfloat16, 4), 16: (ttnn.bfloat16, 2)}
    config = ttnn.ComputeConfigDescriptor(fp32_dest_acc_en=True)
    with resident.Runtime(
        device, HERE / "swiglu.cpp", buffers, compute_config=config, dispatcher=options.dispatcher
    ) as runtime:
        for n, x in enumerate(inputs):
            runtime.run(graph, {INPUT: x}).wait()
            gated, up = (runtime.read(x) @ runtime.read(w) for w in (w1, w3))
            wanted = (gated / (1 + np.exp(-gated)) * up) @ runtime.read(w2)
            check(f"SwiGLU of input {n}", runtime.read(output), wanted, 0.02)
