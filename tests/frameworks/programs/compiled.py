"""A model through torch.compile, beside eager torch. Prints the relative errors, and the backend's report."""

import contextlib
import io
import json
import sys
from pathlib import Path

import torch
import transformers
from PIL import Image
from torch import nn
from torch.nn import functional

from ttcpu._zoo.images import sample_photo


def error(ours, theirs):
    assert (ours.shape, ours.dtype, ours.stride()) == (theirs.shape, theirs.dtype, theirs.stride())
    return float((ours - theirs).norm() / theirs.norm())


def classify(model, inputs):
    ours, theirs = torch.compile(model, backend="ttcpu")(**inputs).logits, model(**inputs).logits
    assert torch.equal(ours.argmax(-1), theirs.argmax(-1))
    return [error(ours, theirs)]


def distilbert():
    name = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
    texts = ["A dull film, and much too long for its thin story.", "I loved it."]  # one is padded
    inputs = transformers.AutoTokenizer.from_pretrained(name)(texts, padding=True, return_tensors="pt")
    return classify(transformers.AutoModelForSequenceClassification.from_pretrained(name), inputs)


def resnet():
    name = "microsoft/resnet-50"
    inputs = transformers.ConvNextImageProcessorPil.from_pretrained(name)(
        Image.open(sample_photo()), return_tensors="pt"
    )
    return classify(transformers.AutoModelForImageClassification.from_pretrained(name), inputs)


def perplexity():
    """Far from the start, where rotary angles need float32."""
    name = "HuggingFaceTB/SmolLM2-135M-Instruct"
    model = transformers.AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32)
    text = (Path(__file__).parents[3] / "LICENSE").read_text()
    ids = transformers.AutoTokenizer.from_pretrained(name)(text, return_tensors="pt").input_ids[:, :128]
    inputs = {"input_ids": ids, "labels": ids, "position_ids": torch.arange(4000, 4128)[None], "use_cache": False}
    ours, theirs = torch.compile(model, backend="ttcpu")(**inputs).loss.exp(), model(**inputs).loss.exp()
    print(f"perplexity {ours:.3f}, and {theirs:.3f} in eager torch")
    return [error(ours, theirs)]


def changes():
    """New lengths, and weights that change behind the version counter's back."""
    model = nn.Sequential(nn.Linear(32, 32), nn.ReLU())
    compiled, errors = torch.compile(model, backend="ttcpu"), []
    for rows in (4, 4, 7, 9):
        x = torch.randn(rows, 32)
        errors.append(error(compiled(x), model(x)))
        model[0].weight.data.neg_()
    return errors


def fallback():
    def function(x):
        return torch.cumsum(x.relu(), 0).relu().t(), x.double() * 3

    x = torch.randn(32, 32)
    return list(map(error, torch.compile(function, backend="ttcpu")(x), function(x)))


def training():
    model, x = nn.Sequential(nn.Linear(32, 32), nn.Tanh(), nn.LayerNorm(32)), torch.randn(32, 32)
    with torch.enable_grad():
        ours, theirs = (
            torch.autograd.grad(functional.mse_loss(each(x), x), list(model.parameters()))
            for each in (torch.compile(model, backend="ttcpu"), model)
        )
    return list(map(error, ours, theirs))


def operations():
    """The translations that the two real models do not use."""

    def function(x, q, k):
        positive = x.abs() + 0.5
        first, second = positive.split(32, dim=-1)
        return (
            *(x.exp(), -x, x.sigmoid(), functional.silu(x), x**2, x**3, positive.log(), positive.sqrt()),
            *(positive.rsqrt(), first - second, first / second, torch.cat([second, first], -1), x.softmax(-1)),
            *(positive.mean(-1), positive[:, :1].expand(2, 32, 64) * x, positive.unsqueeze(1), first @ second),
            functional.scaled_dot_product_attention(q, k, k, is_causal=True, enable_gqa=True),
        )

    inputs = torch.randn(2, 32, 64), torch.randn(1, 4, 32, 32), torch.randn(1, 2, 32, 32)
    return list(map(error, torch.compile(function, backend="ttcpu")(*inputs), function(*inputs)))


torch.manual_seed(0)
with torch.no_grad(), contextlib.redirect_stderr(io.StringIO()) as printed:
    errors = globals()[sys.argv[1]]()
print(json.dumps({"errors": errors, "report": printed.getvalue().partition("ttcpu: torch.compile ")[2].splitlines()}))
