"""Two sub-devices, a row of cores each. One multiplies matrices and the other scales, each with weights in its L1."""

import torch
import ttnn
from custom import core_ranges, first_value, kernel, launch, tile_on
from observe import report, with_cores

ROWS = {"matmul": 0, "multiply": 2}
CORES = 4
WIDTH = 32 * CORES

device = ttnn.open_device(device_id=0)
cores = {name: core_ranges((0, row, CORES - 1, row)) for name, row in ROWS.items()}
generator = torch.Generator().manual_seed(0)
values, matrix, scales = (
    torch.randint(-1, 2, (rows, WIDTH), generator=generator).float()  # small, so that every sum is exact
    for rows in (32, WIDTH, 32)
)


def in_l1(tensor, name):
    shard = ttnn.ShardSpec(cores[name], (tensor.shape[0], 32), ttnn.ShardOrientation.ROW_MAJOR)
    memory = ttnn.MemoryConfig(ttnn.TensorMemoryLayout.WIDTH_SHARDED, ttnn.BufferType.L1, shard)
    return ttnn.to_device(ttnn.from_torch(tensor, ttnn.bfloat16, layout=ttnn.TILE_LAYOUT), device, memory)


x = ttnn.to_device(ttnn.from_torch(values, ttnn.bfloat16, layout=ttnn.TILE_LAYOUT), device)
x_sharded, weights = (
    in_l1(values, "multiply"),
    {"matmul": in_l1(matrix, "matmul"), "multiply": in_l1(scales, "multiply")},
)
flags = {name: tile_on(device, (0, row)) for name, row in ROWS.items()}
manager = device.create_sub_device_manager([ttnn.SubDevice([ranges]) for ranges in cores.values()], 0)
device.load_sub_device_manager(manager)

config = ttnn.MatmulMultiCoreReuseMultiCast1DProgramConfig(
    compute_with_storage_grid_size=(CORES, 1),
    in0_block_w=2,
    out_subblock_h=1,
    out_subblock_w=1,
    per_core_M=1,
    per_core_N=1,
    fuse_batch=True,
    fused_activation=None,
    mcast_in0=True,
)
operations = {
    "matmul": lambda: ttnn.matmul(x, weights["matmul"], program_config=config, sub_device_id=ttnn.SubDeviceId(0)),
    "multiply": lambda: ttnn.multiply(x_sharded, weights["multiply"], sub_device_id=ttnn.SubDeviceId(1)),
}
expected = {"matmul": values @ matrix, "multiply": values * scales}


def is_right(name, output):
    return torch.equal(ttnn.to_torch(output).float(), expected[name])


def alone(name):
    output, ran_on = with_cores(device, operations[name])
    return {"right": is_right(name, output), "ran on": ran_on}


def while_the_other_is_busy(name, other):
    """The other's kernel ends only after this operation, so it hangs unless the two sub-devices run at once."""
    flag, busy_core, own_core = flags[other], (0, ROWS[other]), (0, ROWS[name])
    busy_tile = device.worker_core_from_logical_core(ttnn.CoreCoord(*busy_core))
    launch(flag, kernel("wait_for_flag", "BRISC", busy_core, [flag.buffer_address()]))
    # Loading a new program waits for the whole stall group, so the busy sub-device must be out of it.
    device.set_sub_device_stall_group([ttnn.SubDeviceId(list(ROWS).index(name))])
    output = operations[name]()
    launch(flags[name], kernel("raise_flag", "BRISC", own_core, [busy_tile.x, busy_tile.y, flag.buffer_address()]))
    device.reset_sub_device_stall_group()
    return {"right": is_right(name, output), "flag": first_value(flag)}


def back_to_back():
    outputs, ran_on = with_cores(device, lambda: [(name, run()) for _ in range(3) for name, run in operations.items()])
    return {"right": all(is_right(*output) for output in outputs), "ran on": ran_on}


report(
    alone={name: alone(name) for name in ROWS},
    together=back_to_back(),
    overlapped=[while_the_other_is_busy("matmul", "multiply"), while_the_other_is_busy("multiply", "matmul")],
)
device.clear_loaded_sub_device_manager()
device.remove_sub_device_manager(manager)
ttnn.close_device(device)
