"""What the command asks of a model. Tasks import ttnn only in `load`, because it reads the environment."""

from abc import ABC, abstractmethod
from typing import Any

from tokenizers import Tokenizer

from ttcpu._base.errors import TtcpuError, UsageError
from ttcpu._zoo.hub import Checkpoint, Config, Weights

COMPILING = "compiling kernels, which takes minutes the first time"


class Task(ABC):
    """Making one checks the input and the model's configuration, before any weight is fetched."""

    def __init__(self, checkpoint: Checkpoint, inputs: list[str]) -> None:
        self.config = checkpoint.config()
        self.device_options: dict[str, int] = {}

    @abstractmethod
    def load(self, device: Any, weights: Weights) -> None: ...

    @abstractmethod
    def infer(self) -> object:
        """One token, sentence or image."""

    @abstractmethod
    def show(self) -> None:
        """Does the whole task, and prints the result."""


def check_text(prompt: str) -> None:
    if not prompt:
        raise UsageError("the prompt is empty")
    try:
        prompt.encode()
    except UnicodeEncodeError:
        raise UsageError("the prompt is not valid UTF-8") from None


def tokens_of(tokenizer: Tokenizer, text: str, most: int, add_special_tokens: bool = True) -> list[int]:
    ids: list[int] = tokenizer.encode(text, add_special_tokens=add_special_tokens).ids
    if len(ids) > most:
        raise UsageError(f"the prompt has {len(ids)} tokens, and the demo takes at most {most}")
    if not ids:
        raise UsageError("the prompt has no tokens")
    return ids


def check_head_size(config: Config, size: int, multiple: int = 32) -> None:
    if size % multiple:
        raise TtcpuError(f"{config.source} gives attention heads of {size}, and TT-NN needs a multiple of {multiple}")
