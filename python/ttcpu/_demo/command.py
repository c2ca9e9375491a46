"""Check the prompt, open the card, and stream the most likely continuation."""

import time
from collections.abc import Iterator
from typing import TYPE_CHECKING

from tokenizers import Tokenizer
from tokenizers.decoders import DecodeStream

from ttcpu import _switch
from ttcpu._demo import hub
from ttcpu._errors import UsageError
from ttcpu._host_channels import allow_remote_chips
from ttcpu._interrupt import guard_interrupts
from ttcpu._operations import start_features
from ttcpu._progress import notice, step
from ttcpu._settings import Settings

if TYPE_CHECKING:
    from ttcpu._demo.gpt2 import Gpt2

NEW_TOKENS = 20
WINDOW_STEP = 32  # a tile's rows
MAX_WINDOW = 256  # a token's time grows with the window
MAX_PROMPT_TOKENS = MAX_WINDOW - NEW_TOKENS


def demo(settings: Settings, prompt: str) -> None:
    check_text(prompt)
    tokenizer = hub.load_tokenizer()
    ids = encode(tokenizer, prompt)
    real = _switch.enter(settings)
    config, weights = hub.load_config(), hub.load_weights()
    if not real:
        guard_interrupts()
        allow_remote_chips()
    start_features()
    with step("opening the card"):
        import ttnn  # only now: it reads the environment

        from ttcpu._demo.gpt2 import Gpt2

        device = ttnn.open_device(device_id=0)
    with step(f"loading {hub.MODEL} into its DRAM"):
        model = Gpt2(device, config, weights, window_for(len(ids)))
    del weights
    _stream(prompt, _continuation(model, ids), tokenizer)
    ttnn.close_device(device)  # not after an interrupt, when it would wait for the queued work


def check_text(prompt: str) -> None:
    if not prompt:
        raise UsageError("the prompt is empty")
    try:
        prompt.encode()
    except UnicodeEncodeError:
        raise UsageError("the prompt is not valid UTF-8") from None


def encode(tokenizer: Tokenizer, prompt: str) -> list[int]:
    ids: list[int] = tokenizer.encode(prompt).ids
    if len(ids) > MAX_PROMPT_TOKENS:
        raise UsageError(f"the prompt has {len(ids)} tokens, and the demo takes at most {MAX_PROMPT_TOKENS}")
    return ids


def window_for(prompt_tokens: int) -> int:
    needed = prompt_tokens + NEW_TOKENS
    return needed + -needed % WINDOW_STEP


def _continuation(model: "Gpt2", ids: list[int]) -> Iterator[int]:
    with step("first token: compiling kernels, which takes minutes the first time") as report:
        token = int(model.logits(ids, report).argmax())
    yield token
    for _ in range(NEW_TOKENS - 1):
        if token == model.config["eos_token_id"]:
            return
        ids = [*ids, token]
        token = int(model.logits(ids).argmax())
        yield token


def _stream(prompt: str, tokens: Iterator[int], tokenizer: Tokenizer) -> None:
    decoder = DecodeStream(skip_special_tokens=True)
    times: list[float] = []
    for token in tokens:
        text = decoder.step(tokenizer, token) or ""  # nothing until a character is whole
        print(text if times else prompt + text, end="", flush=True)  # the prompt waits for the progress bar to go
        times.append(time.perf_counter())
    print(flush=True)
    if len(times) > 1:
        notice(f"{len(times)} tokens, {(times[-1] - times[0]) / (len(times) - 1):.2f} s each after the first")
