"""One mesh that spans hosts. Every rank runs the same program, and reads back only what its own chips hold.

ttcpu run --card split-quietbox tt-run examples/hosts_one_mesh.py
"""

import torch
import ttnn
from meshes import check, own_parts, put, systems_mesh

torch.manual_seed(0)  # every rank must make the same tensors
with systems_mesh(ttnn.FabricConfig.FABRIC_1D) as mesh:
    chips = mesh.get_num_devices()
    x, up, down = torch.randn(1, 1, 64, 256), torch.randn(256, 32 * chips) / 16, torch.randn(32 * chips, 256) / 16

    hidden = ttnn.relu(put(x, mesh) @ put(up, mesh, split=1))
    y = ttnn.all_reduce(hidden @ put(down, mesh, split=0))

    mine = own_parts(y, mesh)
    check(f"an MLP over {chips} chips, {len(mine)} of them here", mine, (x @ up).relu() @ down)
