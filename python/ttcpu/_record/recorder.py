"""`--record`: each operation's name, shapes and output digest, as the program runs.

Under JAX an operation is a whole compiled function.
"""

import hashlib
import importlib.metadata
import os
import sys
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ttcpu._base import ledger, post, variables
from ttcpu._base.errors import TtcpuError, UsageError
from ttcpu._base.processes import employer
from ttcpu._bridge import ending
from ttcpu._bridge.jax_calls import JaxCall, watch_jax
from ttcpu._bridge.operations import UNINITIALISED, Call, Watcher, is_readable, tensors_in, values_of
from ttcpu._record.file import Line, Writer
from ttcpu._record.of_ranks import FarWriter
from ttcpu._record.parts import start_parts, take_part


def start_file(path: Path, card: str) -> None:
    """Make an empty record, once for a program and those that it starts."""
    if (variables.RECORDING.text() or "").partition(" ")[2] == str(path):
        return
    try:
        if not post.send("start", "record", str(path), card):
            start_parts(path, {"card": card, "ttnn": _ttnn_version()})
    except OSError as error:
        raise UsageError(f"cannot record to {path}: {error.strerror}") from error
    variables.RECORDING.set(f"{employer() or os.getpid()} {path}")
    variables.RECORD.set(path)


def watcher() -> Watcher:
    program, _, path = (variables.RECORDING.text() or "").partition(" ")
    recorder = _Recorder(Path(path), int(program))
    watch_jax(recorder.around_jax_call)
    return recorder.around_operation


class _Recorder:
    def __init__(self, path: Path, program: int) -> None:
        self.path, self.program = path, program
        self._start_afresh()
        os.register_at_fork(after_in_child=self._start_afresh)  # a child must not write in its parent's part

    def _start_afresh(self) -> None:
        self.writer: Writer | FarWriter | None = None
        self.has_failed = False
        self.lock = threading.Lock()

    def around_operation(self, call: Call, proceed: Callable[[], Any]) -> Any:
        inputs = list(tensors_in((call.args, call.kwargs)))
        line: Line = {"name": call.name, "where": call.origin.place, "inputs": list(map(_kind, inputs)), "outputs": []}
        result = self._begin(line, proceed)
        # An operation that returns nothing works in place.
        outputs = inputs if result is None else list(tensors_in(result))
        if call.name == "ttnn.to_torch":  # the only sight of what a trace computed
            outputs = inputs[:1]
        line["outputs"] = [_kind(x) | ({} if call.name in UNINITIALISED else _contents(x)) for x in outputs]
        if self.writer:
            self.writer.chip = self.writer.chip or _chip(outputs)
        self._write(lambda writer: writer.finish(line))
        return result

    def around_jax_call(self, call: JaxCall, proceed: Callable[[], Any]) -> Any:
        inputs = list(map(_kind_of_array, call.arguments))
        line: Line = {"name": call.origin.name, "where": call.origin.place, "inputs": inputs, "outputs": []}
        result = self._begin(line, proceed)
        line["outputs"] = [_kind_of_array(array) | _contents_of_array(array) for array in result]
        if self.writer:
            self.writer.chip = self.writer.chip or f"{len(call.devices)} {call.devices[0].device_kind.lower()}"
        self._write(lambda writer: writer.finish(line))
        return result

    def _begin(self, line: Line, proceed: Callable[[], Any]) -> Any:
        """The line is finished only if the call fails."""
        self._write(lambda writer: writer.begin(line["name"], line["where"]))
        try:
            return proceed()
        except Exception as error:
            line["raised"] = type(error).__name__
            self._write(lambda writer: writer.finish(line))
            raise

    def _write(self, action: Callable[[Writer | FarWriter], None]) -> None:
        """After a failure nothing more is written, since a record with a gap would mislead."""
        with self.lock:
            try:
                if not self.has_failed:
                    action(self.writer or self._take_part())
            except OSError as error:
                self.has_failed = True
                ending.fail(ledger.UNWRITTEN)  # even if the program catches this
                message = f"cannot record to {error.filename or self.path}: {error.strerror}"
                print(f"ttcpu: error: {message}", file=sys.stderr)
                raise TtcpuError(message) from error

    def _take_part(self) -> Writer | FarWriter:
        is_worker = os.getpid() != self.program
        self.writer = take_part(self.path, is_worker) if post.rank() is None else FarWriter(self.path)
        if self.writer.path != self.path:
            note = f"{self.path.name} is another process's, so process {os.getpid()} records to {self.writer.path}"
            print(f"ttcpu: {note}", file=sys.stderr)
        return self.writer


def _ttnn_version() -> str:
    return next((found.version for found in importlib.metadata.distributions(name="ttnn")), "of unknown version")


def _kind(tensor: Any) -> Line:
    return {"shape": list(tensor.shape), "dtype": tensor.dtype.name.lower()}


def _chip(tensors: list[Any]) -> str:
    ttnn = sys.modules["ttnn"]
    for tensor in tensors:
        if tensor.is_allocated() and ttnn.is_tensor_storage_on_device(tensor):
            device = tensor.device()
            grid = device.compute_with_storage_grid_size()
            return f"{device.get_num_devices()} {device.arch().name.lower()} with {grid.x}x{grid.y} cores"
    return ""


def _contents(tensor: Any) -> Line:
    return _digest(values_of(tensor)) if is_readable(tensor) else {}


def _kind_of_array(array: Any) -> Line:
    """An argument may also be a number of Python's."""
    kind = sys.modules["jax"].typeof(array)
    return {"shape": list(getattr(kind, "shape", ())), "dtype": str(getattr(kind, "dtype", kind))}


def _contents_of_array(array: Any) -> Line:
    """Chip after chip, so that a copy which differs from the others shows too."""
    import numpy as np

    jax = sys.modules["jax"]
    if not isinstance(array, jax.Array):  # a token
        return {}
    if jax.dtypes.issubdtype(array.dtype, jax.dtypes.prng_key):
        array = jax.random.key_data(array)
    values = np.concatenate([np.asarray(shard.data).ravel() for shard in array.addressable_shards])
    return _digest(values if values.dtype.kind in "biufc" else values.astype(np.float32))  # such as bfloat16


def _digest(values: Any) -> Line:
    import numpy as np

    with np.errstate(all="ignore"):
        summary = (
            f"{values.min():.7g} to {values.max():.7g}, mean {values.mean(dtype=float):.7g}" if values.size else ""
        )
    return {"digest": hashlib.sha256(values.tobytes()).hexdigest(), "values": summary}
