"""The vision transformer in TT-NN."""

import numpy as np
import ttnn

from ttcpu._zoo.hub import Config
from ttcpu._zoo.layouts import sides
from ttcpu._zoo.network import TILE_ROWS, Network, download, whole_tiles
from ttcpu._zoo.weights import Floats, Weights


class Vit(Network):
    """Row 0 is the class token. The patches follow, and then padding to whole tiles."""

    def __init__(self, device: ttnn.Device, config: Config, weights: Weights) -> None:
        super().__init__(device, config)
        self.epsilon = config["layer_norm_eps"]
        projection = weights["embeddings.patch_embeddings.projection.weight"]
        self.weights["patches.weight"] = self.upload(projection.reshape(len(projection), -1).T)
        positions = weights["embeddings.position_embeddings"][0].copy()
        positions[0] += weights["embeddings.cls_token"].ravel()
        positions[1:] += weights["embeddings.patch_embeddings.projection.bias"]
        self.padding = whole_tiles(len(positions)) - len(positions)
        self.positions = self.upload(np.pad(positions, ((0, self.padding), (0, 0)))[None])
        self.mask = self.padding_mask(len(positions), len(positions) + self.padding)
        self.layers = [f"encoder.layer.{layer}" for layer in range(config["num_hidden_layers"])]
        for name in self.layers:
            self.load_linear(weights, f"{name}.attention.attention", "query", "key", "value")
            for part in ("attention.output", "intermediate", "output"):
                self.load_linear(weights, f"{name}.{part}.dense")
            for part in ("layernorm_before", "layernorm_after"):
                self.load(weights, f"{name}.{part}")
        self.load(weights, "layernorm")
        self.load_linear(weights, "classifier")

    def logits(self, image: Floats) -> Floats:
        """The score of each class, for an image of rows, columns and colours."""
        height, width = sides(self.config["patch_size"])
        rows, columns = image.shape[0] // height, image.shape[1] // width
        grid = image[: rows * height, : columns * width].reshape(rows, height, columns, width, -1)
        patches = grid.transpose(0, 2, 4, 1, 3).reshape(rows * columns, -1)
        x = self.linear(self.upload(np.pad(patches, ((1, self.padding), (0, 0)))[None]), "patches") + self.positions
        for name in self.layers:
            x = self._block(x, name)
        x = self.layer_norm(x[:, :TILE_ROWS, :], "layernorm", self.epsilon)
        return download(self.linear(x, "classifier"))[0, 0, :]

    def _block(self, x: ttnn.Tensor, name: str) -> ttnn.Tensor:
        qkv = self.linear(self.layer_norm(x, f"{name}.layernorm_before", self.epsilon), f"{name}.attention.attention")
        attended = self.attention(qkv, self.config["num_attention_heads"], self.mask)
        x = x + self.linear(attended, f"{name}.attention.output.dense")
        hidden = self.linear(self.layer_norm(x, f"{name}.layernorm_after", self.epsilon), f"{name}.intermediate.dense")
        return x + self.linear(ttnn.gelu(hidden), f"{name}.output.dense")
