"""An all_reduce and an all_gather along each axis of the system's mesh, on one rank or several.

It checks each result against torch, and prints the digest of each chip's. `slow` makes the last rank dawdle.
"""

import hashlib
import sys
import time

import torch
import ttnn

ttnn.set_fabric_config(ttnn.FabricConfig.FABRIC_1D)
mesh = ttnn.open_mesh_device(ttnn._ttnn.multi_device.SystemMeshDescriptor().shape())
rows, columns = mesh.shape
is_slow = "slow" in sys.argv and int(ttnn.distributed_context_get_rank()) == 1


def show(name, tensor, expected):
    """`expected` gives a chip's result from its row and column."""
    view = mesh.get_view()
    for place, part in zip(tensor.device_coords(), ttnn.get_device_tensors(tensor), strict=True):
        if view.is_local(place):
            result = ttnn.to_torch(part)
            torch.testing.assert_close(result.float(), expected(*place), atol=0.05, rtol=0.02)
            digest = hashlib.sha256(result.view(torch.int16).numpy().tobytes()).hexdigest()[:16]
            print(f"digest {name} {place[0]},{place[1]} {digest}", flush=True)


torch.manual_seed(0)
x = torch.randn(rows, columns, 64, 256).bfloat16().float()
mapper = ttnn.ShardTensor2dMesh(mesh, (rows, columns), dims=(0, 1))
parts = ttnn.from_torch(x, ttnn.bfloat16, layout=ttnn.TILE_LAYOUT, mesh_mapper=mapper, device=mesh)
for axis in (0, 1):

    def line(row, column, axis=axis):
        return x[:, column] if axis == 0 else x[row]

    time.sleep(4 * is_slow)
    summed = ttnn.all_reduce(parts, cluster_axis=axis)
    show(f"all_reduce{axis}", summed, lambda *place: line(*place).sum(0)[None, None])
    gathered = ttnn.all_gather(parts, dim=3, cluster_axis=axis)
    time.sleep(4 * is_slow)
    show(f"all_gather{axis}", gathered, lambda *place: torch.cat(list(line(*place)), 1)[None, None])
ttnn.close_mesh_device(mesh)
