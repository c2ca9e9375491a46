"""Least squares by gradient descent. Each chip adds up its own micro-batches' gradients; all_reduce joins the chips."""

import torch
import ttnn
from meshes import each, line_of_chips, put

STEPS, MICRO_BATCHES, ROWS, RATE = 8, 2, 32, 0.4

torch.manual_seed(0)
with line_of_chips() as mesh:
    rows = ROWS * mesh.get_num_devices()
    inputs, truth = torch.randn(MICRO_BATCHES, 1, 1, rows, 64), torch.randn(64, 256) / 8
    batches = [(put(x, mesh, split=2), put(x @ truth, mesh, split=2)) for x in inputs]
    weight = put(torch.zeros(64, 256), mesh)

    losses = []
    for step in range(STEPS):
        errors = [x @ weight - y for x, y in batches]
        gradient, *others = (
            ttnn.matmul(x, error, transpose_a=True) for (x, _), error in zip(batches, errors, strict=True)
        )
        for other in others:
            gradient = gradient + other
        weight = weight - ttnn.all_reduce(gradient) * (RATE / (rows * MICRO_BATCHES))

        losses.append(float(torch.cat([part for error in errors for part in each(error)]).square().mean()))
        print(f"step {step}: loss {losses[-1]:.4f}")

    first, *copies = each(weight)
    assert all(torch.equal(first, copy) for copy in copies), "the chips' weights have drifted apart"
    assert losses == sorted(losses, reverse=True) and losses[-1] < losses[0] / 10, "the loss does not fall"
