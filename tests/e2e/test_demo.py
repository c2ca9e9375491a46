"""The demo writes what Transformers would."""

import json
import re

import numpy as np
import pytest
from safetensors.numpy import save_file

MODEL = "distilbert/distilgpt2"
NEAR_TIE = 0.5  # a token passes if transformers puts its logit this close to the best


def test_a_folder_is_read_without_torch_and_runs_to_its_own_end_token(ttcpu, tmp_path):
    """A GPT-2 with no layers, whose stored head counts up."""
    words = np.random.default_rng(0).standard_normal((32, 64), np.float32)
    weights = {"wte.weight": words, "wpe.weight": 0 * words, "lm_head.weight": np.roll(words, 1, 0)}
    norm = {"ln_f.weight": np.ones(64, np.float32), "ln_f.bias": np.zeros(64, np.float32)}
    save_file(weights | norm, tmp_path / "model.safetensors")
    vocabulary = {"type": "WordLevel", "vocab": {f"w{n}": n for n in range(32)}, "unk_token": "w0"}
    for name, entries in {
        "config": {"model_type": "gpt2", "vocab_size": 32, "n_positions": 32, "n_embd": 64, "n_layer": 0, "n_head": 1},
        "generation_config": {"eos_token_id": [12, 7]},
        "tokenizer": {"added_tokens": [], "model": vocabulary},
        "tokenizer_config": {"tokenizer_class": "PreTrainedTokenizerFast"},
    }.items():
        (tmp_path / f"{name}.json").write_text(json.dumps(entries))

    result = ttcpu("demo", "--model", tmp_path, "w3", PYTHONPROFILEIMPORTTIME=1)

    assert (result.returncode, result.stdout) == (0, "w3 w4 w5 w6 w7\n"), result.stderr[-2000:]
    reading = result.stderr.partition("opening the card")[0]  # ttnn then imports torch, if there is one
    imported = re.findall(r"^import time:.*\| +(\S+)$", reading, re.MULTILINE)
    assert "transformers" in imported and "torch.nn" not in imported
    assert "PyTorch" not in reading


@pytest.mark.sweep
@pytest.mark.parametrize(
    "prompt",
    [
        "Once upon a time, a small computer",
        "In a small village by the sea, far from any road or railway, there lived an old fisherman who had never once",
    ],
    ids=["one tile of positions", "two tiles"],
)
def test_demo_follows_transformers(ttcpu, prompt, tmp_path):
    import torch
    from transformers import AutoModelForCausalLM, AutoTokenizer

    result = ttcpu("demo", prompt, cwd=tmp_path)

    assert result.returncode == 0, result.stderr
    assert result.stdout.startswith(prompt)
    assert list(tmp_path.iterdir()) == []
    tokenizer, model = AutoTokenizer.from_pretrained(MODEL), AutoModelForCausalLM.from_pretrained(MODEL)
    start = len(tokenizer.encode(prompt))
    ids = tokenizer.encode(result.stdout)[: start + 12]  # it may go on to line breaks, which encode in several ways
    with torch.no_grad():
        logits = model(torch.tensor([ids])).logits[0]
    shortfalls = [float(logits[n - 1].max() - logits[n - 1, ids[n]]) for n in range(start, start + 12)]
    assert max(shortfalls) < NEAR_TIE, result.stdout
