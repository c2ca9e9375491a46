"""endings.py HOW MEANWHILE: rank 1 ends in that way, while rank 0 is in a collective, a barrier or Python."""

import os
import signal
import sys
import time

import psutil
import ttnn
from two_ranks import RANK, faulty, gather, open_mesh

how, meanwhile = sys.argv[1:]
if how == "raise_before_opening":
    ttnn.init_distributed_context()
    if RANK == 1:
        raise ValueError("planted")

mesh = open_mesh()
gather(mesh)
launch = faulty(mesh)
if RANK == 0:
    launch("exit_in_flight.cpp")
ttnn.synchronize_device(mesh)
segments = {each.path for each in psutil.Process().memory_maps() if "sm_segment" in each.path}
print(*segments, "ready", flush=True)

if RANK == 0:
    {"collective": lambda: gather(mesh), "barrier": ttnn.distributed_context_barrier, "python": signal.pause}[
        meanwhile
    ]()
elif how == "raise":
    raise ValueError("planted")
elif how == "exit":
    raise SystemExit(3)
elif how == "leave":
    sys.exit(0)
elif how == "vanish":
    os._exit(0)
elif how == "kill":
    os.kill(os.getpid(), signal.SIGKILL)
elif how == "fault":
    launch("wild_pointer.cpp")
elif how == "raise_and_close":
    try:
        raise ValueError("planted")
    finally:
        ttnn.close_mesh_device(mesh)
time.sleep(7200)
