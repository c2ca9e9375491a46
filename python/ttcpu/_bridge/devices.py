"""The devices that the program has opened."""

import gc
import sys
from typing import Any

from ttcpu._bridge import jax_calls, library
from ttcpu._bridge.operations import Call, is_capturing, tensors_in
from ttcpu._bridge.ranks import wait_for
from ttcpu._bridge.resident_chips import keeps_kernels


def all_devices() -> list[Any]:
    kind = getattr(sys.modules.get("ttnn"), "MeshDevice", None)
    return [each for each in gc.get_referrers(kind) if isinstance(each, kind)] if kind else []


def devices_of(call: Call) -> list[Any]:
    """Those that it is given, and those that its tensors are on."""
    ttnn = sys.modules["ttnn"]
    given = [each for each in (*call.args, *call.kwargs.values()) if isinstance(each, ttnn.MeshDevice)]
    tensors = [tensor for tensor in tensors_in((call.args, call.kwargs)) if tensor.is_allocated()]
    return given + [tensor.device() for tensor in tensors if ttnn.is_tensor_storage_on_device(tensor)]


def wait_for_devices() -> None:
    """For all that is queued, since the card runs only while the host waits."""
    if jax_calls.PLUGIN in sys.modules and "ttnn" not in sys.modules:  # it has no call that waits for everything
        library.run_until_quiet()
    devices = all_devices()
    # A mesh and its submesh may not both use a queue, and waiting is a use.
    used = [device for device in devices if device.num_program_cache_entries()]
    for device in used if any(device.get_submeshes() for device in devices) else devices:
        if not is_capturing(device) and not keeps_kernels(device):
            wait_for(device)
