"""Ready-made spaces for `ttcpu.tune`. Each starts with TT-NN's own choice, and fits itself to the card's grid."""

from ttcpu._tune.core_space import CoreSpace
from ttcpu._tune.matmul_space import MatmulSpace
from ttcpu._tune.space import Space

__all__ = ["matmul", "sub_core_grids"]


def matmul(m: int, k: int, n: int, *, sharded: bool = True) -> Space:
    """For `ttnn.matmul` of [m, k] by [k, n]: the grid, block sizes, sharding and fidelity.

    The function gets `a_memory_config` for the first input, and `program_config`, `compute_kernel_config` and
    `memory_config` for `ttnn.matmul`. Without `sharded`, the first input and the output stay in DRAM.
    """
    return MatmulSpace(m, k, n, sharded)


def sub_core_grids() -> Space:
    """Rectangles of cores of every size, in each corner of the grid. The function gets `sub_core_grids`."""
    return CoreSpace()
