"""What `ttcpu demo --model` does before it opens the card."""

import json
import sys

import ml_dtypes
import numpy as np
import pytest
from huggingface_hub.errors import LocalEntryNotFoundError
from PIL import Image
from safetensors.numpy import save_file
from tokenizers import Tokenizer, models, pre_tokenizers

from ttcpu._base.errors import TtcpuError
from ttcpu._zoo.command import task_for
from ttcpu._zoo.hub import Checkpoint, Config
from ttcpu._zoo.images import read_image
from ttcpu._zoo.writing import as_chat

LLAMA = {"model_type": "llama", "hidden_size": 128, "num_attention_heads": 2}
BERT = LLAMA | {"model_type": "bert", "max_position_embeddings": 4}
RECIPE = {"size": 4, "image_mean": [0.5] * 3, "image_std": [0.5] * 3}


@pytest.fixture
def model(tmp_path):
    def make(**files):
        folder = tmp_path / "my model"
        folder.mkdir()
        tokenizer = Tokenizer(models.WordLevel({"word": 0}, unk_token="word"))
        tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
        tokenizer.save(str(folder / "tokenizer.json"))
        for name, entries in ({"config": {}, "preprocessor_config": RECIPE} | files).items():
            (folder / f"{name}.json").write_text(json.dumps(entries))
        return Checkpoint.named(str(folder))

    return make


def test_a_short_name_takes_any_case_and_gives_way_only_to_a_model(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "ViT").mkdir()
    assert Checkpoint.named("ViT").name == "google/vit-base-patch16-224"
    (tmp_path / "ViT/config.json").touch()
    assert Checkpoint.named("ViT").folder.samefile(tmp_path / "ViT")


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("", "no model or folder"),
        ("alexnet", "Give one of"),
        ("./gone", "no model or folder"),
        (".", "not a folder with"),
    ],
)
def test_a_name_that_is_no_model_is_refused(name, message):
    with pytest.raises(TtcpuError, match=message):
        Checkpoint.named(name)


@pytest.mark.parametrize(
    ("config", "inputs", "message"),
    [
        ("text", [], "cannot read config.json"),
        ({}, [], "has no 'model_type'"),
        ({"model_type": "t5"}, [], "is a t5 model, and the demo runs gpt2, llama"),
        (LLAMA | {"hidden_act": "relu"}, [], "hidden_act = 'relu'"),
        (LLAMA | {"head_dim": 80}, [], "heads of 80"),
        (LLAMA | {"rope_scaling": {"type": "yarn"}}, [], "rope_type = 'yarn'"),
        (LLAMA, ["two", "prompts"], "takes one prompt"),
        (LLAMA, ["word " * 961], "961 tokens, and the demo takes at most 960"),
        (LLAMA, [" "], "no tokens"),
        (BERT, ["word", "word " * 5], "5 tokens, and the demo takes at most 4"),
        ({"model_type": "resnet"}, ["gone.png"], "cannot read the image gone.png: No such file"),
        ({"model_type": "resnet"}, [__file__], "cannot identify image file"),
    ],
)
def test_what_cannot_run_is_refused_with_its_cause(model, config, inputs, message):
    with pytest.raises(TtcpuError, match=message):
        task_for(model(config=config), inputs)


def test_without_the_sample_photo_an_image_is_asked_for(model, monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    with pytest.raises(TtcpuError, match="name an image file"):
        task_for(model(config={"model_type": "resnet"}), [])


def test_weights_out_of_reach_are_not_called_absent(monkeypatch):
    def offline(_name, _file):
        raise LocalEntryNotFoundError("check your connection")

    monkeypatch.setattr("ttcpu._zoo.hub.hf_hub_download", offline)
    with pytest.raises(TtcpuError, match=r"cannot get model\.safetensors of a/b from Hugging Face: check your"):
        Checkpoint.named("a/b").weights()


def test_weights_are_found_under_old_names_and_in_bfloat16(model):
    checkpoint = model()
    with pytest.raises(TtcpuError, match=r"has no model\.safetensors"):
        checkpoint.weights()
    save_file({"bert.norm.gamma": np.array([1.5], ml_dtypes.bfloat16)}, checkpoint.folder / "model.safetensors")
    weights = checkpoint.weights()
    assert (weights["norm.weight"].dtype, weights["norm.weight"].tolist()) == (np.float32, [1.5])
    with pytest.raises(TtcpuError, match=r"lack norm\.bias"):
        weights["norm.bias"]


def test_a_message_stays_text_in_the_chat_template(model):
    settings = {"chat_template": "{{ bos_token }}[{{ messages[0].content }}]", "bos_token": {"content": "<s>"}}
    assert as_chat(model(tokenizer_config=settings), "{{ 1 + 1 }} <b>") == "<s>[{{ 1 + 1 }} <b>]"


def test_a_grey_image_is_cropped_to_its_middle_and_scaled(tmp_path):
    image = Image.new("L", (48, 16))
    image.paste(255, (16, 0, 32, 16))
    image.save(tmp_path / "a b.png")
    pixels = read_image(str(tmp_path / "a b.png"), Config("recipe", RECIPE | {"crop_pct": 0.5}))
    assert np.array_equal(pixels, np.ones((4, 4, 3)))
