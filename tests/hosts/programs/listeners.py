"""Opens the mesh, and prints the addresses on which this rank listens, and each process up to `ttcpu run`."""

import psutil
import ttnn

mesh = ttnn.open_mesh_device(ttnn.MeshShape(2, 2))
rank = psutil.Process()
for name, process in zip(("rank", "keeper", "mpirun", "tt-run", "ttcpu"), [rank, *rank.parents()], strict=False):
    open_to_others = (each for each in process.net_connections() if each.status in ("LISTEN", "NONE"))
    print("listens", name, *sorted({each.laddr.ip for each in open_to_others}))
ttnn.close_mesh_device(mesh)
