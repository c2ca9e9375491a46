"""Sums on each kind of fabric, for systems of four or more chips. mesh.py has the collectives along a line."""

import ttnn
from mesh import CHIPS, addends, all_chips, each, put
from numpy.random import Generator
from run import Case, Trial, registrar
from ttnn import FabricConfig, MeshDevice, Topology

CASES: dict[str, Case] = {}
case = registrar(CASES)

IS_GALAXY = CHIPS == 32
ROWS = 8 if IS_GALAXY else 1  # each row of a Galaxy is a ring; a smaller system is one


def round_each_row(mesh: MeshDevice, rng: Generator) -> Trial:
    columns = CHIPS // ROWS
    x = addends(rng, CHIPS, 1, 64, 64 * columns)
    sums = [row.sum(0, keepdim=True) for row in x.split(columns) for _ in row]
    return lambda: each(ttnn.all_reduce(put(x, mesh, 0), cluster_axis=1, topology=Topology.Ring)), sums


case(open_device=all_chips(FabricConfig.FABRIC_1D_RING, ROWS), name="ring")(round_each_row)

if IS_GALAXY:
    case(open_device=all_chips(FabricConfig.FABRIC_2D_TORUS_XY, ROWS), name="torus")(round_each_row)

    @case(open_device=all_chips(FabricConfig.FABRIC_1D, ROWS))
    def whole_mesh(mesh: MeshDevice, rng: Generator) -> Trial:
        x = addends(rng, CHIPS, 1, 64, 2048)
        return lambda: each(ttnn.all_reduce(put(x, mesh, 0))), [x.sum(0, keepdim=True)] * CHIPS
