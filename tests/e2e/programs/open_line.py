"""open_line.py CHIPS: open so many chips as a line, with the fabric up."""

import sys

import ttnn

ttnn.set_fabric_config(ttnn.FabricConfig.FABRIC_1D)
ttnn.close_mesh_device(ttnn.open_mesh_device(ttnn.MeshShape(1, int(sys.argv[1]))))
