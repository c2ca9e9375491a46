"""A kernel of our own, kernels/pass_right.cpp, sends each chip's tile over the fabric to the next chip."""

from pathlib import Path

import torch
import ttnn
from meshes import each, line_of_chips, put

SOURCE = (Path(__file__).parent / "kernels" / "pass_right.cpp").read_text()
CORE = ttnn.CoreCoord(0, 0)
CORES = ttnn.CoreRangeSet([ttnn.CoreRange(CORE, CORE)])
SHARD = ttnn.ShardSpec(CORES, (32, 32), ttnn.ShardOrientation.ROW_MAJOR)
IN_L1 = ttnn.MemoryConfig(ttnn.TensorMemoryLayout.HEIGHT_SHARDED, ttnn.BufferType.L1, SHARD)
TILE_BYTES = 32 * 32 * 2

torch.manual_seed(0)
with line_of_chips() as mesh:
    chips = mesh.get_num_devices()
    tiles = torch.randn(chips, 1, 32, 32).bfloat16().float()
    source, target = (ttnn.to_memory_config(put(x, mesh, split=0), IN_L1) for x in (tiles, 0 * tiles))
    arrived = ttnn.create_global_semaphore(mesh, CORES, 0)
    ttnn.synchronize_device(mesh)  # no chip may send until its neighbour's target and semaphore are ready

    # A mesh's buffers have the same address on every chip, and its cores the same coordinates.
    place = mesh.worker_core_from_logical_core(CORE)
    addresses = [source.buffer_address(), target.buffer_address(), ttnn.get_global_semaphore_address(arrived)]
    programs = ttnn.MeshProgramDescriptor()
    for chip in range(chips):
        here, sends, receives = ttnn.MeshCoordinate(0, chip), chip < chips - 1, chip > 0
        program, arguments = ttnn.ProgramDescriptor(), [sends, receives, *addresses, TILE_BYTES, place.x, place.y]
        if sends:
            ends = (mesh.get_fabric_node_id(end) for end in (here, ttnn.MeshCoordinate(0, chip + 1)))
            arguments += ttnn.setup_fabric_connection(*ends, 0, program, CORE)
        by_core = ttnn.RuntimeArgs()
        by_core[CORE.x][CORE.y] = list(map(int, arguments))
        program.kernels = [
            ttnn.KernelDescriptor(
                kernel_source=SOURCE,
                source_type=ttnn.KernelDescriptor.SourceType.SOURCE_CODE,
                core_ranges=CORES,
                runtime_args=by_core,
                config=ttnn.WriterConfigDescriptor(),
            )
        ]
        programs[ttnn.MeshCoordinateRange(here, here)] = program
    ttnn.generic_op([source, target], programs)

    assert torch.equal(torch.cat(each(target)), torch.cat([0 * tiles[:1], tiles[:-1]]))
    print(f"each of {chips - 1} tiles moved one chip to the right")
