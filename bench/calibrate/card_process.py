"""What runs in the process that holds one machine's device. TT-NN is imported only once the card is chosen."""

import importlib
import os
from typing import Any

from timings import CannotRun, Machine, Prediction, Row

import ttcpu

PROGRAMS = {
    "matmul": "matmul_rows.traced",
    "noc_read": "noc_rows.one_to_one",
    "noc_write": "noc_rows.one_to_one",
    "noc_all_to_all": "noc_rows.all_to_all",
    "dram_bandwidth": "dram_rows.bandwidth",
    "conv2d": "window_rows.conv2d",
    "max_pool2d": "window_rows.pool2d",
    "avg_pool2d": "window_rows.pool2d",
    "upsample": "window_rows.upsample",
    "fabric_round_trip": "fabric_rows.round_trip",
    "fabric_bandwidth": "fabric_rows.bandwidth",
}
QUICK_PROGRAMS = PROGRAMS | {"matmul": "matmul_rows.one_launch"}
FABRICS = {
    "Linear": "FABRIC_1D",
    "Ring": "FABRIC_1D_RING",
    "Mesh": "FABRIC_2D",
    "NeighborExchange": "FABRIC_1D_NEIGHBOR_EXCHANGE",
}

_device: Any = None


def predict(machine: Machine, row: Row, quick: bool) -> Prediction:
    global _device
    if row.kind.startswith("eth_"):
        raise CannotRun("TT-NN cannot put a kernel of one's own on an Ethernet core")
    if row.kind not in PROGRAMS:
        raise CannotRun(f"no program is written for the kind {row.kind!r}")
    if machine.topology not in (None, *FABRICS):
        raise CannotRun(f"no program is written for the topology {machine.topology!r}")
    if _device is None:
        _device = _open(machine)
    module, function = (QUICK_PROGRAMS if quick else PROGRAMS)[row.kind].split(".")
    prediction: Prediction = getattr(importlib.import_module(module), function)(row, _device)
    return prediction


def close() -> None:
    if _device is not None:
        importlib.import_module("ttnn").close_mesh_device(_device)


def _open(machine: Machine) -> Any:
    os.environ["TTCPU_DEVICE"] = "virtual"
    os.environ.pop("TTCPU_HARVEST", None)
    ttcpu.use(card=machine.card, harvest=machine.harvest)
    import ttnn

    if machine.topology:
        ttnn.set_fabric_config(getattr(ttnn.FabricConfig, FABRICS[machine.topology]))
        return ttnn.open_mesh_device(ttnn.MeshShape(1, 2))
    return ttnn.open_device(device_id=0, l1_small_size=32 << 10, trace_region_size=4 << 20)
