"""`--record`: each operation's name, shapes and output digest, as the program runs."""

import hashlib
import importlib.metadata
import itertools
import os
import sys
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any, BinaryIO

from ttcpu._base.errors import TtcpuError, UsageError
from ttcpu._bridge.operations import UNINITIALISED, Call, Watcher, caller, is_readable, tensors_in, values_of
from ttcpu._record.file import Line, Writer, read_heading

RECORDING = "TTCPU_RECORDING"  # the file, once it has been started


def start_file(path: Path, card: str) -> None:
    """Make an empty record, once for a program and those that it starts."""
    if os.environ.get(RECORDING) == str(path):
        return
    try:
        if path.exists() and (not path.is_file() or (path.stat().st_size and not _is_record(path))):
            raise UsageError(f"--record will not overwrite {path}, which is not a record; give another file's name")
        with path.open("wb") as file:
            Writer(file, card, _ttnn_version())
    except OSError as error:
        raise UsageError(f"cannot record to {path}: {error.strerror}") from error
    os.environ.update({RECORDING: str(path), "TTCPU_RECORD": str(path)})


def watcher() -> Watcher:
    return _Recorder(Path(os.environ[RECORDING]))


class _Recorder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.writers: dict[int, Writer] = {}  # by process, as a forked child must not write in its parent's
        self.lock = threading.Lock()

    def __call__(self, call: Call, proceed: Callable[[], Any]) -> Any:
        inputs = list(tensors_in((call.args, call.kwargs)))
        line: Line = {"name": call.name, "where": caller(), "inputs": list(map(_kind, inputs)), "outputs": []}
        with self.lock:
            writer = self._writer()
            writer.begin(line["name"], line["where"])
        try:
            result = proceed()
        except Exception as error:
            with self.lock:
                writer.finish(line | {"raised": type(error).__name__})
            raise
        # An operation that returns nothing works in place.
        outputs = inputs if result is None else list(tensors_in(result))
        if call.name == "ttnn.to_torch":  # the only sight of what a trace computed
            outputs = inputs[:1]
        line["outputs"] = [_kind(x) | ({} if call.name in UNINITIALISED else _contents(x)) for x in outputs]
        with self.lock:
            writer.chip = writer.chip or _chip(outputs)
            writer.finish(line)
        return result

    def _writer(self) -> Writer:
        if os.getpid() not in self.writers:
            try:
                with self.path.open("rb") as started:
                    card = (read_heading(started) or {}).get("card", "")
                self.writers[os.getpid()] = Writer(_take_file(self.path), card, _ttnn_version())
            except OSError as error:
                raise TtcpuError(f"cannot record to {self.path}: {error.strerror}") from error
        return self.writers[os.getpid()]


def _take_file(path: Path) -> BinaryIO:
    """The first process to run an operation gets the file. Each later one gets a new file beside it."""
    import fcntl

    file = path.open("r+b")
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        file.readline()
        if file.readline().startswith(b'{"operations": 0, "chip": ""}'):
            return file
    except BlockingIOError:
        pass
    file.close()
    for number in itertools.count(2):
        other = path.with_name(f"{path.stem}.{number}{path.suffix}")
        try:
            file = other.open("x+b")
        except FileExistsError:
            continue
        print(f"ttcpu: {path.name} is another process's, so process {os.getpid()} records to {other}", file=sys.stderr)
        break
    return file


def _is_record(path: Path) -> bool:
    with path.open("rb") as file:
        return read_heading(file) is not None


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
    import numpy as np

    if not is_readable(tensor):
        return {}
    values = values_of(tensor)
    with np.errstate(all="ignore"):
        summary = (
            f"{values.min():.7g} to {values.max():.7g}, mean {values.mean(dtype=float):.7g}" if values.size else ""
        )
    return {"digest": hashlib.sha256(values.tobytes()).hexdigest(), "values": summary}
