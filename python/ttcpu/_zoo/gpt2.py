"""GPT-2 in TT-NN, from the embeddings to the output head."""

from collections.abc import Callable

import ttnn

from ttcpu._zoo.hub import Config
from ttcpu._zoo.network import TILE_ROWS, Network, download
from ttcpu._zoo.weights import Floats, Weights


class Gpt2(Network):
    """Every token runs one window of `window` positions, so shapes never change and kernels compile once."""

    def __init__(self, device: ttnn.Device, config: Config, weights: Weights, window: int) -> None:
        super().__init__(device, config)
        self.window, self.epsilon = window, config["layer_norm_epsilon"]
        self.words = self.upload(weights["wte.weight"], tiled=False)
        self.positions = self.upload(weights["wpe.weight"], tiled=False)
        for layer in range(config["n_layer"]):
            for part in ("ln_1", "attn.c_attn", "attn.c_proj", "ln_2", "mlp.c_fc", "mlp.c_proj"):
                self.load(weights, f"h.{layer}.{part}")
        self.load(weights, "ln_f")
        self.head = self.upload(weights["lm_head.weight"].T)

    def logits(self, ids: list[int], report: Callable[[int, int], None] | None = None) -> Floats:
        """The scores of the token that follows `ids`. `report` hears how many stages of how many are queued."""
        layers, last_position = self.config["n_layer"], self.positions.shape[0] - 1
        padded = ids + [0] * (self.window - len(ids))  # attention is causal, so what follows does not matter
        positions = [min(n, last_position) for n in range(self.window)]
        x = self.embed(padded, self.words) + self.embed(positions, self.positions)
        for layer in range(layers):
            if report:
                report(layer + 1, layers + 2)
            x = self._block(x, f"h.{layer}")
        if report:
            report(layers + 1, layers + 2)
        tile, row = divmod(len(ids) - 1, TILE_ROWS)  # the head is half of the model, and one row of it is needed
        x = self.layer_norm(x[:, tile * TILE_ROWS : (tile + 1) * TILE_ROWS, :], "ln_f", self.epsilon)
        scores: Floats = download(ttnn.matmul(x, self.head, dtype=ttnn.float32, compute_kernel_config=self.precision))
        return scores[0, row, :]

    def _block(self, x: ttnn.Tensor, name: str) -> ttnn.Tensor:
        qkv = self.linear(self.layer_norm(x, f"{name}.ln_1", self.epsilon), f"{name}.attn.c_attn")
        x = x + self.linear(self.attention(qkv, self.config["n_head"]), f"{name}.attn.c_proj")
        hidden = ttnn.gelu(self.linear(self.layer_norm(x, f"{name}.ln_2", self.epsilon), f"{name}.mlp.c_fc"))
        return x + self.linear(hidden, f"{name}.mlp.c_proj")
