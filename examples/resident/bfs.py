"""A breadth-first search that runs without the host: X280 threads build the graph and submit each level's command."""

import argparse

import numpy as np
from common import HERE, check, open_device, rows

from ttcpu import resident

CORES, VERTICES_OF_CORE, MOST_NEIGHBOURS = 48, 32, 15  # the last two as in bfs.h
VERTICES, EDGES, SOURCE, UNREACHED = CORES * VERTICES_OF_CORE, 4096, 0, -1


def reference(edges: np.ndarray) -> np.ndarray:
    levels = np.full(VERTICES, UNREACHED)
    frontier, level = np.array([SOURCE]), 0
    while frontier.size:
        levels[frontier] = level
        reached = edges[np.isin(edges[:, 0], frontier), 1]
        frontier, level = reached[levels[reached] == UNREACHED], level + 1
    return levels


argparse.ArgumentParser(description=__doc__).parse_args()
edges = np.random.default_rng(0).integers(0, VERTICES, (EDGES, 2), np.uint16)
with open_device() as device:
    edge_list = rows(device, edges.view(np.uint32).reshape(1, EDGES))
    levels = rows(device, np.full((CORES, VERTICES_OF_CORE), UNREACHED, np.int32))
    buffers = {0: (4 * VERTICES_OF_CORE, 1), 1: (4 * (1 + MOST_NEIGHBOURS), 1)}

    with resident.Runtime(device, HERE / "bfs.cpp", buffers, dispatcher="x280", max_live=2 * EDGES) as runtime:
        shape = (VERTICES // len(runtime.clusters), 1 + MOST_NEIGHBOURS)
        regions = [runtime.region(cluster, shape) for cluster in runtime.clusters]
        job = runtime.spawn(HERE / "bfs.c", edge_list, EDGES, VERTICES, SOURCE, levels, len(regions), *regions)
        print(f"{job.wait()} levels, of {job.posts} vertices")
        got = runtime.read(levels).view(np.int32).ravel()

wanted = reference(edges)
check(f"the levels of {VERTICES} vertices", got, wanted)
check("the levels' sizes", np.array(job.posts), np.bincount(wanted[wanted != UNREACHED]))
