"""Small made-up records of the timing model, at 1000 MHz so that a cycle is a nanosecond."""

from ttcpu._profile.collection import Collection
from ttcpu._profile.describe import Description, Tensor

CHIP = {
    "name": "Wormhole",
    "mhz": 1000,
    "size": (10, 12),
    "workers": 64,
    "flops_per_core_cycle": 4096,
    "link_bytes_per_cycle": 32,
    "dram_gigabytes_per_second": 288.0,
    "ethernet_gigabytes_per_second": 12.5,
}
HOSTILE = "</script><img src=x onerror='window.ran=1'><!-- $script &amp;"


def processor(name="BRISC", start=0, end=1000, waits=None, spans=(), zones=()):
    waits = {"input": end - start} if waits is None else waits
    return {"name": name, "kernel": 0, "start": start, "end": end, "waits": waits, "spans": spans, "zones": zones}


def core(*processors, x=0, y=0, **busy):
    return {"logical": (x, y), "place": (x + 1, y + 1), "is_ethernet": False, "busy": busy, "processors": processors}


def launch(start=0, cycles=1000, *, cores=None, source="reader.cpp", **fields):
    """Its firmware takes 100 cycles on each side of the kernels."""
    return {
        "chip": 0,
        "operation": 1,
        "name": "ttnn.add at model.py:3",
        "start": max(start - 100, 0),
        "end": start + cycles + 100,
        "flops": 0,
        "cores": cores or [core(processor(start=start, end=start + cycles))],
        "kernels": [{"source": source, "elf": "/no/such/build/brisc.elf", "processor": "BRISC", "cycles": [(4, 1, 2)]}],
        "buffers": [],
        "links": [],
        "dram": [],
        "ethernet": [],
    } | fields


def tensor(*shape):
    return Tensor(shape, "TILE", "BFLOAT16", "DRAM_INTERLEAVED")


def matmul(m, k, n, attributes=""):
    return Description("MatmulDeviceOperation", attributes, (tensor(m, k), tensor(k, n)), (tensor(m, n),))


def collection_of(*launches, described=None):
    collection = Collection()
    collection.add({"chip": CHIP, "launches": launches}, described or {})
    return collection
