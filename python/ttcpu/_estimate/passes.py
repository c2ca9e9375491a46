"""Runs a miniature through `ttcpu.compile` under the timing model: its prompt, and one new token."""

import contextlib
import io
import math
from collections.abc import Callable
from typing import Any, NamedTuple

import torch
from transformers.cache_utils import EncoderDecoderCache

from ttcpu._base.errors import TtcpuError
from ttcpu._base.progress import step
from ttcpu._estimate.layers import stands_for
from ttcpu._estimate.memory import TILE
from ttcpu._estimate.miniature import Miniature
from ttcpu._estimate.times import Parts, Time, whole_model
from ttcpu._frameworks.torch.model import compile_model, compiler_of
from ttcpu._frameworks.torch.precision import Precision
from ttcpu._profile.block import Launch, profile

# What one pass may cost to simulate. A larger one is run in part, and scaled.
MOST_MULTIPLIES, MOST_ROWS = 2**37, 2048
MOST_CACHED, MOST_SEQUENCES = 2**26, 64
MOST_WEIGHTS = 2**31
SHORT_PASS = 2**33  # multiplies; in a longer one, loading the programs takes no time to speak of


class Size(NamedTuple):
    batch: int
    length: int


def prompt_size(miniature: Miniature, asked: Size) -> Size:
    most = MOST_MULTIPLIES / max(miniature.work, 1)
    if not miniature.reads_tokens:
        return Size(min(asked.batch, _power_of_two(min(most / 8, MOST_SEQUENCES))), asked.length)
    rows = _power_of_two(min(max(most, TILE), MOST_ROWS))
    length = min(asked.length, rows)
    return Size(min(asked.batch, max(rows // length, 1)), length)


def token_size(miniature: Miniature, asked: Size) -> Size:
    batch = min(asked.batch, MOST_SEQUENCES)
    each = sum(math.prod(shape) for shapes in miniature.cache_shapes(batch, 1) for shape in shapes)
    return Size(batch, min(asked.length, _power_of_two(max(MOST_CACHED / max(each, 1), 8 * TILE))))


def launches_of(work: Callable[[], object]) -> list[Launch]:
    with contextlib.redirect_stderr(io.StringIO()), profile() as timed:  # its summary is not the model's
        work()
    return timed.launches


class Passes:
    def __init__(self, miniature: Miniature, precision: Precision, asked: Size) -> None:
        self.miniature, self.asked = miniature, asked
        self.prompt_size = prompt_size(miniature, asked)
        self.token_size = token_size(miniature, asked) if miniature.generates else None
        self._experts_of_a_token = Time()
        self._fallbacks: set[Any] = set()
        torch.manual_seed(0)
        miniature.keep_chosen_experts()
        tensors = (*miniature.model.parameters(), *miniature.model.buffers())
        if (count := sum(x.numel() for x in tensors)) > MOST_WEIGHTS:
            raise TtcpuError(f"it fits, but its distinct layers have {count:,} weights, too many to simulate")
        with step("making random weights for its distinct layers"):
            miniature.fill()
        names = {name: stands_for(miniature.stacks, name)[0] for name, _ in miniature.model.named_modules()}
        weights, fidelity = (
            {name: value for name, whole in names.items() if (value := setting(whole))}
            for setting in (precision.weights, precision.fidelity)
        )
        self.model = compile_model(miniature.model, weights, fidelity)

    def token(self) -> Parts:
        """The first call loads weights and programs. The second replays a trace, as each later token would."""
        miniature, size = self.miniature, self.token_size
        assert size
        arguments = self._token_arguments(size)
        with step(f"running token {size.length:,}"):
            self._call(arguments)
            launches = self._timed(arguments)
        groups, longer = self.asked.batch / size.batch, self.asked.length / size.length
        self._experts_of_a_token = whole_model(miniature, launches, lambda *_: 1).get("experts", Time())
        more = self._more_experts(size.batch)
        return whole_model(
            miniature,
            launches,
            lambda part, attends: groups * (longer if attends else more if part == "experts" else 1),
        )

    def prompt(self) -> Parts:
        """After `token`, if there are tokens."""
        miniature, size = self.miniature, self.prompt_size
        is_long = miniature.work * size.batch * size.length > SHORT_PASS
        what = f"{size.batch} x {size.length:,} tokens" if miniature.reads_tokens else f"a batch of {size.batch}"
        with step(f"running {what}"):
            if not (is_long and miniature.generates and not miniature.has_encoder):
                self._call(miniature.prompt(*size))
            launches = self._timed(miniature.prompt(*size))
        groups = self.asked.batch / size.batch
        longer = self.asked.length / size.length if miniature.reads_tokens else 1

        def growth(part: str, attends: bool) -> float:
            return groups * (longer**2 if attends else longer if part != "head" or miniature.scores_every_token else 1)

        parts = whole_model(miniature, launches, growth)
        if "experts" in parts:  # the weights of each one that is chosen are read, however few tokens it gets
            reading = self._experts_of_a_token.times(self._more_experts(math.prod(self.asked)))
            parts["experts"] = max(parts["experts"], reading)
        return parts

    def left_to_the_cpu(self) -> list[dict[str, Any]]:
        return [
            {
                "operation": each.operation,
                "module": stands_for(self.miniature.stacks, each.module)[0],
                "reason": each.reason,
            }
            for each in sorted(self._fallbacks)
        ]

    def _call(self, arguments: dict[str, Any]) -> None:
        from ttcpu._frameworks.torch.run import Run  # only now: ttnn reads the environment

        compiler = compiler_of(self.model)
        fixed_shapes = torch._dynamo.config.patch(automatic_dynamic_shapes=False)  # which compile sooner
        with torch.no_grad(), fixed_shapes, compiler.running_by(Run) as untraced:
            self.model(**arguments)
        self._fallbacks.update(untraced, *(program.fallbacks for program in compiler.programs.values()))

    def _timed(self, arguments: dict[str, Any]) -> list[Launch]:
        if not (launches := launches_of(lambda: self._call(arguments))):
            raise TtcpuError("it fits, but none of its work ran on the card, so there is no time to tell")
        return launches

    def _more_experts(self, tokens: int) -> float:
        return max((each.active(tokens) / each.chosen for each in self.miniature.experts.values()), default=1)

    def _token_arguments(self, size: Size) -> dict[str, Any]:
        """With a cache of random keys and values, which two tokens fill."""
        from ttcpu._frameworks.torch.kv_cache import CardLayer  # only now: ttnn reads the environment

        miniature, cache = self.miniature, self.miniature.new_cache()
        shapes = miniature.cache_shapes(size.batch, max(size.length - 2, 1))
        cache.layers = [
            CardLayer(_random(keys), _random(values), layer.is_sliding)
            for layer, (keys, values) in zip(cache.layers, shapes, strict=True)
        ]
        if not miniature.has_encoder:
            return {"input_ids": miniature.tokens(size.batch), **miniature.generation_options(cache)}
        cross = miniature.new_cache()
        for layer, each in zip(cross.layers, miniature.cache_shapes(*size, is_cross=True), strict=True):
            layer.update(*map(_random, each))
        length, width = miniature.encoded_shape
        return {
            "decoder_input_ids": miniature.tokens(size.batch),
            "encoder_outputs": (_random((size.batch, size.length if miniature.reads_tokens else length, width)),),
            **miniature.generation_options(EncoderDecoderCache(cache, cross)),
        }


def _random(shape: tuple[int, ...]) -> torch.Tensor:
    return torch.randn(shape, dtype=torch.bfloat16)


def _power_of_two(most: float) -> int:
    return 1 << max(int(most).bit_length() - 1, 0)
