"""The angles by which Llama turns queries and keys."""

import numpy as np

from ttcpu._base.errors import TtcpuError
from ttcpu._zoo.hub import Config, Floats


def head_size(config: Config) -> int:
    return int(config.get("head_dim") or config["hidden_size"] // config["num_attention_heads"])


def rotary_angles(config: Config, positions: int) -> Floats:
    """A row for each position, as wide as a head."""
    rope = Config(config.source, config.get("rope_parameters") or config.get("rope_scaling") or {})
    base, size = rope.get("rope_theta", config.get("rope_theta", 10000)), head_size(config)
    speeds = float(base) ** -(np.arange(0, size, 2) / size)
    kind = rope.get("rope_type", rope.get("type", "default"))
    if kind == "llama3":  # pairs that turn few times within the first training's context are slowed
        turns = speeds * rope["original_max_position_embeddings"] / (2 * np.pi)
        speeds *= np.interp(turns, [rope["low_freq_factor"], rope["high_freq_factor"]], [1 / rope["factor"], 1])
    elif kind != "default":
        raise TtcpuError(f"{config.source} has rope_type = {kind!r}, and the demo runs only 'default' and 'llama3'")
    return np.outer(np.arange(positions), np.tile(speeds, 2)).astype(np.float32)
