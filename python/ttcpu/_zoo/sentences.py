"""What BERT makes of sentences: vectors and how alike they are, classes, or how well each answers the first."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ttcpu._base.errors import UsageError
from ttcpu._base.progress import notice, step
from ttcpu._zoo import layouts
from ttcpu._zoo import sentence_modules as modules
from ttcpu._zoo.hub import Checkpoint, Config
from ttcpu._zoo.scores import Activation, activation_of, identity, print_classes, score_texts, sigmoid
from ttcpu._zoo.task import COMPILING, Task
from ttcpu._zoo.tokens import check_tokens, read_tokenizer
from ttcpu._zoo.weights import Floats, Weights, read_weights

SENTENCES = ["A man is playing a guitar.", "Someone makes music on stage.", "The train to Paris was late."]
SIMILARITIES: dict[str, Callable[[Floats, Floats], Any]] = {
    "cosine": np.dot,  # of vectors of length 1
    "dot": np.dot,
    "euclidean": lambda a, b: -np.linalg.norm(a - b),
    "manhattan": lambda a, b: -np.abs(a - b).sum(),
}


class Text(NamedTuple):
    ids: list[int]
    segments: list[int]  # for each token, which text of a pair it is in


class Reading(Task):
    texts: list[Text]

    def __init__(self, checkpoint: Checkpoint, config: Config, inputs: list[str], classifier: bool) -> None:
        super().__init__(checkpoint, config, inputs)
        self.sentences, self.layout = inputs or SENTENCES, layouts.bert(config, classifier)
        self.tokenizer, settings = read_tokenizer(checkpoint), modules.input_settings(checkpoint, classifier)
        self.lower_case, self.cut_at = settings.get("do_lower_case"), modules.count_in(settings, "max_seq_length")

    def cut_long_texts(self) -> None:
        """As sentence-transformers does. For any other checkpoint, a text that is too long is an error."""
        self.cut_at = self.cut_at or min(self.tokenizer.model_max_length, self.config["max_position_embeddings"])

    def tokenized(self, *pair: str) -> Text:
        parts = [each.lower() if self.lower_case else each for each in pair]
        with self.checkpoint.reading("the tokenizer"):
            tokens = self.tokenizer(*parts, verbose=False)
            if self.cut_at and len(tokens["input_ids"]) > self.cut_at:
                notice(f"{self.checkpoint.name} reads only {self.cut_at} of a text's {len(tokens['input_ids'])} tokens")
                tokens = self.tokenizer(*parts, truncation=True, max_length=self.cut_at)
        ids = tokens["input_ids"]
        check_tokens(self.config, ids, self.config["max_position_embeddings"])
        segments = tokens.get("token_type_ids", [0] * len(ids))
        if max(segments) >= self.config["type_vocab_size"]:
            raise self.config.refusal("type_vocab_size", f"but its tokenizer gives the token type {max(segments)}")
        return Text(ids, segments)

    def load(self, device: Any, weights: Weights) -> None:
        from ttcpu._zoo.bert import Bert

        self.model = Bert(device, self.config, weights, max(len(text.ids) for text in self.texts))


class Similarity(Reading):
    """Prints a lone sentence's vector, or else each sentence's likeness to the first."""

    def __init__(self, checkpoint: Checkpoint, config: Config, inputs: list[str]) -> None:
        self.pooling, self.steps = modules.read_embedding(checkpoint, config["hidden_size"])
        self.dense_layers = [each for each in self.steps if isinstance(each, modules.Dense)]
        settings = modules.model_settings(checkpoint, "SentenceTransformer", "similarity_fn_name", "truncate_dim")
        self.measure = settings.choice("similarity_fn_name", [*SIMILARITIES, None], None) or "cosine"
        self.width, prompt = modules.count_in(settings, "truncate_dim"), modules.default_prompt(settings)
        super().__init__(checkpoint, config, inputs, classifier=False)
        if checkpoint.find(modules.MODULES):
            self.cut_long_texts()
        self.texts = [self.tokenized(prompt + each) for each in self.sentences]
        self.skipped = 0  # the tokens that pooling leaves out
        if prompt and not self.pooling.includes_prompt:
            ids = self.tokenized(prompt).ids
            self.skipped = len(ids) - (ids[-1] in self.tokenizer.all_special_ids)
        if any(len(text.ids) <= self.skipped for text in self.texts):
            raise UsageError("a sentence has no tokens after the checkpoint's prompt")

    def weights(self) -> Weights:
        weights = super().weights()
        for dense in self.dense_layers:
            stored = read_weights(self.checkpoint, dense.layout, dense.folder)
            weights.update({f"{dense.folder}/{name}": x for name, x in stored.items()})
        return weights

    def load(self, device: Any, weights: Weights) -> None:
        super().load(device, weights)
        for dense in self.dense_layers:
            self.model.load_linear(weights, dense.name)

    def infer(self, sentence: int = 0) -> Floats:
        vector = self.pooling(self.model.encode(*self.texts[sentence]), self.skipped)
        for each in self.steps:
            if isinstance(each, modules.Dense):
                vector = each.activation(self.model.project(vector, each.name))
            else:
                vector = _unit(vector)
        vector = vector[: self.width]
        return _unit(vector) if self.measure == "cosine" else vector

    def show(self) -> None:
        with step(f"first sentence: {COMPILING}"):
            first = self.infer()
        if len(self.sentences) == 1:
            print(*(f"{x:.5f}" for x in first))
            return
        for n, sentence in enumerate(self.sentences):
            print(f"{SIMILARITIES[self.measure](first, self.infer(n) if n else first):6.3f}  {sentence}", flush=True)


class TextClassification(Reading):
    """Prints each sentence's classes. A cross-encoder takes each further sentence as a pair with the first."""

    def __init__(self, checkpoint: Checkpoint, config: Config, inputs: list[str]) -> None:
        after = modules.modules_after_the_model(checkpoint)
        if after:
            raise modules.refused_module(checkpoint, after[0], "and the demo runs none after a classifier")
        settings = modules.model_settings(checkpoint, "CrossEncoder", "activation_fn", "keep_in_fp32_modules")
        super().__init__(checkpoint, config, inputs, classifier=True)
        named = _cross_encoder_activation(settings, config)
        marked = bool(named or settings or after is not None or "sentence_transformers" in config)
        if marked and len(self.sentences) < 2:
            raise UsageError(f"{checkpoint.name} is a cross-encoder: give it a query, and the texts to score for it")
        # Early cross-encoders bear no mark but their single output.
        self.paired = marked or (config["num_labels"] == 1 and len(self.sentences) > 1)
        self.activation = activation_of(config)
        if marked:
            self.activation = named or (sigmoid if config["num_labels"] == 1 else identity)
            self.cut_long_texts()
        if self.paired:
            query = modules.default_prompt(settings) + self.sentences[0]
            self.texts = [self.tokenized(query, each) for each in self.sentences[1:]]
        else:
            self.texts = [self.tokenized(each) for each in self.sentences]

    def infer(self, text: int = 0) -> Floats:
        return self.model.logits(*self.texts[text])

    def show(self) -> None:
        if self.paired:
            notice("each further text is scored as a pair with the first")
        with step(f"first text: {COMPILING}"):
            first = self.infer()
        if self.paired:
            print(self.sentences[0])
        for n, sentence in enumerate(self.sentences[1:] if self.paired else self.sentences):
            logits = self.infer(n) if n else first
            if self.paired and len(logits) == 1:
                print(f"{score_texts(logits, self.activation)[0]}  {sentence}", flush=True)
            else:
                print_classes(sentence, logits, self.activation, self.config)


def _cross_encoder_activation(settings: Config, config: Config) -> Activation | None:
    """From the newest of the three places where sentence-transformers has kept it."""
    nested = config.get("sentence_transformers")
    for source, key in (
        (settings, "activation_fn"),
        (Config(config.source, nested if isinstance(nested, dict) else {}), "activation_fn"),
        (config, "sbert_ce_default_activation_function"),
    ):
        if source.get(key):
            return modules.named_activation(source, key)
    return None


def _unit(vector: Floats) -> Floats:
    return np.asarray(vector / max(float(np.linalg.norm(vector)), 1e-12), dtype=np.float32)
