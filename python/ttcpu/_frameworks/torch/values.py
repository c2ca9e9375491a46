"""Tensors on the card, and their ways there and back."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar

import torch
import ttnn

from ttcpu._frameworks.feature_maps import FeatureMap, full_precision

LARGEST = torch.finfo(torch.bfloat16).max
FLOATS = (torch.float32, torch.bfloat16, torch.float16)

Made = TypeVar("Made")


class UnsupportedError(Exception):
    """The operation goes to the CPU, for the reason given."""


def require(condition: object, otherwise: str) -> None:
    if not condition:
        raise UnsupportedError(otherwise)


@dataclass
class OnCard:
    stored: "ttnn.Tensor | FeatureMap"  # images keep TT-NN's order from one convolution to the next
    like: torch.Tensor  # the graph's stand-in, for the type and the order in memory

    @property
    def shape(self) -> tuple[int, ...]:
        x = self.stored
        return (x.batch, x.channels, x.height, x.width) if isinstance(x, FeatureMap) else tuple(x.shape)

    @cached_property
    def on_host(self) -> torch.Tensor:
        x = self.stored
        if isinstance(x, FeatureMap):
            values = ttnn.to_torch(x.pixels).reshape(x.batch, x.height, x.width, -1).permute(0, 3, 1, 2)
        else:
            values = ttnn.to_torch(x).reshape(self.shape)
        strides = [each.node.hint or 0 if isinstance(each, torch.SymInt) else each for each in self.like.stride()]
        order = sorted(range(len(strides)), key=lambda axis: -strides[axis])
        return torch.empty_permuted(self.shape, order, dtype=self.like.dtype).copy_(values)


def on_host(x: Any) -> Any:
    return x.on_host if isinstance(x, OnCard) else x


def is_feature_map(x: Any) -> bool:
    return isinstance(x, OnCard) and isinstance(x.stored, FeatureMap)


def as_ttnn(x: torch.Tensor, layout: ttnn.Layout = ttnn.TILE_LAYOUT, device: ttnn.Device = None) -> ttnn.Tensor:
    """Converts and lays out on the host, so no kernel is compiled for it."""
    require(x.dtype in FLOATS, f"an operand is {x.dtype}")
    wide = x.detach().float()
    finite = torch.where(wide.isinf(), wide, wide.clamp(-LARGEST, LARGEST))  # float32's ends would round to infinity
    tensor = ttnn.from_torch(finite.bfloat16().contiguous(), layout=layout)
    return tensor if device is None else ttnn.to_device(tensor, device)


class Site:
    """One operation of a graph. It keeps what it sent to the card while the host's values stay the same."""

    def __init__(self, device: ttnn.Device) -> None:
        self.device, self.precision = device, full_precision(device)
        self._kept: dict[str, tuple[list[torch.Tensor], object, Any]] = {}

    def kept(self, name: str, sources: Sequence[torch.Tensor], make: Callable[[], Made], key: object = None) -> Made:
        """Values are compared, because torch's version counters miss a write through `.data` or numpy."""
        copies, old_key, made = self._kept.get(name, ([], None, None))
        if made is None or key != old_key or not all(map(torch.equal, copies, sources)):
            made = make()
            self._kept[name] = [x.detach().clone() for x in sources], key, made
        result: Made = made
        return result

    def tiles(self, name: str, x: "OnCard | torch.Tensor") -> ttnn.Tensor:
        """In torch's own shape."""
        if not isinstance(x, OnCard):
            return self.kept(name, [x], lambda: as_ttnn(x, device=self.device))
        if not isinstance(x.stored, FeatureMap):
            return x.stored
        pixels, *sides = x.stored
        return ttnn.permute(ttnn.reshape(pixels, (*sides, x.stored.channels)), (0, 3, 1, 2))

    def feature_map(self, x: "OnCard | torch.Tensor") -> FeatureMap:
        require(len(x.shape) == 4, "the input is not a batch of images")
        batch, channels, height, width = x.shape
        rows = (1, 1, batch * height * width, channels)
        if not isinstance(x, OnCard):
            pixels = as_ttnn(x.permute(0, 2, 3, 1).reshape(rows), ttnn.ROW_MAJOR_LAYOUT, self.device)
        elif isinstance(x.stored, FeatureMap):
            return x.stored
        else:
            pixels = ttnn.reshape(ttnn.permute(x.stored, (0, 2, 3, 1)), rows)
        return FeatureMap(pixels, batch, height, width)
