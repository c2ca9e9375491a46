"""BERT's encoder in TT-NN."""

import numpy as np
import ttnn

from ttcpu._zoo.hub import Config, Floats, Weights
from ttcpu._zoo.network import Network, download, whole_tiles


class Bert(Network):
    """Every text is padded to one window, so shapes never change and kernels compile once."""

    def __init__(self, device: ttnn.Device, config: Config, weights: Weights, longest: int) -> None:
        super().__init__(device, config)
        self.window, self.epsilon = whole_tiles(longest), config["layer_norm_eps"]
        self.words = self.upload(weights["embeddings.word_embeddings.weight"], tiled=False)
        positions = weights["embeddings.position_embeddings.weight"][:longest]
        positions = positions + weights["embeddings.token_type_embeddings.weight"][0]
        self.positions = self.upload(np.pad(positions, ((0, self.window - longest), (0, 0)))[None])
        self.load(weights, "embeddings.LayerNorm")
        self.layers = [f"encoder.layer.{layer}" for layer in range(config["num_hidden_layers"])]
        for name in self.layers:
            self.load_linear(weights, f"{name}.attention.self", "query", "key", "value")
            for part in ("attention.output", "intermediate", "output"):
                self.load_linear(weights, f"{name}.{part}.dense")
            for part in ("attention.output", "output"):
                self.load(weights, f"{name}.{part}.LayerNorm")

    def encode(self, ids: list[int]) -> Floats:
        """A vector for each token."""
        mask = self.padding_mask(len(ids), self.window)
        x = self.embed(ids + [0] * (self.window - len(ids)), self.words) + self.positions
        x = self.layer_norm(x, "embeddings.LayerNorm", self.epsilon)
        for name in self.layers:
            attended = self.attention(
                self.linear(x, f"{name}.attention.self"), self.config["num_attention_heads"], mask
            )
            x = self._join(x, attended, f"{name}.attention.output")
            x = self._join(x, ttnn.gelu(self.linear(x, f"{name}.intermediate.dense")), f"{name}.output")
        return download(x)[0, : len(ids)]

    def _join(self, x: ttnn.Tensor, branch: ttnn.Tensor, name: str) -> ttnn.Tensor:
        return self.layer_norm(x + self.linear(branch, f"{name}.dense"), f"{name}.LayerNorm", self.epsilon)
