"""BERT in TT-NN: the encoder, and the classifier if the checkpoint has one."""

import numpy as np
import ttnn

from ttcpu._zoo.hub import Config
from ttcpu._zoo.network import TILE_ROWS, Network, download, whole_tiles
from ttcpu._zoo.weights import Floats, Weights


class Bert(Network):
    """Every text is padded to one window, so shapes never change and kernels compile once."""

    def __init__(self, device: ttnn.Device, config: Config, weights: Weights, longest: int) -> None:
        super().__init__(device, config)
        self.window, self.epsilon = whole_tiles(longest), config["layer_norm_eps"]
        self.words = self.upload(weights["embeddings.word_embeddings.weight"], tiled=False)
        self.positions = weights["embeddings.position_embeddings.weight"]
        self.segments = weights["embeddings.token_type_embeddings.weight"]
        self.load(weights, "embeddings.LayerNorm")
        self.layers = [f"encoder.layer.{layer}" for layer in range(config["num_hidden_layers"])]
        for name in self.layers:
            self.load_linear(weights, f"{name}.attention.self", "query", "key", "value")
            for part in ("attention.output", "intermediate", "output"):
                self.load_linear(weights, f"{name}.{part}.dense")
            for part in ("attention.output", "output"):
                self.load(weights, f"{name}.{part}.LayerNorm")
        if "classifier.weight" in weights:
            self.load_linear(weights, "pooler.dense")
            self.load_linear(weights, "classifier")

    def encode(self, ids: list[int], segments: list[int]) -> Floats:
        """A vector for each token."""
        return download(self._encoded(ids, segments))[0, : len(ids)]

    def logits(self, ids: list[int], segments: list[int]) -> Floats:
        """The score of each class, which the first token's vector gives."""
        pooled = ttnn.tanh(self.linear(self._encoded(ids, segments)[:, :TILE_ROWS, :], "pooler.dense"))
        return download(self.linear(pooled, "classifier", ttnn.float32))[0, 0, :]

    def project(self, vector: Floats, name: str) -> Floats:
        """One vector through a layer that `load_linear` has loaded."""
        return download(self.linear(self.upload(vector[None, None]), name, ttnn.float32))[0, 0, :]

    def _encoded(self, ids: list[int], segments: list[int]) -> ttnn.Tensor:
        mask, padding = self.padding_mask(len(ids), self.window), self.window - len(ids)
        places = np.pad(self.positions[: len(ids)] + self.segments[segments], ((0, padding), (0, 0)))
        x = self.embed(ids + [0] * padding, self.words) + self.upload(places[None])
        x = self.layer_norm(x, "embeddings.LayerNorm", self.epsilon)
        for name in self.layers:
            attended = self.attention(
                self.linear(x, f"{name}.attention.self"), self.config["num_attention_heads"], mask
            )
            x = self._join(x, attended, f"{name}.attention.output")
            x = self._join(x, ttnn.gelu(self.linear(x, f"{name}.intermediate.dense")), f"{name}.output")
        return x

    def _join(self, x: ttnn.Tensor, branch: ttnn.Tensor, name: str) -> ttnn.Tensor:
        return self.layer_norm(x + self.linear(branch, f"{name}.dense"), f"{name}.LayerNorm", self.epsilon)
