"""Adds on each of two chips, with the fabric up, and prints a sum from each."""

import ttnn

ttnn.set_fabric_config(ttnn.FabricConfig.FABRIC_1D)
mesh = ttnn.open_mesh_device(ttnn.MeshShape(1, 2))
x = ttnn.from_buffer([1.0] * 352 * 352, [352, 352], ttnn.bfloat16, mesh, ttnn.TILE_LAYOUT)
sums = [part.cpu().to_list()[0][0] for part in ttnn.get_device_tensors(x + x)]
ttnn.close_mesh_device(mesh)
print(sums)
