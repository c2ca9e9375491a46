"""Has TT-Metal find the hosts' chips and fit the mesh graph to them, and prints the mesh that this rank is in."""

import ttnn

system = ttnn._ttnn.multi_device.SystemMeshDescriptor()
print("mesh", *system.shape(), "own", system.local_shape().mesh_size())
