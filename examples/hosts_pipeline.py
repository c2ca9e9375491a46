"""A mesh and a layer for each host. Sockets carry each micro-batch from one rank's chips to the next one's.

ttcpu cards split-quietbox --write graphs
ttcpu run --card split-quietbox tt-run --rank-binding graphs/mesh_per_rank.yaml examples/hosts_pipeline.py
"""

import torch
import ttnn
from meshes import check, each, put, systems_mesh

MICRO_BATCHES = 3


def socket_after(stage: int, mesh: ttnn.MeshDevice) -> ttnn.MeshSocket:
    """From each chip of that rank to the same chip of the next. Both ranks make it."""
    ends = (ttnn.MeshCoreCoord(chip, ttnn.CoreCoord(0, 0)) for chip in ttnn.MeshCoordinateRange(mesh.shape))
    memory = ttnn.SocketMemoryConfig(ttnn.BufferType.L1, 8192)
    connections = [ttnn.SocketConnection(end, end) for end in ends]
    return ttnn.MeshSocket(mesh, ttnn.SocketConfig(connections, memory, sender_rank=stage, receiver_rank=stage + 1))


torch.manual_seed(0)
with systems_mesh(ttnn.FabricConfig.FABRIC_2D) as mesh:
    rank, stages = int(ttnn.distributed_context_get_rank()), int(ttnn.distributed_context_get_size())
    batches = torch.randn(MICRO_BATCHES, mesh.get_num_devices(), 1, 32, 64)  # a slice of each for each chip
    layers = torch.randn(stages, 64, 64) / 32**0.5
    weight = put(layers[rank], mesh)
    inlet = socket_after(rank - 1, mesh) if rank > 0 else None
    outlet = socket_after(rank, mesh) if rank < stages - 1 else None

    outputs = []
    for batch in batches:
        x = put(batch if inlet is None else torch.zeros_like(batch), mesh, split=0)
        if inlet is not None:
            ttnn.experimental.recv_async(x, inlet)
        y = ttnn.relu(x @ weight)
        if outlet is not None:
            ttnn.experimental.send_async(y, outlet)
        else:
            outputs.append(torch.cat(each(y)))

    if outlet is None:
        expected = batches
        for layer in layers:
            expected = (expected @ layer).relu()
        check(f"{MICRO_BATCHES} micro-batches through {stages} ranks", [torch.stack(outputs)], expected)
    ttnn.synchronize_device(mesh)
    ttnn.distributed_context_barrier()  # no rank stops its routers while another needs them
