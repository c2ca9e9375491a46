"""Collectives across ranks. With `planted`, then a mistake on both ranks, and another on rank 1 alone."""

import sys
import time

import ttnn
from two_ranks import RANK, faulty, gather, open_mesh

mesh = open_mesh()
for pause in (0, 0, 1):
    time.sleep(pause * RANK)
    gather(mesh)
if "planted" in sys.argv:
    launch = faulty(mesh)
    launch("load_too_early.cpp")
    if RANK == 1:
        launch("exit_in_flight.cpp")
ttnn.synchronize_device(mesh)
ttnn.close_mesh_device(mesh)
time.sleep(5 * (RANK == 0))  # a rank with findings must not cut it short
print("done")
