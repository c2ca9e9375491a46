"""The demo writes what distilgpt2 would."""

import pytest

MODEL = "distilbert/distilgpt2"
NEAR_TIE = 0.5  # a token passes if transformers puts its logit this close to the best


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
