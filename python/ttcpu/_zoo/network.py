"""What the models share: weights on the card, and the usual layers."""

from typing import Any

import numpy as np
import ttnn
from numpy.typing import NDArray

from ttcpu._zoo.hub import Config
from ttcpu._zoo.weights import Floats, Weights

TILE_ROWS = 32
MASKED = -1e9


def whole_tiles(rows: int) -> int:
    return rows + -rows % TILE_ROWS


def on_host(x: NDArray[Any], dtype: ttnn.DataType = ttnn.bfloat16, tiled: bool = True) -> ttnn.Tensor:
    """Converts and lays out on the host, so no kernel is compiled for it."""
    layout = ttnn.TILE_LAYOUT if tiled else ttnn.ROW_MAJOR_LAYOUT
    return ttnn.Tensor(tensor=np.ascontiguousarray(x), data_type=dtype, layout=layout)


def download(x: ttnn.Tensor) -> Floats:
    wide = x.cpu() if x.dtype == ttnn.float32 else ttnn.to_dtype(x.cpu(), ttnn.float32)
    return np.array(wide.to(ttnn.ROW_MAJOR_LAYOUT).to_numpy(), dtype=np.float32)


class Network:
    """Weights and activations are bfloat16 tiles in DRAM, and sums are kept in float32."""

    def __init__(self, device: ttnn.Device, config: Config) -> None:
        self.device, self.config = device, config
        self.weights: dict[str, ttnn.Tensor] = {}
        self.precision = ttnn.init_device_compute_kernel_config(
            device.arch(),
            math_fidelity=ttnn.MathFidelity.HiFi2,
            math_approx_mode=False,
            fp32_dest_acc_en=True,
            packer_l1_acc=False,
        )

    def upload(self, x: NDArray[Any], dtype: ttnn.DataType = ttnn.bfloat16, tiled: bool = True) -> ttnn.Tensor:
        return ttnn.to_device(on_host(x, dtype, tiled), self.device)

    def load(self, weights: Weights, name: str) -> None:
        """A layer's weight and bias, as they are stored."""
        for part in (f"{name}.weight", f"{name}.bias"):
            self.weights[part] = self.upload(weights[part])

    def load_linear(self, weights: Weights, name: str, *parts: str) -> None:
        """One of torch's `Linear` layers, or several `parts` of `name` side by side."""
        layers = [f"{name}.{part}" for part in parts] or [name]
        self.weights[f"{name}.weight"] = self.upload(np.concatenate([weights[f"{each}.weight"] for each in layers]).T)
        if f"{layers[0]}.bias" in weights:
            self.weights[f"{name}.bias"] = self.upload(np.concatenate([weights[f"{each}.bias"] for each in layers]))

    def embed(self, ids: list[int], table: ttnn.Tensor) -> ttnn.Tensor:
        index = self.upload(np.array([ids], dtype=np.uint32), ttnn.uint32, tiled=False)
        return ttnn.embedding(index, table, layout=ttnn.TILE_LAYOUT)

    def linear(self, x: ttnn.Tensor, name: str, dtype: ttnn.DataType = None) -> ttnn.Tensor:
        weight, bias = self.weights[f"{name}.weight"], self.weights.get(f"{name}.bias")
        return ttnn.linear(x, weight, bias=bias, dtype=dtype, compute_kernel_config=self.precision)

    def layer_norm(self, x: ttnn.Tensor, name: str, epsilon: float) -> ttnn.Tensor:
        weight, bias = self.weights[f"{name}.weight"], self.weights[f"{name}.bias"]
        return ttnn.layer_norm(x, weight=weight, bias=bias, epsilon=epsilon)

    def padding_mask(self, length: int, window: int) -> ttnn.Tensor:
        """Hides the positions from `length` on."""
        mask = np.zeros((1, 1, window, window), dtype=np.float32)
        mask[..., length:] = MASKED
        return self.upload(mask)

    def attention(self, qkv: ttnn.Tensor, heads: int, mask: ttnn.Tensor = None) -> ttnn.Tensor:
        """Causal, unless there is a mask."""
        q, k, v = ttnn.transformer.split_query_key_value_and_split_heads(qkv, num_heads=heads, transpose_key=False)
        attended = ttnn.transformer.scaled_dot_product_attention(q, k, v, attn_mask=mask, is_causal=mask is None)
        return ttnn.transformer.concatenate_heads(attended)
