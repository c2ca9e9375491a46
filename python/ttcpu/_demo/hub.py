"""The model's files, from Hugging Face or its local cache."""

import json
import logging
from pathlib import Path
from typing import Any

import numpy as np
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray
from safetensors.numpy import load_file
from tokenizers import Tokenizer

from ttcpu._errors import TtcpuError

MODEL = "distilbert/distilgpt2"

Weights = dict[str, NDArray[np.float32]]


def load_tokenizer() -> Tokenizer:
    tokenizer: Tokenizer = Tokenizer.from_file(_fetch("tokenizer.json"))
    return tokenizer


def load_config() -> dict[str, Any]:
    config: dict[str, Any] = json.loads(Path(_fetch("config.json")).read_bytes())
    return config


def load_weights() -> Weights:
    """By their names within the transformer. The stored causal masks are left out: attention makes its own."""
    stored = load_file(_fetch("model.safetensors"))
    return {name.removeprefix("transformer."): x for name, x in stored.items() if not name.endswith(".attn.bias")}


def _fetch(name: str) -> str:
    logging.getLogger("huggingface_hub").setLevel(logging.ERROR)
    try:
        return str(hf_hub_download(MODEL, name))
    except Exception as error:  # the hub's client raises its HTTP library's errors as well as its own
        raise TtcpuError(f"cannot get {name} of {MODEL} from Hugging Face: {error}") from error
