"""waits.py CASE: the ranks of one mesh wait for each other, for good or only for a while."""

import sys
import time

import torch
import ttnn

case = sys.argv[1]
ttnn.set_fabric_config(ttnn.FabricConfig.FABRIC_1D)
mesh = ttnn.open_mesh_device(ttnn.MeshShape(2, 2))
rank = int(ttnn.distributed_context_get_rank())
mapper = ttnn.ShardTensor2dMesh(mesh, (2, 2), dims=(0, 1))
x = ttnn.from_torch(torch.ones(2, 2, 64, 256), ttnn.bfloat16, layout=ttnn.TILE_LAYOUT, mesh_mapper=mapper, device=mesh)

ttnn.all_gather(x, dim=3, cluster_axis=1)  # the first of a kind also makes the ranks meet
ttnn.all_reduce(x, cluster_axis=1)
ttnn.synchronize_device(mesh)
if case == "left_out" and rank == 0:
    ttnn.all_gather(x, dim=3, cluster_axis=1)  # left out by rank 1
elif case == "crossed":
    ttnn.all_gather(x, dim=3, cluster_axis=1) if rank == 0 else ttnn.all_reduce(x, cluster_axis=1)
elif case == "slow":
    time.sleep(6 * rank)  # before the launch, while the other rank's kernels wait
    gathered = ttnn.all_gather(x, dim=3, cluster_axis=1)
    if rank == 0:  # rank 1 goes straight to the barrier, so its card must go on by itself
        ttnn.to_torch(ttnn.get_device_tensors(gathered)[0])
    ttnn.distributed_context_barrier()
elif case == "barriers" and rank == 0:
    ttnn.distributed_context_barrier()  # while rank 1 is in the barrier of synchronize_device
ttnn.synchronize_device(mesh)
ttnn.distributed_context_barrier()
ttnn.close_mesh_device(mesh)
print("done")
