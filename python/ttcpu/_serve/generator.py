"""The model as Tenstorrent's vLLM plug-in expects one: docs/vllm-interface.md of tenstorrent/tt-transformers.

Nothing here knows of vLLM, or of whether the card is real.
"""

from typing import Any, ClassVar

import torch

from ttcpu._base.errors import TtcpuError, UsageError
from ttcpu._frameworks.api import compile
from ttcpu._frameworks.torch.model import compiler_of
from ttcpu._frameworks.torch.run import Run
from ttcpu._frameworks.torch.trace import Trace
from ttcpu._serve.decoder import Decoder
from ttcpu._serve.limits import CACHED_TOKENS, MOST_SEQUENCES, PAGE_SIZES
from ttcpu._serve.paged_attention import NO_POSITION, TABLE_ALIGNMENT, PagedCache, Step

BATCHES = (1, 4, 16, MOST_SEQUENCES)  # each has a trace, and attention costs as much for an empty place
MOST_CAPTURES = 4


class _Launching(Run):
    """`ttcpu.compile` keeps no trace for a runner other than its own."""


class Generator:
    model_capabilities: ClassVar = {
        "supports_prefix_caching": True,
        "supports_async_decode": False,
        "supports_sample_on_device": False,
    }
    requires_prefill_trace_warmup = True

    def __init__(self, decoder: Decoder, device: Any, max_batch_size: int) -> None:
        self.decoder, self.device, self.max_batch_size = decoder, device, max_batch_size
        self.batches = sorted({min(size, max_batch_size) for size in BATCHES})
        self.compiled: Any = compile(decoder, device=device)
        self.cache: PagedCache | None = None
        self.page_size = self.table_width = 0
        self._traced: list[int] = []  # the kinds of step that warm-up has captured

    @classmethod
    def initialize_vllm_model(
        cls,
        hf_config: Any,
        mesh_device: Any,
        max_batch_size: int,
        max_seq_len: int,
        n_layers: int | None = None,
        tt_data_parallel: int = 1,
        optimizations: str | None = None,
        **loading: Any,
    ) -> "Generator":
        """Weights are bfloat16 under either choice of `optimizations`. `loading` goes to `from_pretrained`."""
        _check_size(mesh_device.get_num_devices(), tt_data_parallel, max_batch_size)
        if n_layers is not None:
            raise UsageError("n_layers cannot be honoured: all of the model's layers run")
        loading.setdefault("revision", getattr(hf_config, "_commit_hash", None))
        return cls(Decoder(hf_config, max_seq_len, **loading), mesh_device, max_batch_size)

    @classmethod
    def get_max_tokens_all_users(
        cls,
        model_name: str = "",
        num_devices: int = 1,
        tt_data_parallel: int = 1,
        max_model_len: int = 0,
        max_num_seqs: int = 1,
        **_others: Any,
    ) -> int:
        _check_size(num_devices, tt_data_parallel, max_num_seqs)
        return min(max_model_len * max_num_seqs, max(max_model_len, CACHED_TOKENS))

    def allocate_kv_cache(self, kv_cache_shape: tuple[int, ...], dtype: torch.dtype, num_layers: int) -> PagedCache:
        pages, heads, page_size, width = kv_cache_shape
        given, own = (num_layers, heads, width), (self.decoder.layers, self.decoder.kv_heads, self.decoder.width)
        if given != own:
            raise UsageError(f"the KV cache's layers, heads and width are {given}, and the model's are {own}")
        if page_size not in PAGE_SIZES:
            raise UsageError(f"--block-size cannot be {page_size}; choose from {', '.join(map(str, PAGE_SIZES))}")
        if dtype != torch.bfloat16:
            raise UsageError(f"the KV cache is bfloat16, and cannot be {dtype}")
        longest = -(-self.decoder.max_length // page_size)
        self.page_size, self.table_width = page_size, longest + -longest % TABLE_ALIGNMENT
        try:
            # TT-NN takes no table that is wider than the cache is long.
            self.cache = PagedCache(self.device, (max(pages, self.table_width), heads, page_size, width), num_layers)
        except RuntimeError as error:
            if "Out of Memory" not in str(error):
                raise
            raise TtcpuError(f"a KV cache of {pages * page_size} tokens does not fit on the card") from error
        return self.cache

    def warmup_model_prefill(self, *, kv_cache: Any, enable_trace: bool, **others: Any) -> None:
        self._check(kv_cache, others)
        self._warm_up([0], enable_trace)

    def warmup_model_decode(self, *, kv_cache: Any, enable_trace: bool, **others: Any) -> None:
        self._check(kv_cache, others)
        self._warm_up(self.batches, enable_trace)

    def prefill_forward(
        self,
        tokens: torch.Tensor,
        page_table: torch.Tensor,
        *,
        kv_cache: Any,
        enable_trace: bool,
        prompt_lens: Any = None,
        start_pos: Any = None,
        **others: Any,
    ) -> torch.Tensor:
        """The logits after each row's last token, as [rows, 1, vocabulary]."""
        self._check(kv_cache, others)
        last = []
        for n, row in enumerate(tokens):
            end = len(row) if prompt_lens is None else int(prompt_lens[n])
            start = 0 if start_pos is None else int(start_pos[n])
            for first in self.pages_of(start, end):
                logits = self.prefill_page(row[:end], first, page_table[n], enable_trace)
            last.append(logits[-1:])
        return torch.stack(last)

    def pages_of(self, start: int, end: int) -> range:
        """Their first positions. A page that was begun is computed again, to the same bits."""
        return range(start - start % self.page_size, end, self.page_size)

    def prefill_page(self, tokens: torch.Tensor, first: int, pages: torch.Tensor, enable_trace: bool) -> torch.Tensor:
        """The logits after each of a sequence's `tokens` in the page that starts at `first`."""
        new = tokens[first : first + self.page_size]
        return self._step(0, new, torch.arange(first, first + len(new)), pages[None], enable_trace)

    def decode_forward(
        self,
        tokens: torch.Tensor,
        start_pos: torch.Tensor,
        page_table: torch.Tensor,
        *,
        kv_cache: Any,
        enable_trace: bool,
        read_from_device: bool = True,
        **others: Any,
    ) -> tuple[torch.Tensor, None]:
        """Logits as [rows, 1, vocabulary], on the host in either case. A row at the position -1 gets zeros."""
        self._check(kv_cache, others)
        live = start_pos != NO_POSITION
        batch = next(size for size in self.batches if size >= live.sum())
        logits = self._step(batch, tokens.flatten()[live], start_pos[live], page_table[live], enable_trace)
        result = logits.new_zeros(len(live), 1, logits.shape[1])
        result[live, 0] = logits
        return result, None

    def read_decode_output(self, tt_out: Any, *, async_read: bool = False) -> Any:
        return (tt_out, []) if async_read else tt_out

    def process_decode_output_host(self, tt_out: Any, *, is_tokens: bool = False) -> Any:
        return tt_out

    def cleanup(self) -> None:
        self.compiled = self.cache = None

    @property
    def can_trace(self) -> bool:
        """Known after a first step. Not where `ttcpu.compile` has left an operation to the CPU."""
        return compiler_of(self.compiled).can_trace

    @property
    def traces(self) -> list[Trace]:
        return compiler_of(self.compiled).traces

    def _check(self, kv_cache: Any, others: dict[str, Any]) -> None:
        if kv_cache is None or kv_cache is not self.cache:
            raise UsageError("kv_cache is not what allocate_kv_cache gave")
        if others.get("can_sample_on_device") or others.get("sampling_params") is not None:
            raise UsageError("the model does not sample on the card")

    def _warm_up(self, kinds: list[int], enable_trace: bool) -> None:
        """These steps write only to page 0, which vLLM gives to no request."""
        if enable_trace:
            kinds = self._traced = [*dict.fromkeys([*self._traced, *kinds])]
        zero = torch.zeros(1, dtype=torch.int64)
        for _ in range(MOST_CAPTURES):  # what one capture allocates makes those before it unsafe
            for sequences in kinds:
                self._step(sequences, zero, zero, zero[None], enable_trace)
            if not enable_trace or (len(self.traces) >= len(kinds) and all(each.is_safe() for each in self.traces)):
                return

    def _step(
        self, sequences: int, tokens: torch.Tensor, positions: torch.Tensor, table: torch.Tensor, enable_trace: bool
    ) -> torch.Tensor:
        assert self.cache is not None
        rows, table = len(tokens), table[:, : self.table_width]
        all_tokens, all_positions = torch.zeros(self.page_size).long(), torch.full((self.page_size,), NO_POSITION)
        all_pages = torch.zeros(self.max_batch_size, self.table_width, dtype=torch.int32)
        all_tokens[:rows], all_positions[:rows], all_pages[: len(table), : table.shape[1]] = tokens, positions, table
        with torch.no_grad(), compiler_of(self.compiled).running_by(Run if enable_trace else _Launching):
            step = Step(self.cache.handle, torch.tensor(sequences), all_positions, all_pages)
            logits = self.compiled(all_tokens, *step)
        if enable_trace and not self.can_trace:
            raise TtcpuError("a trace was asked for, but dispatch is slow, or operations were left to the CPU")
        return logits[:rows]


def _check_size(chips: int, lanes: int, sequences: int) -> None:
    if chips != 1 or lanes != 1:
        raise UsageError(f"the model runs on one chip, and cannot use {max(chips, lanes)}")
    if not 1 <= sequences <= MOST_SEQUENCES:
        raise UsageError(f"--max-num-seqs must be from 1 to {MOST_SEQUENCES}, not {sequences}")
