"""`ttcpu demo --model`, beside transformers."""

import numpy as np
import pytest

from ttcpu._zoo.hub import SHORT_NAMES
from ttcpu._zoo.images import sample_photo

pytestmark = pytest.mark.frameworks

NEAR_TIE = 0.5  # a token passes if transformers puts its logit this close to the best
MOST_ERROR = 0.1  # on the small Llama, torch in bfloat16 is 0.04 off, and the wrong rotary angles are 0.7


@pytest.fixture
def transformers():
    import torch
    import transformers

    with torch.no_grad():
        yield transformers


def shortfalls(model, start, new):
    import torch

    logits = model.float()(torch.tensor([start + new])).logits[0, len(start) - 1 :]
    return [float(logits[n].max() - logits[n, token]) for n, token in enumerate(new)]


def test_gpt2_writes_what_transformers_would(on_p150, transformers):
    prompt, name = "Once upon a time, a small computer", SHORT_NAMES["gpt2"]
    text = on_p150("demo", "--model", "GPT2", prompt).stdout
    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    start = tokenizer.encode(prompt)
    new = tokenizer.encode(text)[len(start) :][:12]  # it may go on to line breaks, which encode in several ways
    assert text.startswith(prompt) and len(new) == 12
    assert max(shortfalls(transformers.AutoModelForCausalLM.from_pretrained(name), start, new)) < NEAR_TIE, text


def test_llama_replies_as_transformers_would(on_p150, transformers):
    question, name = "What is the capital of Italy? Answer in a few words.", SHORT_NAMES["llama"]
    reply = on_p150("demo", "--model", name, question).stdout.removesuffix("\n")
    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    chat = tokenizer.apply_chat_template([{"role": "user", "content": question}], add_generation_prompt=True)
    new = [*tokenizer.encode(reply), tokenizer.eos_token_id]
    assert "Rome" in reply
    model = transformers.AutoModelForCausalLM.from_pretrained(name)
    assert max(shortfalls(model, list(chat["input_ids"]), new)) < NEAR_TIE, reply


def test_bert_gives_the_vectors_of_transformers(on_p150, transformers):
    name, sentences = SHORT_NAMES["bert"], ["Cats sleep a lot.", "The kitten naps in the sun all day long.", "Tax law"]
    tokenizer, model = transformers.AutoTokenizer.from_pretrained(name), transformers.AutoModel.from_pretrained(name)
    means = [model(**tokenizer(each, return_tensors="pt")).last_hidden_state[0].mean(0).numpy() for each in sentences]
    vectors = np.array([each / np.linalg.norm(each) for each in means])

    alone = np.array(on_p150("demo", "--model", "bert", sentences[0]).stdout.split(), dtype=float)
    lines = [line.split(maxsplit=1) for line in on_p150("demo", "--model", "bert", *sentences).stdout.splitlines()]

    print("cosine", alone @ vectors[0])
    assert alone @ vectors[0] > 0.999
    assert [sentence for _, sentence in lines] == sentences
    assert [float(cosine) for cosine, _ in lines] == pytest.approx(vectors @ vectors[0], abs=0.015)


@pytest.mark.parametrize(("model", "processor"), [("resnet", "ConvNext"), ("vit", "ViT")])
def test_image_models_see_what_transformers_sees(on_p150, transformers, model, processor):
    from PIL import Image

    name = SHORT_NAMES[model]
    reference = transformers.AutoModelForImageClassification.from_pretrained(name)
    prepare = getattr(transformers, f"{processor}ImageProcessorPil").from_pretrained(name)
    odds = reference(**prepare(Image.open(sample_photo()), return_tensors="pt")).logits[0].softmax(0).tolist()
    expected = {reference.config.id2label[n]: 100 * share for n, share in enumerate(odds)}

    _file, *lines = on_p150("demo", "--model", model).stdout.splitlines()

    shown = {label: float(percent) for percent, _, label in (line.partition("%  ") for line in lines)}
    print(shown, {label: expected[label] for label in shown})
    assert len(shown) == 5 and next(iter(shown)) == max(expected, key=expected.get)
    assert shown == pytest.approx({label: expected[label] for label in shown}, rel=0.15, abs=0.3)


@pytest.mark.parametrize(
    ("case", "options"),
    [("llama", []), ("llama_untraced", ["--slow-dispatch"]), ("layer_of_7b", []), ("basic_resnet", [])],
    ids=["llama", "llama_untraced", "layer_of_7b", "basic_resnet"],
)
def test_a_folder_with_random_weights_gives_the_same_logits(findings_of, case, options):
    assert max(findings_of("small_models.py", case, options=options)["errors"]) < MOST_ERROR
