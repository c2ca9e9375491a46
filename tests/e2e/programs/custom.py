"""Custom kernels, and tensors for them, without torch."""

from pathlib import Path

import ttnn

CONFIGS = {
    "BRISC": ttnn.WriterConfigDescriptor,
    "NCRISC": ttnn.ReaderConfigDescriptor,
    "TRISC": ttnn.ComputeConfigDescriptor,
}


def core_ranges(*rectangles):
    """Each rectangle is (left, top, right, bottom) in logical coordinates, inclusive."""
    return ttnn.CoreRangeSet([ttnn.CoreRange(ttnn.CoreCoord(*box[:2]), ttnn.CoreCoord(*box[2:])) for box in rectangles])


def kernel(name, processor, core=(0, 0), arguments=()):
    return ttnn.KernelDescriptor(
        # As text, because TT-Metal cannot compile a file whose path has a space.
        kernel_source=(Path(__file__).parent / "kernels" / f"{name}.cpp").read_text(),
        source_type=ttnn.KernelDescriptor.SourceType.SOURCE_CODE,
        core_ranges=core_ranges(core + core),
        common_runtime_args=list(arguments),
        config=CONFIGS[processor](),
    )


def tile_on(device, core=(0, 0), values=(0,) * 1024, dtype=ttnn.uint32):
    """One tile in the L1 of one core."""
    shard = ttnn.ShardSpec(core_ranges(core + core), (32, 32), ttnn.ShardOrientation.ROW_MAJOR)
    memory = ttnn.MemoryConfig(ttnn.TensorMemoryLayout.HEIGHT_SHARDED, ttnn.BufferType.L1, shard)
    return ttnn.from_buffer(list(values), [32, 32], dtype, device, ttnn.TILE_LAYOUT, memory)


def launch(tile, *kernels):
    """The tile is circular buffer 0 on its core."""
    buffer = ttnn.cb_descriptor_from_sharded_tensor(0, tile)
    ttnn.generic_op([tile, tile], ttnn.ProgramDescriptor(list(kernels), [], [buffer]))


def first_value(tile):
    return tile.cpu().to_list()[0][0]
