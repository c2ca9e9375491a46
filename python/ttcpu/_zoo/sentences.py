"""Turn sentences into vectors, and say how alike they are."""

from typing import Any

import numpy as np

from ttcpu._base.progress import step
from ttcpu._zoo.hub import Checkpoint, Floats, Weights
from ttcpu._zoo.task import COMPILING, Task, check_head_size, tokens_of

SENTENCES = ["A man is playing a guitar.", "Someone makes music on stage.", "The train to Paris was late."]


class Similarity(Task):
    """Prints a lone sentence's vector, or else each sentence's cosine with the first."""

    def __init__(self, checkpoint: Checkpoint, inputs: list[str]) -> None:
        super().__init__(checkpoint, inputs)
        self.config.require(hidden_act="gelu", position_embedding_type="absolute", is_decoder=False)
        check_head_size(self.config, self.config["hidden_size"] // self.config["num_attention_heads"])
        pooling = checkpoint.config("1_Pooling/config.json", optional=True)
        pooling.require(pooling_mode_max_tokens=False)
        self.first_token_only = pooling.get("pooling_mode_cls_token") or pooling.get("pooling_mode") == "cls"
        self.sentences, tokenizer = inputs or SENTENCES, checkpoint.tokenizer()
        self.ids = [tokens_of(tokenizer, each, self.config["max_position_embeddings"]) for each in self.sentences]

    def load(self, device: Any, weights: Weights) -> None:
        from ttcpu._zoo.bert import Bert

        self.model = Bert(device, self.config, weights, max(map(len, self.ids)))

    def infer(self, sentence: int = 0) -> Floats:
        tokens = self.model.encode(self.ids[sentence])
        vector = tokens[0] if self.first_token_only else tokens.mean(axis=0)
        return np.asarray(vector / np.linalg.norm(vector), dtype=np.float32)

    def show(self) -> None:
        with step(f"first sentence: {COMPILING}"):
            first = self.infer()
        if len(self.sentences) == 1:
            print(*(f"{x:.5f}" for x in first))
            return
        for n, sentence in enumerate(self.sentences):
            print(f"{first @ (self.infer(n) if n else first):6.3f}  {sentence}", flush=True)
