"""Where `ttcpu.resident` keeps kernels running: waiting for such a device would never end."""

from typing import Any

chips: set[int] = set()


def keeps_kernels(device: Any) -> bool:
    return bool(chips) and not chips.isdisjoint(device.get_device_ids())
