"""What the examples share. They use every chip of the machine, real or virtual, as one line."""

import contextlib
import sys
from collections.abc import Iterator

import torch
import ttnn


@contextlib.contextmanager
def line_of_chips() -> Iterator[ttnn.MeshDevice]:
    chips = ttnn.get_num_devices()
    if not 2 <= chips <= 8:  # a line through a Galaxy would turn where the 1D fabric cannot
        sys.exit("This example needs two to eight chips, as in `ttcpu run --card p300`.")
    ttnn.set_fabric_config(ttnn.FabricConfig.FABRIC_1D)  # the routers start when the mesh opens
    mesh = ttnn.open_mesh_device(ttnn.MeshShape(1, chips))
    try:
        yield mesh
    finally:
        ttnn.close_mesh_device(mesh)


def put(x: torch.Tensor, mesh: ttnn.MeshDevice, split: int | None = None) -> ttnn.Tensor:
    """Each chip gets a slice along the dimension `split`, or else a copy."""
    mapper = ttnn.ReplicateTensorToMesh(mesh) if split is None else ttnn.ShardTensorToMesh(mesh, split)
    return ttnn.to_device(ttnn.from_torch(x, ttnn.bfloat16, layout=ttnn.TILE_LAYOUT, mesh_mapper=mapper), mesh)


def each(x: ttnn.Tensor) -> list[torch.Tensor]:
    """What each chip holds."""
    return [ttnn.to_torch(part).float() for part in ttnn.get_device_tensors(x)]


def check(what: str, results: list[torch.Tensor], expected: torch.Tensor) -> None:
    error = max(float((result - expected).norm() / expected.norm()) for result in results)
    print(f"{what}: relative error {error:.4f}")
    assert error < 0.05, "more than bfloat16 explains"


@contextlib.contextmanager
def systems_mesh(fabric: ttnn.FabricConfig) -> Iterator[ttnn.MeshDevice]:
    """Under tt-run: the mesh that the mesh graph gives this rank."""
    ttnn.set_fabric_config(fabric)
    mesh = ttnn.open_mesh_device(ttnn._ttnn.multi_device.SystemMeshDescriptor().shape())
    yield mesh
    ttnn.close_mesh_device(mesh)  # not after an error, as closing waits for the other ranks


def own_parts(x: ttnn.Tensor, mesh: ttnn.MeshDevice) -> list[torch.Tensor]:
    """What each chip of this rank holds."""
    parts = zip(x.device_coords(), ttnn.get_device_tensors(x), strict=True)
    return [ttnn.to_torch(part).float() for place, part in parts if mesh.get_view().is_local(place)]
