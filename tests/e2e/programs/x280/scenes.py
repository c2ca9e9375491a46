"""Plays the scenes of scenes.c, and reports what it saw. With `hang`, it then waits for a hart that never returns.

With `readers`, three others read what a hart has not flushed.
"""

import json
import struct
import sys
from pathlib import Path

import numpy as np
import ttnn

from ttcpu.resident import Cluster, X280Error, cached, compile_image, dram_offset, uncached, usable_clusters

ARC, RESET = (8, 0), 0x8003_0014
LOCAL_BANK = 0x3000_0000
image = compile_image(Path(__file__).with_name("scenes.c"), flags=["-O3"])
device = ttnn.open_device(device_id=0)
seen = {"clusters": usable_clusters(0)}


def words_at(tile, address, count=1):
    return list(struct.unpack(f"<{count}I", bytes(ttnn.cluster.read_from_core(0, *tile, address, 4 * count))))


def put(tile, address, *words):
    ttnn.cluster.write_to_core_immediate(0, *tile, address, struct.pack(f"<{len(words)}I", *words))


def play(cluster, scene, data, *args, harts=(0,), timeout=None):
    cluster.start(cluster.symbol(scene), data, *args, harts=harts)
    try:
        return cluster.wait(timeout)
    except X280Error as error:
        return str(error)


def reach(cluster):
    data, scratch, values = cluster.allocate(4096), cluster.allocate(64), np.arange(1024, dtype=np.float32)
    core = device.worker_core_from_logical_core(ttnn.CoreCoord(1, 1))
    worker, l1 = (core.x, core.y), 0x10_0000
    bank = next((x["noc_x"], x["noc_y"]) for x in ttnn.cluster.get_dram_bank_table(0))
    cluster.write(uncached(data), values.tobytes())
    put(worker, l1, *range(8))
    results = play(cluster, "reach", data, *worker, l1, *bank, dram_offset(scratch), harts=range(4))
    doubled = np.array(words_at(cluster.dram_tile, dram_offset(data), 1024), np.uint32).view(np.float32)
    far = words_at(bank, dram_offset(scratch), 4)
    return [results, bool((doubled == 2 * values + 1).all()), words_at(worker, l1 + 16, 4), far]


def use_caches(cluster, is_careful):
    written, read, polled = (cluster.allocate(64) for _ in range(3))
    play(cluster, "write", written, 7, is_careful)
    in_dram = words_at(cluster.dram_tile, dram_offset(written))
    play(cluster, "read", read, is_careful)
    put(cluster.dram_tile, dram_offset(read), 8)
    loaded = play(cluster, "read", read, is_careful)
    if not is_careful:
        play(cluster, "share_line", polled)
        return in_dram + loaded + words_at(cluster.dram_tile, dram_offset(polled))
    cluster.start(cluster.symbol("poll"), polled, 1, harts=[0])
    assert cluster.running() == [0]
    put(cluster.dram_tile, dram_offset(polled), 9)
    return in_dram + loaded + cluster.wait()


for number in seen["clusters"]:
    with Cluster(device, number, memory=1 << 20) as cluster:
        cluster.load(image)
        seen[f"reach {number}"] = reach(cluster)

with Cluster(device, seen["clusters"][0], memory=1 << 20) as cluster:
    cluster.load(image)
    data = cluster.allocate(64)
    seen["tickets"] = play(cluster, "take_tickets", data, harts=range(4))
    seen["tickets taken"] = cluster.read32(data)
    seen["causes"] = play(cluster, "interrupt", data, harts=range(3))
    seen["microseconds"], *seen["message"] = struct.unpack("<3I", cluster.read(data, 12))
    seen["misaligned"] = play(cluster, "misalign", data, data + 1)
    seen["wild call"] = play(cluster, "call_nothing", data, 0x1000)
    seen["late"] = play(cluster, "count_for_ever", data, harts=[2], timeout=0.05)
    seen["careful"] = use_caches(cluster, True)
    if "hang" in sys.argv:
        seen["careless"] = use_caches(cluster, False)
        released = ttnn.cluster.read_reg(0, *ARC, RESET)
        put(ARC, RESET, released & ~(16 << cluster.number))
        put(ARC, RESET, released)
    print("observed", json.dumps(seen), flush=True)
    if "hang" in sys.argv:
        flag = cluster.allocate(64)
        cluster.start(cluster.symbol("poll"), flag, 0, harts=[3])
        assert cluster.running() == [3]
        put(cluster.dram_tile, dram_offset(flag), 1)
        cluster.wait()
if "readers" in sys.argv:
    tensor = ttnn.allocate_tensor_on_device(ttnn.Shape([8, 32, 32]), ttnn.bfloat16, ttnn.TILE_LAYOUT, device)
    with Cluster(device, 2) as writer, Cluster(device, 3) as neighbour:  # on one bank
        data = cached(LOCAL_BANK + tensor.buffer_address())
        neighbour.load(image)
        readers = tensor.cpu, lambda: ttnn.clone(tensor), lambda: play(neighbour, "read", data, 1)
        for value, read in enumerate(readers):
            writer.load(image)
            play(writer, "write", data, 7 + value, 0)
            read()
            ttnn.synchronize_device(device)
            play(writer, "write", data, 0, 1)
ttnn.close_device(device)
