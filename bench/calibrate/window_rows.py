"""TT-Metal's performance tests of convolution, pooling and upsampling. Shapes are NHWC."""

from collections.abc import Callable
from typing import Any

import torch
import ttnn
from timings import Prediction, Row

from ttcpu._profile.card import records_of
from ttcpu._profile.tables import tables_of

SHARDINGS = {
    "l1_height": ttnn.TensorMemoryLayout.HEIGHT_SHARDED,
    "l1_width": ttnn.TensorMemoryLayout.WIDTH_SHARDED,
    "l1_block": ttnn.TensorMemoryLayout.BLOCK_SHARDED,
}


def conv2d(row: Row, device: Any) -> Prediction:
    batch, height, width, channels = row.shape
    options = {name: int(value) for name, value in row.options.items()}
    outputs, groups = options.pop("out_channels"), options.pop("groups", 1)
    size, stride, padding = (options.pop(name) for name in ("kernel", "stride", "padding"))
    weights_dtype, output_dtype = (getattr(ttnn, name) for name in row.dtypes[1:])
    on_host = ttnn.bfloat16 if weights_dtype == ttnn.bfloat16 else ttnn.float32
    torch.manual_seed(0)
    arguments = {
        "input_tensor": _image(row, device),
        "weight_tensor": ttnn.from_torch(torch.randn(outputs, channels // groups, size, size), on_host),
        "bias_tensor": ttnn.from_torch(torch.randn(1, 1, 1, outputs), on_host),
        "compute_config": ttnn.init_device_compute_kernel_config(
            device.arch(),
            math_fidelity=getattr(ttnn.MathFidelity, row.fidelity),
            math_approx_mode=True,
            fp32_dest_acc_en=bool(options.pop("fp32_dest_acc_en", 0)),
            packer_l1_acc=False,
        ),
        "conv_config": ttnn.Conv2dConfig(
            weights_dtype=weights_dtype,
            shard_layout=SHARDINGS[row.memory],
            config_tensors_in_dram=True,
            **{name: bool(value) if name.startswith("enable_") else value for name, value in options.items()},
        ),
    }
    return _last_program(
        row,
        device,
        lambda: ttnn.conv2d(
            device=device,
            batch_size=batch,
            input_height=height,
            input_width=width,
            in_channels=channels,
            out_channels=outputs,
            kernel_size=(size, size),
            stride=(stride, stride),
            padding=(padding, padding),
            groups=groups,
            dtype=output_dtype,
            slice_config=ttnn.Conv2dL1FullSliceConfig,
            **arguments,
        ),
    )


def pool2d(row: Row, device: Any) -> Prediction:
    arguments: dict[str, Any] = dict(zip(("batch_size", "input_h", "input_w", "channels"), row.shape, strict=True))
    size, stride, padding = (int(row.options[name]) for name in ("kernel", "stride", "padding"))
    arguments |= {"kernel_size": [size] * 2, "stride": [stride] * 2, "padding": [padding] * 4}
    arguments |= {"applied_shard_scheme": SHARDINGS[row.memory], "config_tensor_in_dram": True}
    if row.kind == "max_pool2d":
        arguments["dilation"] = [1, 1]
    image = _image(row, device)
    return _last_program(row, device, lambda: getattr(ttnn, row.kind)(input_tensor=image, **arguments))


def upsample(row: Row, device: Any) -> Prediction:
    cores = ttnn.CoreRange(ttnn.CoreCoord(0, 0), ttnn.CoreCoord(row.grid[0] - 1, row.grid[1] - 1))
    shard = tuple(map(int, row.options["shard"].split("x")))
    shards = ttnn.ShardSpec(ttnn.CoreRangeSet([cores]), shard, ttnn.ShardOrientation.ROW_MAJOR)
    memory = ttnn.MemoryConfig(SHARDINGS[row.memory], ttnn.BufferType.L1, shards)
    torch.manual_seed(0)
    image = ttnn.from_torch(torch.randn(row.shape), getattr(ttnn, row.dtypes[0])).to(device, memory)
    arguments = {"mode": row.options["mode"]}
    if row.fidelity:
        arguments["compute_kernel_config"] = ttnn.WormholeComputeKernelConfig(
            math_fidelity=getattr(ttnn.MathFidelity, row.fidelity), math_approx_mode=False, fp32_dest_acc_en=False
        )
    return _last_program(row, device, lambda: ttnn.upsample(image, (int(row.options["scale"]),) * 2, **arguments))


def _image(row: Row, device: Any) -> Any:
    batch, height, width, channels = row.shape
    values = torch.randn(1, 1, batch * height * width, channels, generator=torch.Generator().manual_seed(0))
    return ttnn.from_torch(values, getattr(ttnn, row.dtypes[0]), layout=ttnn.TILE_LAYOUT).to(device)


def _last_program(row: Row, device: Any, operation: Callable[[], Any]) -> Prediction:
    """Those before it shard the input and gather its halo."""
    records, _ = records_of(operation, device)
    return Prediction(row.in_unit(tables_of(records["launches"][-1]).kernel_cycles()))
