"""Stream the most likely continuation of a text, or the most likely reply to it."""

import time
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from ttcpu._base import variables
from ttcpu._base.errors import UsageError
from ttcpu._base.progress import notice, step
from ttcpu._zoo import layouts
from ttcpu._zoo.generation import Generation
from ttcpu._zoo.hub import Checkpoint, Config
from ttcpu._zoo.rotary import rotary_angles
from ttcpu._zoo.task import COMPILING, Task
from ttcpu._zoo.tokens import check_tokens, read_tokenizer
from ttcpu._zoo.weights import Floats, Weights

if TYPE_CHECKING:
    from ttcpu._zoo.gpt2 import Gpt2
    from ttcpu._zoo.llama import Llama

STORY = "Once upon a time, a small computer"
QUESTION = "What is the capital of France?"

NEW_TOKENS = 20
WINDOW_STEP = 32  # a tile's rows
MAX_WINDOW = 256  # a token's time grows with the window
REPLY_TOKENS = 64
CONTEXT = 1024
TRACE_BYTES = 64 << 20
CLEAN_UP_REACH = 8  # a tokenizer that makes "don't" of "do n ' t" may still change this many characters


def window_for(prompt_tokens: int) -> int:
    needed = prompt_tokens + NEW_TOKENS
    return needed + -needed % WINDOW_STEP


class Writing(Task):
    """A model with a chat template replies to the prompt, and one without continues it."""

    model: "Gpt2 | Llama"
    new_tokens: int

    def __init__(self, checkpoint: Checkpoint, config: Config, inputs: list[str], context: int) -> None:
        super().__init__(checkpoint, config, inputs)
        if len(inputs) > 1:
            raise UsageError(f"{checkpoint.name} takes one prompt, not {len(inputs)}: put it in quotes")
        self.tokenizer, self.generation = read_tokenizer(checkpoint), Generation(checkpoint)
        self.echo = ""  # what is printed before the new text
        self.ids: list[int]
        if self.tokenizer.chat_template:
            chat = [{"role": "user", "content": inputs[0] if inputs else QUESTION}]
            with checkpoint.reading("the chat template"):
                self.ids = self.tokenizer.apply_chat_template(chat, add_generation_prompt=True, return_dict=False)
        else:
            self.echo = inputs[0] if inputs else STORY
            with checkpoint.reading("the tokenizer"):
                self.ids = self.tokenizer.encode(self.echo, verbose=False)
        check_tokens(config, self.ids, context - self.new_tokens)

    def infer(self) -> Floats:
        return self.model.logits(self.ids)

    def show(self) -> None:
        before = self.ids if self.echo else []  # some tokenizers drop the space that a text's first word starts with
        skipped, shown, text = len(self._decode(before)), 0, ""
        unsettled = CLEAN_UP_REACH if self.tokenizer.clean_up_tokenization_spaces else 0
        times: list[float] = []
        for new in self._replies():
            text = self._decode(before + new)[skipped:]
            settled = max(len(text.rstrip("\N{REPLACEMENT CHARACTER}")) - unsettled, shown)  # whole characters
            print("" if times else self.echo, text[shown:settled], sep="", end="", flush=True)  # after the progress bar
            shown = settled
            times.append(time.perf_counter())
        print(text[shown:], flush=True)
        if len(times) > 1:
            notice(f"{len(times)} tokens, {(times[-1] - times[0]) / (len(times) - 1):.2f} s each after the first")

    def _decode(self, ids: list[int]) -> str:
        return str(self.tokenizer.decode(ids, skip_special_tokens=True))

    def _replies(self) -> Iterator[list[int]]:
        """The new tokens so far, after each one."""
        with step(f"first token: {COMPILING}") as report:
            new = [self.generation.choose(self.model.logits(self.ids, report), self.ids, [])]
        yield new
        while new[-1] not in self.generation.ends and len(new) < self.new_tokens:
            new = [*new, self.generation.choose(self.model.logits(self.ids + new), self.ids, new)]
            yield new


class Gpt2Writing(Writing):
    new_tokens = NEW_TOKENS

    def __init__(self, checkpoint: Checkpoint, config: Config, inputs: list[str]) -> None:
        super().__init__(checkpoint, config, inputs, min(MAX_WINDOW, config["n_positions"]))
        self.layout = layouts.gpt2(config)

    def load(self, device: Any, weights: Weights) -> None:
        from ttcpu._zoo.gpt2 import Gpt2

        self.model = Gpt2(device, self.config, weights, window_for(len(self.ids)))


class LlamaWriting(Writing):
    new_tokens = REPLY_TOKENS

    def __init__(self, checkpoint: Checkpoint, config: Config, inputs: list[str]) -> None:
        if config["num_key_value_heads"] < 1 or config["num_attention_heads"] % config["num_key_value_heads"]:
            raise config.refusal("num_key_value_heads", "which does not divide num_attention_heads")
        with checkpoint.reading("rope_parameters in config.json"):
            rotary_angles(config, 1)  # refuses what it cannot compute
        super().__init__(checkpoint, config, inputs, CONTEXT)
        self.layout, self.device_options = layouts.llama(config), {"trace_region_size": TRACE_BYTES}

    def load(self, device: Any, weights: Weights) -> None:
        from ttcpu._zoo.llama import Llama

        self.model = Llama(device, self.config, weights, CONTEXT, traced=not variables.SLOW_DISPATCH.exists())
