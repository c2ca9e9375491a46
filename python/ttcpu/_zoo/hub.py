"""A model's files, from a folder, or from Hugging Face or its local cache."""

import json
import logging
from pathlib import Path
from typing import Any

import ml_dtypes  # noqa: F401  # gives numpy, and so safetensors, bfloat16
import numpy as np
from huggingface_hub import hf_hub_download
from huggingface_hub.errors import EntryNotFoundError
from numpy.typing import NDArray
from safetensors import SafetensorError
from safetensors.numpy import load_file
from tokenizers import Tokenizer

from ttcpu._base.errors import TtcpuError, UsageError

MODEL = "distilbert/distilgpt2"
SHORT_NAMES = {
    "distilgpt2": MODEL,
    "gpt2": "openai-community/gpt2",
    "llama": "HuggingFaceTB/SmolLM2-135M-Instruct",
    "bert": "sentence-transformers/all-MiniLM-L6-v2",
    "resnet": "microsoft/resnet-50",
    "vit": "google/vit-base-patch16-224",
}
BACKBONES = ("transformer", "model", "bert", "resnet", "vit")  # a checkpoint with a head puts one before its names
OLD_ENDINGS = {".gamma": ".weight", ".beta": ".bias"}

Floats = NDArray[np.float32]


class MissingFileError(TtcpuError):
    """The model has no such file, or none in the cache while the hub is out of reach."""


class Config(dict[str, Any]):
    """The entries of a JSON file."""

    def __init__(self, source: str, entries: dict[str, Any]) -> None:
        super().__init__(entries)
        self.source = source

    def __missing__(self, key: str) -> Any:
        raise TtcpuError(f"{self.source} has no {key!r}")

    def require(self, **supported: Any) -> None:
        """Refuses a variant that would be computed wrongly. An entry that is left out has the usual value."""
        for key, value in supported.items():
            if self.get(key, value) != value:
                raise TtcpuError(f"{self.source} has {key} = {self[key]!r}, and the demo runs only {value!r}")


class Weights(dict[str, NDArray[Any]]):
    """Kept as they were stored, and widened one at a time."""

    def __getitem__(self, name: str) -> Floats:
        if name not in self:
            raise TtcpuError(f"the model's weights lack {name}")
        return np.asarray(super().__getitem__(name), dtype=np.float32)


class Checkpoint:
    def __init__(self, name: str, folder: Path | None = None) -> None:
        self.name, self.folder = name, folder

    @classmethod
    def named(cls, text: str) -> "Checkpoint":
        """A folder that holds a model, one of the short names, or a repository on Hugging Face."""
        folder = Path(text).expanduser()
        if text and (folder / "config.json").is_file():
            return cls(text, folder)
        if short := SHORT_NAMES.get(text.strip().lower()):
            return cls(short)
        if text and folder.exists():
            raise UsageError(f"{text} is not a folder with a config.json")
        if text.count("/") != 1 or text.startswith((".", "/", "~")):
            raise UsageError(
                f"no model or folder is named {text!r}. "
                f"Give one of {', '.join(SHORT_NAMES)}, an OWNER/NAME on Hugging Face, or a folder."
            )
        return cls(text.strip())

    def path(self, file: str) -> Path:
        if self.folder:
            if not (self.folder / file).is_file():
                raise MissingFileError(f"{self.name} has no {file}")
            return self.folder / file
        logging.getLogger("huggingface_hub").setLevel(logging.ERROR)
        try:
            return Path(hf_hub_download(self.name, file))
        except Exception as error:  # the hub's client raises its HTTP library's errors as well as its own
            kind = MissingFileError if isinstance(error, EntryNotFoundError) else TtcpuError
            raise kind(f"cannot get {file} of {self.name} from Hugging Face: {error}") from error

    def find(self, file: str) -> Path | None:
        try:
            return self.path(file)
        except MissingFileError:
            return None

    def config(self, file: str = "config.json", optional: bool = False) -> Config:
        source = f"{file} of {self.name}"
        path = self.find(file) if optional else self.path(file)
        try:
            return Config(source, json.loads(path.read_bytes()) if path else {})
        except (OSError, ValueError, TypeError) as error:
            raise TtcpuError(f"cannot read {source} as a JSON object: {error}") from error

    def tokenizer(self) -> Tokenizer:
        path = self.path("tokenizer.json")
        try:
            tokenizer: Tokenizer = Tokenizer.from_file(str(path))
        except Exception as error:  # it raises nothing more exact
            raise TtcpuError(f"cannot read tokenizer.json of {self.name}: {error}") from error
        tokenizer.no_padding()
        tokenizer.no_truncation()
        return tokenizer

    def weights(self) -> Weights:
        """By their names within the backbone."""
        weights = Weights()
        for file in self._weight_files():
            try:
                weights.update({_plain_name(name): x for name, x in load_file(self.path(file)).items()})
            except (OSError, SafetensorError) as error:
                raise TtcpuError(f"cannot read {file} of {self.name}: {error}") from error
        return weights

    def _weight_files(self) -> list[str]:
        if not self.find("model.safetensors") and (index := self.config("model.safetensors.index.json", optional=True)):
            return sorted(set(index["weight_map"].values()))
        return ["model.safetensors"]


def _plain_name(name: str) -> str:
    first, _, rest = name.partition(".")
    name = rest if first in BACKBONES else name
    return next((name.removesuffix(old) + new for old, new in OLD_ENDINGS.items() if name.endswith(old)), name)
