"""Runs paged.c, which ends in a trap. With `hang` it polls for ever instead."""

import sys
from pathlib import Path

import ttnn

from ttcpu.resident import Cluster, X280Error, compile_image

image = compile_image(Path(__file__).with_name("paged.c"))
device = ttnn.open_device(device_id=0)
with Cluster(device) as cluster:
    try:
        cluster.run(image, "hang" in sys.argv, harts=[0])
    except X280Error as error:
        print(error)
ttnn.close_device(device)
