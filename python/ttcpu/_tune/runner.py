"""The process that has the card and runs candidates, so that a fault or a hang costs the search only this."""

import ctypes
import os
import pickle
import random
import signal
import sys
import traceback
from collections.abc import Callable
from multiprocessing.connection import Connection
from typing import Any

from ttcpu._base import variables
from ttcpu._base.errors import TtcpuError
from ttcpu._bridge.operations import tensors_in, values_of
from ttcpu._launch.use import use
from ttcpu._tune.messages import Card, Run, Setup
from ttcpu._tune.space import evaluated
from ttcpu._tune.stopwatch import estimate, measure

PR_SET_PDEATHSIG = 1
IDLE_SECONDS = 300  # a killed search cannot tell a cluster's runners to give up their cards
TRACE_BYTES = 32 << 20


def serve(connection: Connection) -> None:
    ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGKILL)
    setup: Setup = connection.recv()
    sys.path += [folder for folder in setup.path if folder not in sys.path]
    use()
    import ttnn

    is_real = not variables.CONFIG.text()
    function, open_device = pickle.loads(setup.functions)
    device = open_device() if open_device else ttnn.open_device(device_id=0, trace_region_size=TRACE_BYTES)
    grid = device.compute_with_storage_grid_size()
    connection.send(Card(is_real, device.arch().name.lower(), device.get_num_devices(), (grid.x, grid.y)))
    if setup.checks:  # the exit status gives the verdict
        connection.send(_attempt(function, device, connection.recv(), _untimed))
        ttnn.close_mesh_device(device)
        return
    while connection.poll(IDLE_SECONDS) and (arguments := connection.recv()):
        connection.send(_attempt(function, device, arguments, measure if is_real else estimate))


def _untimed(candidate: Callable[[], Any], device: Any) -> tuple[None, Any]:
    result = candidate()
    return None, result() if callable(result) else result


def _attempt(function: Callable[..., Any], device: Any, arguments: bytes, stopwatch: Callable[..., Any]) -> Run:
    try:
        values = evaluated(pickle.loads(arguments))
        _seed()
        nanoseconds, result = stopwatch(lambda: function(device, **values), device)
        return Run(nanoseconds, _take_outputs(result))
    except TtcpuError as error:
        return Run(dropped=str(error))
    except Exception as error:
        return Run(dropped=_reason(error))
    finally:
        device.clear_program_cache()  # some programs hold on to memory


def _seed() -> None:
    """So that every candidate gets the same random inputs."""
    import numpy as np

    random.seed(0)
    np.random.seed(0)
    if torch := sys.modules.get("torch"):
        torch.manual_seed(0)


def _take_outputs(result: Any) -> list[Any]:
    """Wipes them too: the next candidate gets the same memory, and would else pass without writing to it."""
    ttnn = sys.modules["ttnn"]
    tensors = list(tensors_in(result))
    if not tensors or not all(map(ttnn.is_tensor_storage_on_device, tensors)):
        raise TtcpuError(f"it must return its output tensors on the device, and returned a {type(result).__name__}")
    outputs = list(map(values_of, tensors))
    for tensor in tensors:
        ttnn.copy_host_to_device_tensor(ttnn.allocate_tensor_on_host(tensor.spec, tensor.device()), tensor)
    return outputs


def _reason(error: Exception) -> str:
    """TT-Metal's messages have the cause between a place in its source and a backtrace."""
    text = str(error).partition("backtrace:")[0]
    compilers = [line for line in text.splitlines() if ": error: " in line]
    text = " ".join((compilers[0] if compilers else text.rpartition("\ninfo:\n")[2]).split())
    frames = traceback.extract_tb(error.__traceback__)
    theirs = [frame for frame in frames if not {"ttnn", "ttcpu"} & set(frame.filename.split(os.sep)[-3:-1])]
    place = f" at {os.path.basename(theirs[-1].filename)}:{theirs[-1].lineno}" if theirs else ""
    return f"failed: {type(error).__name__}{place}: {text}"


if __name__ == "__main__":
    serve(Connection(int(sys.argv[1])))
