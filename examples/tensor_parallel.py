"""A two-layer perceptron whose weights are split over the chips, joined by one all_reduce."""

import torch
import ttnn
from meshes import check, each, line_of_chips, put

torch.manual_seed(0)
with line_of_chips() as mesh:
    width = 64 * mesh.get_num_devices()
    x, up, down = torch.randn(1, 1, 32, 256), torch.randn(256, width) / 16, torch.randn(width, 256) / 16

    hidden = ttnn.relu(put(x, mesh) @ put(up, mesh, split=1))  # column-parallel: each chip has 64 of the features
    partial = hidden @ put(down, mesh, split=0)  # row-parallel: each has one term of the sum
    y = ttnn.all_reduce(partial)

    check("the output, on every chip", each(y), (x @ up).relu() @ down)
