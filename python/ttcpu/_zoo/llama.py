"""Llama in TT-NN, with a paged KV cache and a trace.

The matrix unit takes as long for one row as for a tile's 32. So a step runs one page of 32 positions: it stores their
keys and values, and attends to the cache. The prompt takes a step for each page, and each new token repeats the last
page. Which page it is lies in tensors, so one trace serves every step.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import ttnn
from numpy.typing import NDArray

from ttcpu._zoo.hub import Config
from ttcpu._zoo.network import TILE_ROWS, Network, download, on_host
from ttcpu._zoo.rotary import rotary_angles
from ttcpu._zoo.weights import Floats, Weights

PAGE = TILE_ROWS


class Llama(Network):
    def __init__(self, device: ttnn.Device, config: Config, weights: Weights, context: int, traced: bool) -> None:
        super().__init__(device, config)
        self.traced, self.trace, self.scores = traced, None, None
        self.cached: list[int] = []  # the tokens whose keys and values the cache holds
        self.heads = config["num_attention_heads"]
        self.kv_heads = config["num_key_value_heads"]
        self.angles = rotary_angles(config, context)
        self.words = self.upload(weights["embed_tokens.weight"], tiled=False)
        self.caches = {}
        empty = np.zeros((context // PAGE, self.kv_heads, PAGE, config["head_dim"]), dtype=np.float32)
        for name in (f"layers.{layer}" for layer in range(config["num_hidden_layers"])):
            self.load_linear(weights, f"{name}.self_attn", "q_proj", "k_proj", "v_proj")
            for part in ("self_attn.o_proj", "mlp.gate_proj", "mlp.up_proj", "mlp.down_proj"):
                self.load_linear(weights, f"{name}.{part}")
            for part in ("input_layernorm", "post_attention_layernorm"):
                self.weights[f"{name}.{part}"] = self.upload(weights[f"{name}.{part}.weight"])
            self.caches[name] = self.upload(empty), self.upload(empty)
        self.weights["norm"] = self.upload(weights["norm.weight"])
        self.weights["head.weight"] = self.upload(weights["lm_head.weight"].T)
        self.page_table = ttnn.to_device(_integers([np.arange(context // PAGE)]), device)
        self.inputs = {name: ttnn.to_device(x, device) for name, x in self._page([], 0).items()}

    def logits(self, ids: list[int], report: Callable[[int, int], None] | None = None) -> Floats:
        """The scores of the token that follows `ids`. `report` hears how many pages of how many are queued."""
        last, row = divmod(len(ids) - 1, PAGE)
        for page in range(last + 1):
            end = (page + 1) * PAGE
            if page == last or self.cached[:end] != ids[:end]:
                if report:
                    report(page, last + 1)
                self.select(ids, page)
                self._step()
                self.cached = ids[:end]
        return download(self.scores)[0, 0, row, :]

    def select(self, ids: list[int], page: int) -> None:
        """Writes a step's inputs into the tensors that the trace reads."""
        for name, x in self._page(ids, page).items():
            ttnn.copy_host_to_device_tensor(x, self.inputs[name])

    def _page(self, ids: list[int], page: int) -> dict[str, ttnn.Tensor]:
        span = slice(page * PAGE, (page + 1) * PAGE)
        padded = (ids[span] + [0] * PAGE)[:PAGE]  # attention is causal, so what follows does not matter
        return {
            "ids": on_host(np.array([padded], dtype=np.uint32), ttnn.uint32, tiled=False),
            "cos": on_host(np.cos(self.angles[None, None, span])),
            "sin": on_host(np.sin(self.angles[None, None, span])),
            "page": _integers([[page]]),
            "start": _integers([span.start]),
        }

    def _step(self) -> None:
        if self.trace is None:
            self.scores = self._forward()  # this also compiles the kernels, which a capture cannot
            if not self.traced:
                return
            self.trace = ttnn.begin_trace_capture(self.device)
            self.scores = self._forward()
            ttnn.end_trace_capture(self.device, self.trace)
        ttnn.execute_trace(self.device, self.trace, blocking=False)

    def _forward(self) -> ttnn.Tensor:
        x = ttnn.unsqueeze_to_4D(ttnn.embedding(self.inputs["ids"], self.words, layout=ttnn.TILE_LAYOUT))
        for name in self.caches:
            x = self.block(x, name)
        return self.linear(self._norm(x, "norm"), "head", ttnn.float32)

    def block(self, x: ttnn.Tensor, name: str) -> ttnn.Tensor:
        x = x + self.linear(self._attend(self._norm(x, f"{name}.input_layernorm"), name), f"{name}.self_attn.o_proj")
        normed = self._norm(x, f"{name}.post_attention_layernorm")
        hidden = ttnn.silu(self.linear(normed, f"{name}.mlp.gate_proj")) * self.linear(normed, f"{name}.mlp.up_proj")
        return x + self.linear(hidden, f"{name}.mlp.down_proj")

    def _attend(self, x: ttnn.Tensor, name: str) -> ttnn.Tensor:
        q, k, v = ttnn.experimental.nlp_create_qkv_heads(
            self.linear(x, f"{name}.self_attn"),
            num_heads=self.heads,
            num_kv_heads=self.kv_heads,
            transpose_k_heads=False,
        )
        q, k = (ttnn.experimental.rotary_embedding(each, self.inputs["cos"], self.inputs["sin"]) for each in (q, k))
        for cache, new in zip(self.caches[name], (k, v), strict=True):
            ttnn.experimental.paged_fill_cache(cache, new, self.inputs["page"], batch_idx=0)
        attended = ttnn.transformer.chunked_scaled_dot_product_attention(
            q,
            *self.caches[name],
            self.page_table,
            chunk_start_idx_tensor=self.inputs["start"],
            compute_kernel_config=self.precision,
        )
        return ttnn.experimental.nlp_concat_heads(attended)

    def _norm(self, x: ttnn.Tensor, name: str) -> ttnn.Tensor:
        epsilon = self.config["rms_norm_eps"]
        return ttnn.rms_norm(x, weight=self.weights[name], epsilon=epsilon, compute_kernel_config=self.precision)


def _integers(values: list[Any]) -> ttnn.Tensor:
    array: NDArray[np.int32] = np.array(values, dtype=np.int32)
    return on_host(array, ttnn.int32, tiled=False)
