"""Choose each next token as Transformers' `generate` does when it does not sample."""

from typing import Any

import numpy as np

from ttcpu._base.progress import notice
from ttcpu._zoo.hub import Checkpoint, Config
from ttcpu._zoo.weights import Floats

FILE = "generation_config.json"
FOLLOWED = (
    "eos_token_id repetition_penalty no_repeat_ngram_size bad_words_ids suppress_tokens begin_suppress_tokens "
    "min_length min_new_tokens"
)
# The demo never samples, and sets the length itself.
OVERRIDDEN = (
    "do_sample temperature top_k top_p top_h min_p typical_p epsilon_cutoff eta_cutoff max_length max_new_tokens"
)
WITHOUT_EFFECT = (
    "_from_model_config _commit_hash transformers_version bos_token_id pad_token_id decoder_start_token_id "
    "early_stopping length_penalty diversity_penalty low_memory renormalize_logits remove_invalid_values "
    "use_cache cache_config max_cache_len prefill_chunk_size compile_config disable_compile "
    "return_dict_in_generate output_attentions output_hidden_states output_scores output_logits "
    "num_assistant_tokens num_assistant_tokens_schedule assistant_confidence_threshold assistant_lookbehind "
    "target_lookbehind prompt_lookup_num_tokens max_matching_ngram_size"
)
NEUTRAL = {
    "num_beams": 1,
    "num_beam_groups": 1,
    "num_return_sequences": 1,
    "penalty_alpha": 0,
    "guidance_scale": 1,
    "encoder_repetition_penalty": 1,
    "encoder_no_repeat_ngram_size": 0,
    "token_healing": False,
    "is_assistant": False,
    "use_mtp": False,
}


class Generation:
    def __init__(self, checkpoint: Checkpoint) -> None:
        settings = _read_settings(checkpoint)
        if "quantized" in str(settings.get("cache_implementation")):
            raise settings.refusal("cache_implementation")
        known = f"{FOLLOWED} {OVERRIDDEN} {WITHOUT_EFFECT} cache_implementation".split()
        settings.allow_only(*known, **NEUTRAL)
        with checkpoint.reading("the generation settings"):
            self.ends = _tokens(settings.get("eos_token_id", []))
            self.suppressed = _tokens(settings.get("suppress_tokens", []))
            self.suppressed_first = _tokens(settings.get("begin_suppress_tokens", []))
            phrases = map(_tokens, settings.get("bad_words_ids", []))
            self.banned = [each for each in phrases if each and not (len(each) == 1 and each[0] in self.ends)]
            self.penalty = float(settings.get("repetition_penalty", 1))
            self.ngram = int(settings.get("no_repeat_ngram_size", 0))
            self.fewest_new = int(settings.get("min_new_tokens", 0))
            self.fewest = 0 if "min_new_tokens" in settings else int(settings.get("min_length", 0))
        if self.penalty <= 0:
            raise settings.refusal("repetition_penalty", "which must be above 0")
        if settings.get("do_sample"):
            notice(f"{settings.source} has do_sample, but the demo always takes the most likely token")

    def choose(self, logits: Floats, prompt: list[int], new: list[int]) -> int:
        ids, scores = prompt + new, logits.copy()
        scores[ids] = np.where(scores[ids] < 0, scores[ids] * self.penalty, scores[ids] / self.penalty)
        phrases = list(self.banned)
        if self.ngram > 0:
            phrases += [ids[n : n + self.ngram] for n in range(len(ids) - self.ngram + 1)]
        barred = [last for *start, last in phrases if not start or ids[-len(start) :] == start]
        barred += self.suppressed if new else self.suppressed + self.suppressed_first
        if len(ids) < self.fewest or len(new) < self.fewest_new:
            barred += self.ends
        scores[np.isin(np.arange(len(scores)), barred)] = -np.inf
        return int(scores.argmax())


def _read_settings(checkpoint: Checkpoint) -> Config:
    """Those that are set, of the settings that Transformers knows. It too passes over a publisher's own."""
    from transformers import GenerationConfig

    file = FILE if checkpoint.find(FILE) else "config.json"
    stored = checkpoint.settings(file)
    with checkpoint.reading(file):
        parsed = (
            GenerationConfig.from_dict(dict(stored)) if file == FILE else GenerationConfig.from_model_config(stored)
        )
    values = {key: getattr(parsed, key) for key in vars(GenerationConfig())}
    return Config(stored.source, {key: value for key, value in values.items() if value is not None})


def _tokens(value: Any) -> list[int]:
    return [int(token) for token in (value if isinstance(value, list) else [value])]
