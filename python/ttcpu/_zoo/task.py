"""What the command asks of a model. Tasks import ttnn only in `load`, because it reads the environment."""

from abc import ABC, abstractmethod
from typing import Any

from ttcpu._zoo.hub import Checkpoint, Config
from ttcpu._zoo.weights import Layout, Weights, read_weights

COMPILING = "compiling kernels, which takes minutes the first time"


class Task(ABC):
    """Making one checks the input and the model's settings, before any weight is fetched."""

    layout: Layout

    def __init__(self, checkpoint: Checkpoint, config: Config, inputs: list[str]) -> None:
        self.checkpoint, self.config = checkpoint, config
        self.device_options: dict[str, int] = {}

    def weights(self) -> Weights:
        return read_weights(self.checkpoint, self.layout)

    @abstractmethod
    def load(self, device: Any, weights: Weights) -> None: ...

    @abstractmethod
    def infer(self) -> object:
        """One token, sentence or image."""

    @abstractmethod
    def show(self) -> None:
        """Does the whole task, and prints the result."""
