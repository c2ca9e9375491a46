"""A classifier's logits, as its checkpoint means them."""

from collections.abc import Callable

import numpy as np

from ttcpu._zoo.hub import Config
from ttcpu._zoo.weights import Floats

SHOWN_CLASSES = 5

Activation = Callable[[Floats], Floats]


def identity(x: Floats) -> Floats:
    return x


def sigmoid(x: Floats) -> Floats:
    return np.asarray(np.exp(-np.logaddexp(0, -x)), dtype=np.float32)


def softmax(x: Floats) -> Floats:
    odds = np.exp(x - x.max())
    return np.asarray(odds / odds.sum(), dtype=np.float32)


def activation_of(config: Config) -> Activation:
    """The choice of Transformers' pipelines."""
    if config["problem_type"] == "regression":
        return identity
    if config["problem_type"] == "multi_label_classification" or config["num_labels"] == 1:
        return sigmoid
    return softmax


def score_texts(logits: Floats, activation: Activation) -> list[str]:
    """Probabilities are in percent."""
    return [f"{x:7.1%}" if activation in (sigmoid, softmax) else f"{x:7.3f}" for x in activation(logits)]


def print_classes(title: str, logits: Floats, activation: Activation, config: Config) -> None:
    scores = score_texts(logits, activation)
    print(title)
    for best in np.argsort(-logits, kind="stable")[:SHOWN_CLASSES].tolist():
        print(f"{scores[best]}  {config['id2label'].get(best, f'LABEL_{best}')}", flush=True)
