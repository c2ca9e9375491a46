"""A layer on each chip. At each tick every chip works on a different micro-batch, then hands it to the next."""

import torch
import ttnn
from meshes import check, each, line_of_chips, put

MICRO_BATCHES = 3

torch.manual_seed(0)
with line_of_chips() as mesh:
    stages = mesh.get_num_devices()
    batches, layers = torch.randn(MICRO_BATCHES, 1, 32, 64), torch.randn(stages, 1, 64, 64) / 32**0.5
    weights = put(layers, mesh, split=0)

    outputs, done = [], None
    for tick in range(MICRO_BATCHES + stages - 1):
        fed = torch.zeros(stages, 1, 32, 64)
        if tick < MICRO_BATCHES:
            fed[0] = batches[tick]
        inputs = put(fed, mesh, split=0)
        for stage in range(max(1, tick - MICRO_BATCHES + 1), min(tick + 1, stages)):
            sender, receiver = ttnn.MeshCoordinate(0, stage - 1), ttnn.MeshCoordinate(0, stage)
            inputs = ttnn.point_to_point(done, sender, receiver, output_tensor=inputs)
        done = ttnn.relu(inputs @ weights)
        if tick >= stages - 1:
            outputs.append(each(done)[-1])

    expected = batches
    for layer in layers:
        expected = (expected @ layer).relu()
    check(f"{MICRO_BATCHES} micro-batches through {stages} stages", [torch.cat(outputs)], expected)
