"""What the programs for the tools and for a rank's end share: a mesh, a collective across ranks, and faulty kernels."""

import os
import sys
from pathlib import Path

import ttnn

FAULTS = Path(__file__).parents[2] / "faults"
sys.path.append(str(FAULTS))
RANK = int(os.environ.get("OMPI_COMM_WORLD_RANK", 0))


def open_mesh():
    ttnn.set_fabric_config(ttnn.FabricConfig.FABRIC_1D)
    return ttnn.open_mesh_device(ttnn.MeshShape(2, 2))


def gather(mesh):
    """It reads what has come from the other rank."""
    x = ttnn.full([1, 1, 64, 256], 3.0, ttnn.bfloat16, ttnn.TILE_LAYOUT, mesh)
    y = ttnn.all_gather(x, dim=3, cluster_axis=1)
    for place, part in zip(y.device_coords(), ttnn.get_device_tensors(y), strict=True):
        if mesh.get_view().is_local(place):
            assert part.cpu().to_list() == [[[[3.0] * 512] * 64]]


def faulty(mesh):
    """Gives what launches a kernel of tests/faults/solo, on this rank's chips."""
    import run

    tensors = [run.upload(mesh, run.VALUES) for _ in range(2)]
    return lambda name: ttnn.generic_op(tensors, run.team(1, run.Job(mesh, FAULTS / "solo" / name, False, *tensors)))
