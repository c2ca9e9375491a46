"""The files in which sentence-transformers says what comes before and after a model. That library needs torch."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Any

import numpy as np

from ttcpu._base.errors import TtcpuError
from ttcpu._zoo.hub import Checkpoint, Config
from ttcpu._zoo.scores import Activation, identity, sigmoid
from ttcpu._zoo.weights import Floats, Layout

MODULES = "modules.json"
USUAL_POOLING = "1_Pooling"
# Each takes the tokens' vectors, and their positions from 1. The order is that of the old flags' results.
POOLINGS: dict[str, Callable[[Floats, Any], Any]] = {
    "cls": lambda x, _: x[0],
    "max": lambda x, _: x.max(axis=0),
    "mean": lambda x, _: x.mean(axis=0),
    "mean_sqrt_len_tokens": lambda x, _: x.sum(axis=0) / np.sqrt(len(x)),
    "weightedmean": lambda x, positions: np.average(x, axis=0, weights=positions),
    "lasttoken": lambda x, _: x[-1],
}
OLD_FLAGS = {
    "pooling_mode_cls_token": "cls",
    "pooling_mode_max_tokens": "max",
    "pooling_mode_mean_tokens": "mean",
    "pooling_mode_mean_sqrt_len_tokens": "mean_sqrt_len_tokens",
    "pooling_mode_weightedmean_tokens": "weightedmean",
    "pooling_mode_lasttoken": "lasttoken",
}
ACTIVATIONS: dict[str, Activation] = {
    "Identity": identity,
    "Sigmoid": sigmoid,
    "Tanh": np.tanh,
    "ReLU": lambda x: np.maximum(x, 0),
}
ON_THE_SENTENCE = {"module_input_name": "sentence_embedding", "module_output_name": "sentence_embedding"}


@dataclass(frozen=True)
class Module:
    kind: str  # the class's name, or the whole type if it is another library's
    folder: str

    def settings(self, checkpoint: Checkpoint, optional: bool = False) -> Config:
        return checkpoint.settings(str(PurePosixPath(self.folder, "config.json")), optional)


def modules_after_the_model(checkpoint: Checkpoint) -> list[Module] | None:
    """None, if sentence-transformers did not save the checkpoint."""
    if not checkpoint.find(MODULES):
        return None
    with checkpoint.reading(MODULES):
        entries = [Config(f"a module in {MODULES} of {checkpoint.name}", each) for each in checkpoint.json(MODULES)]
        first, *rest = (Module(_class_in("sentence_transformers", each["type"]), each["path"]) for each in entries)
        if first.kind != "Transformer" or PurePosixPath(first.folder).parts:
            raise refused_module(checkpoint, first, "and the demo starts only with a Transformer in the top folder")
    return rest


def refused_module(checkpoint: Checkpoint, module: Module, reason: str) -> TtcpuError:
    return TtcpuError(f"{MODULES} of {checkpoint.name} has a {module.kind} module in {module.folder!r}, {reason}")


def model_settings(checkpoint: Checkpoint, kind: str, *known: str) -> Config:
    settings = checkpoint.settings("config_sentence_transformers.json", optional=True)
    settings.allow_only("__version__", "requirements", "prompts", "default_prompt_name", *known, model_type=kind)
    return settings


def default_prompt(settings: Config) -> str:
    name, prompts = settings.get("default_prompt_name"), settings.get("prompts") or {}
    if name is None:
        return ""
    if not isinstance(name, str) or not isinstance(prompts, dict) or name not in prompts:
        raise settings.refusal("default_prompt_name", "which is not among its prompts")
    return str(prompts[name] or "")


def input_settings(checkpoint: Checkpoint, classifier: bool) -> Config:
    settings = checkpoint.settings("sentence_bert_config.json", optional=True)
    output = "logits" if classifier else "last_hidden_state"
    settings.allow_only(
        "max_seq_length",
        "do_lower_case",
        "unpad_inputs",
        transformer_task="sequence-classification" if classifier else "feature-extraction",
        modality_config={"text": {"method": "forward", "method_output_name": output}},
        module_output_name="scores" if classifier else "token_embeddings",
    )
    return settings


def count_in(settings: Config, key: str) -> int | None:
    value = settings.get(key)
    if value is None or (isinstance(value, int) and value > 0):
        return value
    raise settings.refusal(key, "which is not a whole number above 0")


def named_activation(settings: Config, key: str) -> Activation:
    if (name := _class_in("torch", str(settings[key]))) not in ACTIVATIONS:
        raise settings.refusal(key, f"and the demo runs only torch's {', '.join(ACTIVATIONS)}")
    return ACTIVATIONS[name]


class Pooling:
    def __init__(self, settings: Config) -> None:
        dimensions = "word_embedding_dimension", "embedding_dimension"
        settings.allow_only("pooling_mode", "include_prompt", *dimensions, *OLD_FLAGS)
        modes = settings.get("pooling_mode") or [mode for flag, mode in OLD_FLAGS.items() if settings.get(flag)]
        self.modes = [str(mode) for mode in (modes if isinstance(modes, list) else [modes])] or ["mean"]
        if not set(self.modes) <= POOLINGS.keys():
            raise settings.refusal("pooling_mode", f"and the demo runs only {', '.join(POOLINGS)}")
        self.includes_prompt = settings.get("include_prompt", True)

    def __call__(self, tokens: Floats, skipped: int) -> Floats:
        positions = np.arange(skipped, len(tokens)) + 1
        return np.concatenate([POOLINGS[mode](tokens[skipped:], positions) for mode in self.modes], dtype=np.float32)


class Dense:
    def __init__(self, settings: Config, folder: str, inputs: int) -> None:
        settings.allow_only(
            "out_features", "bias", "activation_function", in_features=inputs, use_residual=False, **ON_THE_SENTENCE
        )
        self.folder, self.outputs, self.layout = folder, settings["out_features"], Layout()
        self.layout.add("linear", self.outputs, inputs, bias=settings.get("bias", True))
        self.name = f"{folder}/linear"
        named = "activation_function" in settings
        self.activation = named_activation(settings, "activation_function") if named else ACTIVATIONS["Tanh"]


class Normalize:
    def __init__(self, settings: Config) -> None:
        settings.allow_only(**ON_THE_SENTENCE)


def read_embedding(checkpoint: Checkpoint, width: int) -> tuple[Pooling, list[Dense | Normalize]]:
    """How the tokens' vectors become one, and the steps which that one then takes."""
    modules = modules_after_the_model(checkpoint)
    if modules is None:
        return Pooling(Module("Pooling", USUAL_POOLING).settings(checkpoint, optional=True)), []
    if not modules:
        raise TtcpuError(f"{MODULES} of {checkpoint.name} has no Pooling module")
    if modules[0].kind != "Pooling":
        raise refused_module(checkpoint, modules[0], "where the demo runs only Pooling")
    pooling = Pooling(modules[0].settings(checkpoint))
    width *= len(pooling.modes)
    steps: list[Dense | Normalize] = []
    for module in modules[1:]:
        if module.kind == "Dense":
            steps.append(dense := Dense(module.settings(checkpoint), module.folder, width))
            width = dense.outputs
        elif module.kind == "Normalize":
            steps.append(Normalize(module.settings(checkpoint, optional=True)))
        elif module.kind != "Dropout":
            raise refused_module(
                checkpoint, module, "and after Pooling the demo runs only Dense, Normalize and Dropout"
            )
    return pooling, steps


def _class_in(library: str, path: str) -> str:
    """A library moves its classes between releases, so only the two ends of a path count."""
    return path.rpartition(".")[2] if path.startswith(f"{library}.") else path
