"""GPT-2 in TT-NN, from the embeddings to the output head."""

from collections.abc import Callable
from typing import Any

import numpy as np
import ttnn
from numpy.typing import NDArray

from ttcpu._demo.hub import Weights

TILE_ROWS = 32
EMBEDDINGS = ("wte.weight", "wpe.weight")


class Gpt2:
    """Every token runs one window of `window` positions, so shapes never change and kernels compile once."""

    def __init__(self, device: ttnn.Device, config: dict[str, Any], weights: Weights, window: int) -> None:
        self.device, self.config, self.window = device, config, window
        self.precision = ttnn.init_device_compute_kernel_config(
            device.arch(),
            math_fidelity=ttnn.MathFidelity.HiFi2,
            math_approx_mode=False,
            fp32_dest_acc_en=True,
            packer_l1_acc=False,
        )
        self.weights = {
            name: self._upload(x, ttnn.bfloat16, ttnn.ROW_MAJOR_LAYOUT if name in EMBEDDINGS else ttnn.TILE_LAYOUT)
            for name, x in weights.items()
        }
        self.head = self._upload(weights["wte.weight"].T, ttnn.bfloat16, ttnn.TILE_LAYOUT)

    def logits(self, ids: list[int], report: Callable[[int, int], None] | None = None) -> NDArray[np.float32]:
        """The scores of the token that follows `ids`. `report` hears how many stages of how many are queued."""
        layers = self.config["n_layer"]
        padded = ids + [0] * (self.window - len(ids))  # attention is causal, so what follows does not matter
        x = self._embed(padded, "wte") + self._embed(list(range(self.window)), "wpe")
        for layer in range(layers):
            if report:
                report(layer + 1, layers + 2)
            x = self._block(x, f"h.{layer}")
        if report:
            report(layers + 1, layers + 2)
        tile, row = divmod(len(ids) - 1, TILE_ROWS)  # the head is half of the model, and one row of it is needed
        x = self._norm(x[:, tile * TILE_ROWS : (tile + 1) * TILE_ROWS, :], "ln_f")
        y = ttnn.matmul(x, self.head, dtype=ttnn.float32, compute_kernel_config=self.precision)
        return np.array(y.cpu().to(ttnn.ROW_MAJOR_LAYOUT).to_numpy()[0, row], dtype=np.float32)

    def _upload(self, x: NDArray[Any], dtype: ttnn.DataType, layout: ttnn.Layout) -> ttnn.Tensor:
        """Converts and lays out on the host, so no kernel is compiled for it."""
        on_host = ttnn.Tensor(tensor=np.ascontiguousarray(x), data_type=dtype, layout=layout)
        return ttnn.to_device(on_host, self.device)

    def _embed(self, ids: list[int], name: str) -> ttnn.Tensor:
        index = self._upload(np.array([ids], dtype=np.uint32), ttnn.uint32, ttnn.ROW_MAJOR_LAYOUT)
        return ttnn.embedding(index, self.weights[f"{name}.weight"], layout=ttnn.TILE_LAYOUT)

    def _norm(self, x: ttnn.Tensor, name: str) -> ttnn.Tensor:
        weight, bias = self.weights[f"{name}.weight"], self.weights[f"{name}.bias"]
        return ttnn.layer_norm(x, weight=weight, bias=bias, epsilon=self.config["layer_norm_epsilon"])

    def _linear(self, x: ttnn.Tensor, name: str) -> ttnn.Tensor:
        weight, bias = self.weights[f"{name}.weight"], self.weights[f"{name}.bias"]
        return ttnn.linear(x, weight, bias=bias, compute_kernel_config=self.precision)

    def _block(self, x: ttnn.Tensor, name: str) -> ttnn.Tensor:
        qkv = ttnn.transformer.split_query_key_value_and_split_heads(
            self._linear(self._norm(x, f"{name}.ln_1"), f"{name}.attn.c_attn"),
            num_heads=self.config["n_head"],
            transpose_key=False,
        )
        heads = ttnn.transformer.scaled_dot_product_attention(*qkv, is_causal=True)
        x = x + self._linear(ttnn.transformer.concatenate_heads(heads), f"{name}.attn.c_proj")
        hidden = ttnn.gelu(self._linear(self._norm(x, f"{name}.ln_2"), f"{name}.mlp.c_fc"))
        return x + self._linear(hidden, f"{name}.mlp.c_proj")
