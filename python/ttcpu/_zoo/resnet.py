"""ResNet in TT-NN, with basic or bottleneck blocks."""

import numpy as np
import ttnn

from ttcpu._frameworks.feature_maps import Convolution, FeatureMap, max_pool
from ttcpu._zoo.hub import Config
from ttcpu._zoo.network import Network, download, on_host
from ttcpu._zoo.weights import Floats, Weights

BATCH_NORM_EPSILON = 1e-5


class ResNet(Network):
    def __init__(self, device: ttnn.Device, config: Config, weights: Weights) -> None:
        super().__init__(device, config)
        self.stored = weights
        self.image_shape: tuple[int, ...] = ()
        self.load_linear(weights, "classifier.1")

    def _make_convolutions(self) -> None:
        """Each lays its weights out for the first shape that it meets, so another size of image needs new ones."""
        config, weights = self.config, self.stored
        self.stem = _convolution(weights, "embedder.embedder", stride=2)
        self.blocks: list[tuple[list[Convolution], Convolution | None]] = []
        for stage, depth in enumerate(config["depths"]):
            for block in range(depth):
                name, stride = f"encoder.stages.{stage}.layers.{block}", 2 if stage and not block else 1
                strides = (1, stride, 1) if config["layer_type"] == "bottleneck" else (stride, 1)
                branch = [_convolution(weights, f"{name}.layer.{n}", each) for n, each in enumerate(strides)]
                has_shortcut = f"{name}.shortcut.convolution.weight" in weights
                self.blocks.append(
                    (branch, _convolution(weights, f"{name}.shortcut", stride) if has_shortcut else None)
                )

    def logits(self, image: Floats) -> Floats:
        """The score of each class, for an image of rows, columns and colours."""
        if image.shape != self.image_shape:
            self.image_shape = image.shape
            self._make_convolutions()
        height, width, colours = image.shape
        x = FeatureMap(self.upload(image.reshape(1, 1, -1, colours), tiled=False), 1, height, width)
        x = max_pool(_relu(self.stem(x)), kernel=(3, 3), stride=(2, 2), padding=(1, 1))
        for (first, *rest), shortcut in self.blocks:
            y = first(x)
            for convolution in rest:
                y = convolution(_relu(y))
            x = _relu(y._replace(pixels=y.pixels + (shortcut(x) if shortcut else x).pixels))
        return download(self.linear(ttnn.mean(x.pixels, dim=2, keepdim=True), "classifier.1")).ravel()


def _convolution(weights: Weights, name: str, stride: int) -> Convolution:
    """With the batch norm that follows it folded in."""
    norm = f"{name}.normalization"
    scale = weights[f"{norm}.weight"] / np.sqrt(weights[f"{norm}.running_var"] + BATCH_NORM_EPSILON)
    weight = weights[f"{name}.convolution.weight"] * scale[:, None, None, None]
    bias = weights[f"{norm}.bias"] - weights[f"{norm}.running_mean"] * scale
    return Convolution(
        on_host(weight, tiled=False),
        on_host(bias.reshape(1, 1, 1, -1), tiled=False),
        stride=(stride, stride),
        padding=(weight.shape[-1] // 2,) * 2,
    )


def _relu(x: FeatureMap) -> FeatureMap:
    return x._replace(pixels=ttnn.relu(x.pixels))
