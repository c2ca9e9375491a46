"""Stream the most likely continuation of a text, or the most likely reply to it."""

import os
import time
from collections.abc import Iterator
from datetime import datetime
from typing import TYPE_CHECKING, Any, NoReturn

from jinja2 import TemplateError
from jinja2.sandbox import ImmutableSandboxedEnvironment
from tokenizers.decoders import DecodeStream

from ttcpu._base.errors import TtcpuError, UsageError
from ttcpu._base.progress import notice, step
from ttcpu._zoo.hub import Checkpoint, Floats, Weights
from ttcpu._zoo.rotary import head_size, rotary_angles
from ttcpu._zoo.task import COMPILING, Task, check_head_size, tokens_of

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


def window_for(prompt_tokens: int) -> int:
    needed = prompt_tokens + NEW_TOKENS
    return needed + -needed % WINDOW_STEP


class Writing(Task):
    model: "Gpt2 | Llama"
    ids: list[int]
    echo: str  # what is printed before the new text
    new_tokens: int

    def __init__(self, checkpoint: Checkpoint, inputs: list[str]) -> None:
        super().__init__(checkpoint, inputs)
        if len(inputs) > 1:
            raise UsageError(f"{checkpoint.name} takes one prompt, not {len(inputs)}: put it in quotes")
        self.tokenizer = checkpoint.tokenizer()
        ends = self.config.get("eos_token_id")
        self.ends = ends if isinstance(ends, list) else [ends]

    def infer(self) -> Floats:
        return self.model.logits(self.ids)

    def show(self) -> None:
        decoder = DecodeStream(skip_special_tokens=True)
        if self.echo:  # some tokenizers drop the space that a text's first word starts with
            decoder.step(self.tokenizer, self.ids[-1])
        times: list[float] = []
        for token in self._tokens():
            text = decoder.step(self.tokenizer, token) or ""  # nothing until a character is whole
            print(text if times else self.echo + text, end="", flush=True)  # it waits for the progress bar to go
            times.append(time.perf_counter())
        print(flush=True)
        if len(times) > 1:
            notice(f"{len(times)} tokens, {(times[-1] - times[0]) / (len(times) - 1):.2f} s each after the first")

    def _tokens(self) -> Iterator[int]:
        with step(f"first token: {COMPILING}") as report:
            ids = [*self.ids, int(self.model.logits(self.ids, report).argmax())]
        yield ids[-1]
        while ids[-1] not in self.ends and len(ids) < len(self.ids) + self.new_tokens:
            ids.append(int(self.model.logits(ids).argmax()))
            yield ids[-1]


class Continuation(Writing):
    def __init__(self, checkpoint: Checkpoint, inputs: list[str]) -> None:
        super().__init__(checkpoint, inputs)
        self.config.require(
            activation_function="gelu_new", scale_attn_weights=True, scale_attn_by_inverse_layer_idx=False
        )
        check_head_size(self.config, self.config["n_embd"] // self.config["n_head"])
        self.echo, self.new_tokens = inputs[0] if inputs else STORY, NEW_TOKENS
        self.ids = tokens_of(self.tokenizer, self.echo, min(MAX_WINDOW, self.config["n_positions"]) - NEW_TOKENS)

    def load(self, device: Any, weights: Weights) -> None:
        from ttcpu._zoo.gpt2 import Gpt2

        self.model = Gpt2(device, self.config, weights, window_for(len(self.ids)))


class Chat(Writing):
    """A model without a chat template continues the prompt."""

    def __init__(self, checkpoint: Checkpoint, inputs: list[str]) -> None:
        super().__init__(checkpoint, inputs)
        self.config.require(hidden_act="silu")
        check_head_size(self.config, head_size(self.config), multiple=64)
        rotary_angles(self.config, 1)  # refuses what it cannot compute
        self.device_options, self.new_tokens = {"trace_region_size": TRACE_BYTES}, REPLY_TOKENS
        chat = as_chat(checkpoint, inputs[0] if inputs else QUESTION)
        self.echo = "" if chat else inputs[0] if inputs else STORY
        self.ids = tokens_of(self.tokenizer, chat or self.echo, CONTEXT - REPLY_TOKENS, add_special_tokens=not chat)

    def load(self, device: Any, weights: Weights) -> None:
        from ttcpu._zoo.llama import Llama

        self.model = Llama(
            device, self.config, weights, CONTEXT, traced="TT_METAL_SLOW_DISPATCH_MODE" not in os.environ
        )


def as_chat(checkpoint: Checkpoint, message: str) -> str | None:
    """The text from which the model writes its reply, by its own template."""
    settings = checkpoint.config("tokenizer_config.json", optional=True)
    template = settings.get("chat_template")
    if isinstance(template, list):
        template = {each["name"]: each["template"] for each in template}.get("default")
    if not template and (file := checkpoint.find("chat_template.jinja")):
        template = file.read_text(encoding="utf-8")
    if not template:
        return None
    marks = {key: x["content"] if isinstance(x, dict) else x for key, x in settings.items() if key.endswith("_token")}
    jinja = ImmutableSandboxedEnvironment(trim_blocks=True, lstrip_blocks=True, extensions=["jinja2.ext.loopcontrols"])
    try:
        return jinja.from_string(template).render(
            messages=[{"role": "user", "content": message}],
            add_generation_prompt=True,
            raise_exception=_refuse,
            strftime_now=datetime.now().strftime,
            **marks,
        )
    except TemplateError as error:
        raise TtcpuError(f"the chat template of {checkpoint.name} fails: {error}") from error


def _refuse(reason: str) -> NoReturn:
    raise TemplateError(reason)
