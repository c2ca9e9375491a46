"""Text into tokens, by the tokenizer that Transformers makes of a checkpoint."""

from typing import Any

from ttcpu._base.errors import TtcpuError, UsageError
from ttcpu._zoo.families import parsed_config
from ttcpu._zoo.hub import Checkpoint, Config


def check_text(prompt: str) -> None:
    if not prompt:
        raise UsageError("the prompt is empty")
    try:
        prompt.encode()
    except UnicodeEncodeError:
        raise UsageError("the prompt is not valid UTF-8") from None


def read_tokenizer(checkpoint: Checkpoint) -> Any:
    from transformers import AutoTokenizer

    checkpoint.settings("tokenizer_config.json", optional=True)  # refuses a tokenizer with code of its own
    config = parsed_config(checkpoint)
    with checkpoint.reading("the tokenizer"):
        tokenizer = AutoTokenizer.from_pretrained(checkpoint.location, config=config, trust_remote_code=False)
    # Without a vocabulary, Transformers makes a tokenizer that knows only its special tokens.
    if not any(map(checkpoint.find, ("tokenizer.json", *tokenizer.vocab_files_names.values()))):
        raise TtcpuError(f"{checkpoint.name} has no tokenizer.json, and no other vocabulary")
    return tokenizer


def check_tokens(config: Config, ids: list[int], most: int) -> None:
    if len(ids) > most:
        raise UsageError(f"the prompt has {len(ids)} tokens, and the demo takes at most {most}")
    if not ids:
        raise UsageError("the prompt has no tokens")
    if max(ids) >= config["vocab_size"]:
        raise config.refusal("vocab_size", f"but its tokenizer gives the token {max(ids)}")
