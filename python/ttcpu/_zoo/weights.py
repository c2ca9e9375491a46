"""A checkpoint's safetensors, held against the weights that its program takes."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from typing import Any

import ml_dtypes  # noqa: F401  # gives numpy, and so safetensors, bfloat16
import numpy as np
from numpy.typing import NDArray
from safetensors import safe_open

from ttcpu._base.errors import TtcpuError
from ttcpu._zoo.hub import Checkpoint

FLOATS = ("F64", "F32", "F16", "BF16")
TYPE_NAMES = {"F": "float", "I": "int", "U": "uint"}  # by the first letter of safetensors' code
OLD_ENDINGS = {"LayerNorm.gamma": "LayerNorm.weight", "LayerNorm.beta": "LayerNorm.bias"}

Floats = NDArray[np.float32]
Shapes = dict[str, tuple[int, ...]]


@dataclass
class Layout:
    """What a program takes, by the names within the backbone."""

    shapes: Shapes = field(default_factory=dict)
    backbone: str = ""  # a checkpoint with a head puts this before the other names
    tied: tuple[str, ...] = ()  # where one of these is not stored, the other stands for it
    leftovers: list[str] = field(default_factory=list)  # patterns of what is stored, and has no part in the answer

    def add(self, name: str, *shape: int, bias: bool = True) -> None:
        """A layer whose outputs are its weight's first dimension."""
        self.shapes[f"{name}.weight"] = shape
        if bias:
            self.shapes[f"{name}.bias"] = shape[:1]

    def plain_name(self, stored: str) -> str:
        name = stored.removeprefix(f"{self.backbone}.")
        return next((name.removesuffix(old) + new for old, new in OLD_ENDINGS.items() if name.endswith(old)), name)


class Weights(dict[str, NDArray[Any]]):
    """Kept as they were stored, and widened one at a time."""

    def __getitem__(self, name: str) -> Floats:
        return np.asarray(super().__getitem__(name), dtype=np.float32)


def read_weights(checkpoint: Checkpoint, layout: Layout, folder: str = "") -> Weights:
    """All that the layout names, and an error if the files hold more, less or anything else."""
    found: dict[str, NDArray[Any]] = {}
    unused = []
    for file in _files(checkpoint, PurePosixPath(folder)):
        source = f"{file} of {checkpoint.name}"
        with checkpoint.reading(file), safe_open(checkpoint.path(file), "numpy") as tensors:
            for stored in tensors.keys():  # noqa: SIM118  # it is no dictionary
                name = layout.plain_name(stored)
                if name in found:
                    raise TtcpuError(f"{source} holds {name} a second time, as {stored}")
                if name in layout.shapes:
                    _check(f"{source} holds {stored}", tensors.get_slice(stored), layout.shapes[name])
                    found[name] = tensors.get_tensor(stored)
                elif not any(re.fullmatch(pattern, name) for pattern in layout.leftovers):
                    unused.append(stored)
    if shared := [found[name] for name in layout.tied if name in found]:
        found = dict.fromkeys(layout.tied, shared[0]) | found
    faults = [f"hold {_some(unused)}, which the demo would not use"] if unused else []
    if missing := layout.shapes.keys() - found.keys():
        faults.append(f"lack {_some(missing)}")
    if faults:
        raise TtcpuError(f"the weights of {PurePosixPath(checkpoint.name, folder)} {', and '.join(faults)}")
    return Weights(found)


def _files(checkpoint: Checkpoint, folder: PurePosixPath) -> list[str]:
    whole, index = str(folder / "model.safetensors"), str(folder / "model.safetensors.index.json")
    if checkpoint.find(whole) or not checkpoint.find(index):
        return [whole]
    with checkpoint.reading(index):
        return sorted({str(folder / file) for file in checkpoint.settings(index)["weight_map"].values()})


def _check(subject: str, header: Any, shape: tuple[int, ...]) -> None:
    if (code := header.get_dtype()) not in FLOATS:
        kind = TYPE_NAMES.get(code[0], code[0]) + code[1:]
        raise TtcpuError(
            f"{subject} as {kind.lower()} ({code}), and the demo runs no quantized weights: "
            "only the dtypes float64, float32, float16 and bfloat16"
        )
    if tuple(header.get_shape()) != shape:
        raise TtcpuError(f"{subject} in the shape {header.get_shape()}, where its config.json gives {list(shape)}")


def _some(names: Iterable[str], most: int = 3) -> str:
    names = sorted(names)
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if len(names) > most else "")
