"""What the examples share: the device, tensors from NumPy, and the verdict."""

import argparse
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import ttnn

HERE = Path(__file__).parent


def parser(description: str | None) -> argparse.ArgumentParser:
    options = argparse.ArgumentParser(description=description)
    options.add_argument("--dispatcher", type=str.lower, choices=["x280", "tensix"], help="where the dispatcher runs")
    return options


@contextmanager
def open_device() -> Iterator[ttnn.MeshDevice]:
    device = ttnn.open_device(device_id=0)
    try:
        yield device
    finally:
        ttnn.close_device(device)


def tiles(device: ttnn.MeshDevice, values: np.ndarray, dtype: ttnn.DataType = ttnn.bfloat16) -> ttnn.Tensor:
    return ttnn.from_buffer(values.astype(float).ravel().tolist(), values.shape, dtype, device, ttnn.TILE_LAYOUT)


def rows(device: ttnn.MeshDevice, words: np.ndarray) -> ttnn.Tensor:
    """Each row of 32-bit words is a page."""
    return ttnn.from_buffer(words.view(np.uint32).ravel().tolist(), words.shape, ttnn.uint32, device)


def check(name: str, got: np.ndarray, wanted: np.ndarray, tolerance: float = 0) -> None:
    """Exits unless the largest error is within `tolerance` of the largest value."""
    error = float(np.abs(got.astype(float) - wanted).max() / np.abs(wanted).max())
    if not error <= tolerance:
        sys.exit(f"{name}: wrong, the relative error is {error:.3g} and may be {tolerance}")
    print(f"{name}: agrees with NumPy (relative error {error:.2g})")
