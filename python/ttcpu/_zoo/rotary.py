"""The angles by which Llama turns queries and keys."""

import numpy as np

from ttcpu._zoo.hub import Config
from ttcpu._zoo.weights import Floats

PARAMETERS = {
    "default": (),
    "linear": ("factor",),
    "llama3": ("factor", "low_freq_factor", "high_freq_factor", "original_max_position_embeddings"),
}


def rotary_angles(config: Config, positions: int) -> Floats:
    """A row for each position, as wide as a head."""
    rope, size = Config(f"rope_parameters in {config.source}", config["rope_parameters"]), config["head_dim"]
    kind = rope.choice("rope_type", PARAMETERS, "default")
    rope.allow_only("rope_type", "type", "rope_theta", *PARAMETERS[kind], partial_rotary_factor=1)
    speeds = float(rope["rope_theta"]) ** -(np.arange(0, size, 2) / size)
    if kind == "linear":
        speeds /= rope["factor"]
    elif kind == "llama3":  # pairs that turn few times within the first training's context are slowed
        turns = speeds * rope["original_max_position_embeddings"] / (2 * np.pi)
        speeds *= np.interp(turns, [rope["low_freq_factor"], rope["high_freq_factor"]], [1 / rope["factor"], 1])
    return np.outer(np.arange(positions), np.tile(speeds, 2)).astype(np.float32)
