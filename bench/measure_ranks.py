"""One process's part of hosts.py's measurements, over the system's whole mesh. It writes FOLDER/RANK.json."""

import argparse
import hashlib
import json
import resource
import statistics
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import psutil
import torch
import ttnn
from measure import Card, Record


class LinkedCard(Card):
    names = ("far_link_bytes",)


def timed(mesh: ttnn.MeshDevice, operate: Callable[[], ttnn.Tensor], expected: torch.Tensor, repeat: int) -> Record:
    """The median of runs that follow a warm-up, each from one barrier to the next. Every run is judged."""
    card, view, walls, digests, is_right = LinkedCard(), mesh.get_view(), [], set(), True
    for _ in range(1 + repeat):
        ttnn.distributed_context_barrier()
        start, sent = time.perf_counter(), card.counters()["far_link_bytes"]
        result = operate()
        parts = zip(result.device_coords(), ttnn.get_device_tensors(result), strict=True)
        outputs = [ttnn.to_torch(part).float() for place, part in parts if view.is_local(place)]
        ttnn.distributed_context_barrier()
        walls.append(time.perf_counter() - start)
        is_right &= all(torch.equal(output, expected) for output in outputs)
        digests |= {hashlib.sha256(output.numpy().tobytes()).hexdigest() for output in outputs}
    return {
        "wall": statistics.median(walls[1:]),
        "sent": card.counters()["far_link_bytes"] - sent,
        "chips": len(outputs),
        "digest": min(digests),
        "fault": None if is_right else "a chip's sum is wrong",
    }


def measure(names: list[str], repeat: int) -> Record:
    """The numbers are so small that all sums are exact."""
    rng = np.random.default_rng(0)
    ttnn.set_fabric_config(ttnn.FabricConfig.FABRIC_1D)
    mesh = ttnn.open_mesh_device(ttnn._ttnn.multi_device.SystemMeshDescriptor().shape())
    chips = mesh.get_num_devices()

    def spread(rows: int, columns: int) -> tuple[torch.Tensor, ttnn.Tensor]:
        x = torch.from_numpy(rng.integers(-1, 2, (chips, 1, rows, columns), np.int8)).float()
        mapper = ttnn.ShardTensorToMesh(mesh, 0)
        return x, ttnn.from_torch(x, ttnn.bfloat16, layout=ttnn.TILE_LAYOUT, mesh_mapper=mapper, device=mesh)

    def all_reduce(rows: int) -> Record:
        x, parts = spread(rows, 2048)
        return timed(mesh, lambda: ttnn.all_reduce(parts), x.sum(0, keepdim=True), repeat)

    def matmul() -> Record:
        (x, left), (y, right) = spread(512, 512), spread(512, 1024)
        return timed(mesh, lambda: ttnn.all_reduce(left @ right), (x @ y).sum(0, keepdim=True), repeat)

    cases = {"256 KiB": lambda: all_reduce(64), "4 MiB": lambda: all_reduce(1024), "matmul": matmul}
    records = {name: cases[name]() for name in names}
    ttnn.close_mesh_device(mesh)
    launchers = psutil.Process().parents()[:4] if int(ttnn.distributed_context_get_size()) > 1 else []
    return {
        "cases": records,
        "peak": 1024 * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss,
        "launchers": sum(process.memory_info().rss for process in launchers),  # its keeper, mpirun, tt-run and ttcpu
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("repeat", type=int)
    parser.add_argument("names", nargs="+")
    options = parser.parse_args()
    record = measure(options.names, options.repeat)
    (options.folder / f"{int(ttnn.distributed_context_get_rank())}.json").write_text(json.dumps(record))


if __name__ == "__main__":
    main()
