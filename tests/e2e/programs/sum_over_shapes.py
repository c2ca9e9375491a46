"""sum_over_shapes.py ROWSxCOLUMNS...: opens each mesh in turn, and prints what `all_reduce` makes of ones."""

import sys

import ttnn

ROWS, COLUMNS = 64, 2048

for shape in sys.argv[1:]:
    ttnn.set_fabric_config(ttnn.FabricConfig.FABRIC_1D)
    mesh = ttnn.open_mesh_device(ttnn.MeshShape(*map(int, shape.split("x"))))
    ones = ttnn.from_buffer([1.0] * ROWS * COLUMNS, [1, 1, ROWS, COLUMNS], ttnn.bfloat16, mesh, ttnn.TILE_LAYOUT)
    parts = ttnn.get_device_tensors(ttnn.all_reduce(ones))
    sums = {value for part in parts for row in part.cpu().to_list()[0][0] for value in row}
    print(f"sum over {shape}: {sums}", flush=True)
    ttnn.close_mesh_device(mesh)
    ttnn.set_fabric_config(ttnn.FabricConfig.DISABLED)
