"""`ttcpu demo --model` reads a checkpoint as Transformers does, or refuses it by name. Torch stands in for the card."""

import json
import sys
from types import SimpleNamespace

import numpy as np
import pytest
import tiny_checkpoints as tiny
import torch
import transformers as hf
from huggingface_hub.errors import HfHubHTTPError, LocalEntryNotFoundError
from tiny_checkpoints import put

from ttcpu._base.errors import TtcpuError
from ttcpu._zoo.command import task_for
from ttcpu._zoo.hub import Checkpoint
from ttcpu._zoo.rotary import rotary_angles
from ttcpu._zoo.weights import Layout, read_weights
from ttcpu._zoo.writing import window_for

CONFIG, GENERATION, RECIPE = "config.json", "generation_config.json", "preprocessor_config.json"
TOKENIZER, POOLING = "tokenizer_config.json", "1_Pooling/config.json"
SENTENCE_MODEL, SENTENCE_INPUT = "config_sentence_transformers.json", "sentence_bert_config.json"
IDENTITY = "torch.nn.modules.linear.Identity"


class OnTorch:
    """Has the methods of the zoo's programs."""

    def __init__(self, model, weights):
        self.model, self.weights = model.eval().requires_grad_(False), weights

    def logits(self, given, second=None):
        if isinstance(given, np.ndarray):
            return self.model(torch.tensor(given).permute(2, 0, 1)[None]).logits[0].numpy()
        if isinstance(second, list):
            return self.encode(given, second)
        return self.model(torch.tensor([given])).logits[0, -1].numpy()

    def encode(self, ids, segments):
        return self.model(torch.tensor([ids]), token_type_ids=torch.tensor([segments]))[0][0].numpy()

    def project(self, vector, name):
        return self.weights[f"{name}.weight"] @ vector + self.weights.get(f"{name}.bias", 0)


@pytest.fixture(autouse=True, scope="module")
def one_thread():
    """On such small tensors, torch's other threads only spin."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(threads)


@pytest.fixture
def folder(tmp_path):
    torch.manual_seed(0)
    return tmp_path / "my model"


@pytest.fixture
def demo(folder, capsys):
    def printed(model, *inputs):
        task = task_in(folder, *inputs)
        task.model = OnTorch(model, task.weights())
        task.show()
        return capsys.readouterr().out.removesuffix("\n")

    return printed


def task_in(folder, *inputs):
    return task_for(Checkpoint.named(str(folder)), list(inputs))


def embedder(folder):
    model = tiny.bert(folder)
    tiny.sentence_modules(folder)
    return model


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
    ("make", "file", "entries", "message"),
    [
        (tiny.llama, CONFIG, {"model_type": "t5"}, "is a t5 model, and the demo runs gpt2, llama"),
        (tiny.llama, CONFIG, {"architectures": ["LlamaForSequenceClassification"]}, "LlamaForSequenceClassification"),
        (tiny.llama, CONFIG, {"auto_map": {"AutoModel": "mine.Model"}}, "auto_map"),
        (tiny.llama, CONFIG, {"quantization_config": {"quant_method": "gptq"}}, "no quantized weights"),
        (tiny.llama, CONFIG, {"hidden_act": "relu"}, "hidden_act = 'relu'"),
        (tiny.llama, CONFIG, {"hidden_size": "wide"}, "hidden_size"),
        (tiny.llama, CONFIG, {"head_dim": 80}, "heads of 80"),
        (tiny.llama, CONFIG, {"num_key_value_heads": 2}, "num_key_value_heads"),
        (tiny.llama, CONFIG, {"rope_scaling": {"type": "yarn", "factor": 2.0}}, "rope_type = 'yarn'"),
        (tiny.llama, CONFIG, {"partial_rotary_factor": 0.5}, "partial_rotary_factor"),
        (tiny.llama, CONFIG, {"is_causal": False}, "is_causal"),
        (tiny.llama, CONFIG, {"sliding_window": 4}, "sliding_window"),
        (tiny.llama, CONFIG, {"transformers_weights": "other.safetensors"}, "transformers_weights"),
        (tiny.llama, CONFIG, {"vocab_size": 2, "bos_token_id": None}, "gives the token 3"),
        (tiny.llama, "adapter_config.json", {}, "no adapter"),
        (tiny.llama, "modules.json", {}, "sentence-transformers only on bert"),
        (tiny.llama, GENERATION, {"num_beams": 2}, "num_beams = 2"),
        (tiny.llama, GENERATION, {"stop_strings": ["w5"]}, "stop_strings"),
        (tiny.llama, GENERATION, {"forced_eos_token_id": 0}, "forced_eos_token_id"),
        (tiny.llama, GENERATION, {"sequence_bias": [[[5], 2.0]]}, "sequence_bias"),
        (tiny.llama, GENERATION, {"cache_implementation": "quantized"}, "cache_implementation"),
        (tiny.llama, TOKENIZER, {"auto_map": {"AutoTokenizer": ["mine.Words", None]}}, "auto_map"),
        (tiny.llama, TOKENIZER, {"chat_template": "{{ raise_exception('no users') }}"}, "chat template.*no users"),
        (tiny.gpt2, CONFIG, {"scale_attn_weights": False}, "scale_attn_weights"),
        (tiny.gpt2, CONFIG, {"add_cross_attention": True}, "add_cross_attention"),
        (tiny.gpt2, CONFIG, {"n_head": 3}, "3 attention heads"),
        (tiny.bert, CONFIG, {"architectures": ["BertForMaskedLM"]}, "BertForMaskedLM"),
        (tiny.bert, CONFIG, {"architectures": ["BertForTokenClassification"]}, "BertForTokenClassification"),
        (tiny.bert, CONFIG, {"position_embedding_type": "relative_key"}, "position_embedding_type"),
        (tiny.bert, CONFIG, {"is_decoder": True}, "is_decoder"),
        (tiny.bert, CONFIG, {"max_position_embeddings": 2}, "3 tokens, and the demo takes at most 2"),
        (embedder, POOLING, {"pooling_mode": "median"}, "pooling_mode = 'median'"),
        (embedder, POOLING, {"pooling_mode_new": True}, "pooling_mode_new"),
        (embedder, SENTENCE_MODEL, {"model_type": "SparseEncoder"}, "SparseEncoder"),
        (embedder, SENTENCE_MODEL, {"default_prompt_name": "query"}, "not among its prompts"),
        (embedder, SENTENCE_MODEL, {"similarity_fn_name": "maxsim"}, "similarity_fn_name"),
        (embedder, SENTENCE_INPUT, {"tokenizer_args": {"do_lower_case": True}}, "tokenizer_args"),
        (tiny.bert_classifier, CONFIG, {"sbert_ce_default_activation_function": "mine.Tanh"}, "mine.Tanh"),
        (tiny.bert_classifier, SENTENCE_MODEL, {"model_type": "CrossEncoder"}, "give it a query"),
        (tiny.vit, CONFIG, {"architectures": ["ViTForMaskedImageModeling"]}, "ViTForMaskedImageModeling"),
        (tiny.vit, CONFIG, {"head_dim": 32}, "head_dim"),
        (tiny.vit, RECIPE, {"do_resize": False}, "do_resize.* 64 rows and 96 columns"),
        (tiny.resnet, CONFIG, {"downsample_in_bottleneck": True}, "downsample_in_bottleneck"),
        (tiny.resnet, CONFIG, {"depths": [1, 0]}, "depths"),
        (tiny.resnet, RECIPE, {"auto_map": {"AutoImageProcessor": "mine.Crop"}}, "auto_map"),
    ],
)
def test_a_setting_that_the_demo_would_not_follow_is_refused_by_name(folder, make, file, entries, message):
    make(folder)
    put(folder / file, **entries)
    with pytest.raises(TtcpuError, match=message):
        task_in(folder, tiny.photo(folder) if make in (tiny.vit, tiny.resnet) else "w3")


@pytest.mark.parametrize(
    ("make", "inputs", "message"),
    [
        (tiny.llama, ["two", "prompts"], "takes one prompt"),
        (tiny.llama, ["w3 " * 961], "961 tokens, and the demo takes at most 960"),
        (tiny.llama, [" "], "no tokens"),
        (tiny.resnet, ["gone.png"], "cannot read the image gone.png: No such file"),
        (tiny.resnet, [__file__], "cannot identify image file"),
    ],
)
def test_bad_input_is_refused_with_its_cause(folder, make, inputs, message):
    make(folder)
    with pytest.raises(TtcpuError, match=message):
        task_in(folder, *inputs)


@pytest.mark.parametrize(
    ("make", "file", "text", "message"),
    [
        (tiny.llama, CONFIG, '"text"', "not a JSON object"),
        (tiny.llama, CONFIG, "{}", "has no 'model_type'"),
        (tiny.llama, GENERATION, "{", "cannot read generation_config.json"),
        (tiny.llama, "tokenizer.json", "{", "cannot read the tokenizer"),
        (tiny.llama, "model.safetensors", "text", "cannot read model.safetensors"),
        (tiny.llama, "model.safetensors", None, "has no model.safetensors"),
        (tiny.bert, "vocab.txt", None, "no other vocabulary"),
        (embedder, "modules.json", "[]", "cannot read modules.json"),
        (embedder, POOLING, None, "has no 1_Pooling/config.json"),
    ],
)
def test_a_broken_or_missing_file_is_named(folder, make, file, text, message):
    make(folder)
    (folder / file).unlink()
    if text:
        (folder / file).write_text(text)
    with pytest.raises(TtcpuError, match=message):
        task_in(folder, "w3").weights()


def test_what_cannot_change_the_answer_is_no_reason_to_refuse(folder, demo):
    model = tiny.llama(folder)
    notes = {"trained_by": "us", "unsloth_fixed": True, "sliding_window": None, "attention_dropout": 0.1}
    put(folder / CONFIG, architectures=["LLaMAForCausalLM"], **notes)
    put(folder / GENERATION, _from_model_config=False, num_beams=1, use_cache=False, chat_format="ours")
    wanted = tiny.written(folder, "w3")
    (folder / CONFIG).write_text((folder / CONFIG).read_text(), encoding="utf-8-sig", newline="\r\n")
    assert demo(model, "w3") == wanted


def test_without_the_sample_photo_an_image_is_asked_for(folder, monkeypatch):
    tiny.resnet(folder)
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    with pytest.raises(TtcpuError, match="name an image file"):
        task_in(folder)


def test_a_file_out_of_reach_counts_as_absent_only_in_offline_mode(monkeypatch):
    def unreachable(_name, _file):
        raise LocalEntryNotFoundError("check your connection")

    monkeypatch.setattr("ttcpu._zoo.hub.hf_hub_download", unreachable)
    monkeypatch.setattr("ttcpu._zoo.hub.is_offline_mode", lambda: False)
    with pytest.raises(TtcpuError, match=r"cannot get modules\.json of a/b from Hugging Face: check.*HF_HUB_OFFLINE"):
        Checkpoint.named("a/b").find("modules.json")
    monkeypatch.setattr("ttcpu._zoo.hub.is_offline_mode", lambda: True)
    assert Checkpoint.named("a/b").find("modules.json") is None
    with pytest.raises(TtcpuError, match=r"cannot get model\.safetensors of a/b from Hugging Face: check your"):
        read_weights(Checkpoint.named("a/b"), Layout())


def test_a_mirrors_plain_404_means_absent_and_its_503_does_not(monkeypatch):
    response = SimpleNamespace(status_code=404, headers={}, request=None)

    def mirror(_name, _file):
        raise LocalEntryNotFoundError("check your connection") from HfHubHTTPError("no", response=response)

    monkeypatch.setattr("ttcpu._zoo.hub.hf_hub_download", mirror)
    monkeypatch.setattr("ttcpu._zoo.hub.is_offline_mode", lambda: False)
    assert Checkpoint.named("a/b").find("modules.json") is None
    response.status_code = 503
    with pytest.raises(TtcpuError, match="cannot get modules"):
        Checkpoint.named("a/b").find("modules.json")


@pytest.mark.parametrize(
    ("make", "config"),
    [
        (tiny.gpt2, {"n_inner": 96, "tie_word_embeddings": False}),
        (tiny.llama, {"attention_bias": True, "mlp_bias": True, "num_attention_heads": 2, "head_dim": 64}),
        (tiny.bert_classifier, {"num_labels": 3, "type_vocab_size": 1}),
        (tiny.vit, {"qkv_bias": False, "patch_size": [8, 16]}),
        (tiny.resnet, {}),
        (tiny.resnet, {"layer_type": "basic", "hidden_sizes": [32, 32]}),
    ],
)
def test_a_variant_takes_every_parameter_from_several_files(folder, make, config):
    model = make(folder, **config)
    (folder / "model.safetensors").unlink()
    tiny.save(folder, model.to(torch.bfloat16), max_shard_size="20KB")
    weights = task_in(folder).weights()
    theirs = [x.float().numpy().tobytes() for x in model.state_dict().values() if x.is_floating_point()]
    assert sorted(weights[name].tobytes() for name in weights) == sorted(theirs)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"lm_head.weight": torch.zeros(128, 64, dtype=torch.int8)}, r"lm_head\.weight as int8"),
        ({"lm_head.weight": torch.zeros(128, 64, dtype=torch.float8_e4m3fn)}, r"lm_head\.weight as float8"),
        ({"lm_head.weight": torch.zeros(96, 64)}, r"shape \[96, 64\], where its config.json gives \[128, 64\]"),
        ({"lm_head.weight": None}, r"lack lm_head\.weight"),
        ({"lm_head.weight_scale": torch.ones(1)}, r"hold lm_head\.weight_scale, which the demo would not use"),
        ({"model.layers.0.self_attn.q_proj.bias": torch.ones(64)}, r"q_proj\.bias, which"),
        ({"model.layers.1.input_layernorm.weight": torch.ones(64)}, r"layers\.1\.input_layernorm\.weight, which"),
        ({"norm.weight": torch.ones(64)}, r"norm\.weight a second time"),
    ],
)
def test_a_weight_that_would_be_misread_or_unused_is_refused_by_name(folder, changes, message):
    tiny.llama(folder)
    tiny.store(folder, changes)
    with pytest.raises(TtcpuError, match=message):
        task_in(folder).weights()


def test_old_names_and_stored_buffers_are_understood(folder):
    tiny.bert(folder)
    old = {"embeddings.LayerNorm.gamma": torch.full([64], 1.5), "embeddings.position_ids": torch.arange(512)}
    tiny.store(folder, old | {"embeddings.LayerNorm.weight": None})
    assert task_in(folder).weights()["embeddings.LayerNorm.weight"].tolist() == [1.5] * 64


@pytest.mark.parametrize(("make", "words"), [(tiny.llama, "model.embed_tokens"), (tiny.gpt2, "transformer.wte")])
@pytest.mark.parametrize("stored", ["words", "head", "both"])
def test_a_tied_head_is_the_one_that_transformers_takes(folder, make, words, stored):
    make(folder, tie_word_embeddings=True)
    head = {"lm_head.weight": torch.randn(128, 64)}
    tiny.store(folder, {"words": {}, "head": head | {f"{words}.weight": None}, "both": head}[stored])
    ours, theirs = task_in(folder).weights(), hf.AutoModelForCausalLM.from_pretrained(folder).state_dict()
    assert np.array_equal(ours["lm_head.weight"], theirs["lm_head.weight"])
    assert np.array_equal(ours[f"{words.partition('.')[2]}.weight"], theirs[f"{words}.weight"])


@pytest.mark.parametrize(
    "rope",
    [
        {"type": "linear", "factor": 4.0},
        {"rope_type": "llama3", "factor": 8.0, "low_freq_factor": 1.0, "high_freq_factor": 4.0},
    ],
)
def test_rotary_angles_under_their_old_keys(folder, rope):
    tiny.llama(folder)
    put(folder / CONFIG, rope_parameters=None, rope_scaling=rope, rope_theta=500, max_position_embeddings=64)
    speeds = hf.AutoModel.from_pretrained(folder).rotary_emb.inv_freq
    assert rotary_angles(task_in(folder).config, 2)[1, :32] == pytest.approx(speeds.numpy(), rel=1e-5)


def test_the_longest_prompt_fits_and_one_more_token_is_refused(folder):
    tiny.gpt2(folder)
    put(folder / "tokenizer.json", truncation={"max_length": 8, "strategy": "LongestFirst", "stride": 0})
    assert window_for(len(task_in(folder, "w3 " * 236).ids)) == 256
    with pytest.raises(TtcpuError, match="has 237 tokens, and the demo takes at most 236"):
        task_in(folder, "w3 " * 237)


@pytest.mark.parametrize(("prompt_tokens", "window"), [(1, 32), (12, 32), (13, 64)])
def test_the_window_is_the_fewest_tiles_that_hold_the_text(prompt_tokens, window):
    assert window_for(prompt_tokens) == window


@pytest.mark.parametrize(
    ("file", "settings"),
    [
        (GENERATION, lambda plain: {"eos_token_id": [127, plain[3]]}),
        (GENERATION, lambda plain: {"eos_token_id": plain[:2], "min_new_tokens": 2}),
        (GENERATION, lambda plain: {"eos_token_id": plain[:2], "min_length": 4}),
        (GENERATION, lambda plain: {"repetition_penalty": 1.3, "do_sample": True, "temperature": 0.6}),
        (GENERATION, lambda plain: {"no_repeat_ngram_size": 1}),
        (GENERATION, lambda plain: {"no_repeat_ngram_size": 3}),
        (GENERATION, lambda plain: {"suppress_tokens": plain[2:4]}),
        (GENERATION, lambda plain: {"begin_suppress_tokens": plain[:1]}),
        (GENERATION, lambda plain: {"bad_words_ids": [plain[1:3]]}),
        (CONFIG, lambda plain: {"eos_token_id": plain[-1], "repetition_penalty": 2.0}),
    ],
)
def test_generation_settings_change_the_text_as_in_transformers(folder, demo, file, settings):
    model = tiny.gpt2(folder)
    (folder / GENERATION).unlink()
    plain = model.generate(torch.tensor([[3, 4]]), max_new_tokens=20)[0].tolist()
    put(folder / file, **settings(plain[2:]))
    assert demo(model, "w3 w4") == tiny.written(folder, "w3 w4", 20) != " ".join(tiny.WORDS[n] for n in plain)


@pytest.mark.parametrize(
    ("files", "ids"),
    [
        ({TOKENIZER: {"chat_template": "w5"}, "chat_template.jinja": "{{ messages[0].content }} w8"}, [3, 8]),
        ({"chat_template.jinja": "{% if tools is not none %}w9 {% endif %}w7"}, [7]),
        ({"chat_template.jinja": "w6 {% generation %}w7{% endgeneration %}"}, [6, 7]),
        ({"chat_template.jinja": "w6{% if add_generation_prompt %} w7{% endif %}"}, [6, 7]),
        ({"chat_template.jinja": "{{ bos_token }} w7", "special_tokens_map.json": {"bos_token": "w1"}}, [1, 7]),
        ({TOKENIZER: {"chat_template": [{"name": "default", "template": "w2"}]}}, [2]),
    ],
)
def test_the_chat_template_gives_the_prompt_of_transformers(folder, demo, files, ids):
    model = tiny.llama(folder)
    for file, content in files.items():
        if isinstance(content, str):
            (folder / file).write_text(content)
        else:
            put(folder / file, **content)
    assert task_in(folder, "w3").ids == ids
    assert demo(model, "w3") == tiny.written(folder, "w3")


def test_a_message_stays_text_in_the_chat_template(folder):
    tiny.llama(folder)
    put(folder / TOKENIZER, chat_template="{{ messages[0].content }}")
    assert task_in(folder, "w{{1+1}} w3").ids == [0, 3]


def test_streamed_text_is_cleaned_up_as_a_whole(folder, demo):
    tiny.counting(folder, tiny.llama(folder))
    put(folder / TOKENIZER, clean_up_tokenization_spaces=True)
    put(folder / GENERATION, eos_token_id=123)
    model = hf.AutoModelForCausalLM.from_pretrained(folder)
    assert demo(model, "w118") == tiny.written(folder, "w118") == "w118 w119.'n t"


@pytest.mark.parametrize(
    ("make", "config", "recipe"),
    [
        (tiny.vit, {}, {"size": 40, "do_center_crop": True, "crop_size": 32, "resample": 0, "do_normalize": False}),
        (tiny.vit, {"image_size": [64, 96]}, {"do_resize": False}),
        (tiny.vit, {"problem_type": "multi_label_classification"}, {}),
        (tiny.vit, {"problem_type": "regression"}, {}),
        (tiny.vit, {"num_labels": 1}, {}),
        (tiny.resnet, {}, {"do_resize": False}),
        (tiny.resnet, {}, {"crop_pct": 0.5}),
    ],
)
def test_an_image_gets_the_scores_of_the_pipeline(folder, demo, make, config, recipe):
    model, photo = make(folder, **config), tiny.photo(folder)
    put(folder / RECIPE, **recipe)
    pipeline = hf.pipeline("image-classification", str(folder))
    wanted, printed = pipeline(photo), demo(model, photo)
    scale, margin = (1, 0.001) if config.get("problem_type") == "regression" else (100, 0.06)
    assert np.array_equal(task_in(folder, photo).images[0], pipeline.preprocess(photo).pixel_values[0].permute(1, 2, 0))
    assert tiny.numbers(printed) == pytest.approx([scale * each["score"] for each in wanted], abs=margin)
    assert [line.split()[1] for line in printed.splitlines()[1:]] == [each["label"] for each in wanted]


@pytest.mark.parametrize(
    ("pooling", "pool"),
    [
        ({"pooling_mode_mean_tokens": True}, lambda x: x.mean(0)),
        ({"pooling_mode": "lasttoken"}, lambda x: x[-1]),
        ({"pooling_mode_weightedmean_tokens": True}, lambda x: torch.arange(1.0, 5) @ x),
        ({"pooling_mode_max_tokens": True, "pooling_mode_cls_token": True}, lambda x: torch.cat([x[0], x.amax(0)])),
        ({"pooling_mode": ["mean_sqrt_len_tokens", "cls"]}, lambda x: torch.cat([x.sum(0) / 2, x[0]])),
    ],
)
def test_each_way_of_pooling(folder, demo, pooling, pool):
    model = tiny.bert(folder)
    tiny.sentence_modules(folder, **pooling)
    wanted = pool(model(**tiny.tokens(folder, "w3 w4"))[0][0])
    assert tiny.numbers(demo(model, "w3 w4")) == pytest.approx(tiny.unit(wanted), abs=1e-4)


@pytest.mark.parametrize(
    ("files", "text", "part"),
    [
        ({}, "w9 W3 w4 w5", np.s_[:, :]),
        ({POOLING: {"include_prompt": False}}, "w9 W3 w4 w5", np.s_[2:, :]),
        ({SENTENCE_MODEL: {"truncate_dim": 8, "default_prompt_name": None}}, "W3 w4 w5", np.s_[:, :8]),
        ({SENTENCE_INPUT: {"do_lower_case": True, "max_seq_length": 5}}, "w9 w3 w4", np.s_[:, :]),
        ({TOKENIZER: {"model_max_length": 4}}, "w9 W3", np.s_[:, :]),
    ],
)
def test_a_sentence_gets_the_default_prompt_and_the_checkpoints_limits(folder, demo, files, text, part):
    model = embedder(folder)
    put(folder / SENTENCE_MODEL, prompts={"query": "w9 "}, default_prompt_name="query")
    for file, entries in files.items():
        put(folder / file, **entries)
    wanted = model(**tiny.tokens(folder, text))[0][0][part].mean(0)
    assert tiny.numbers(demo(model, "W3 w4 w5")) == pytest.approx(tiny.unit(wanted), abs=1e-4)


def test_modules_run_in_their_order_and_the_checkpoint_chooses_the_similarity(folder, demo):
    model = tiny.bert(folder)
    tiny.sentence_modules(folder, "Dense", "Normalize", "Dropout", "Dense")
    first = tiny.dense(folder / "2_Dense")
    second = tiny.dense(folder / "5_Dense", 32, 16, bias=False, activation_function=IDENTITY)
    hidden = (first(model(**tiny.tokens(folder, text))[0][0].mean(0)).tanh() for text in ("w3", "w4 w5"))
    a, b = (second(x / x.norm()) for x in hidden)
    measures = {
        "cosine": a @ b / a.norm() / b.norm(),
        "dot": a @ b,
        "euclidean": -a.dist(b),
        "manhattan": -a.dist(b, 1),
    }
    for name, wanted in measures.items():
        put(folder / SENTENCE_MODEL, similarity_fn_name=name)
        assert tiny.numbers(demo(model, "w3", "w4 w5"))[1] == pytest.approx(float(wanted), abs=0.001)


@pytest.mark.parametrize(
    ("place", "module", "message"),
    [
        (0, {"path": "0_Transformer"}, "Transformer module in '0_Transformer'"),
        (1, {"type": "sentence_transformers.models.WeightedLayerPooling"}, "WeightedLayerPooling module"),
        (2, {"type": "sentence_transformers.models.LayerNorm"}, "LayerNorm module"),
        (2, {"type": "mine.Normalize"}, "mine.Normalize module"),
    ],
)
def test_another_module_is_refused_by_name(folder, place, module, message):
    tiny.bert(folder)
    tiny.sentence_modules(folder, "Normalize")
    modules = json.loads((folder / "modules.json").read_text())
    modules[place] |= module
    (folder / "modules.json").write_text(json.dumps(modules))
    with pytest.raises(TtcpuError, match=message):
        task_in(folder)


@pytest.mark.parametrize(
    "config", [{"num_labels": 3}, {"num_labels": 1}, {"problem_type": "multi_label_classification"}]
)
def test_a_sentence_gets_the_classes_of_the_pipeline(folder, demo, config):
    model = tiny.bert_classifier(folder, **config)
    wanted = [100 * each["score"] for each in hf.pipeline("text-classification", str(folder))("w3 w4", top_k=None)]
    assert tiny.numbers(demo(model, "w3 w4")) == pytest.approx(wanted, abs=0.06)


@pytest.mark.parametrize(
    ("file", "mark"),
    [
        (CONFIG, {}),
        (CONFIG, {"sbert_ce_default_activation_function": IDENTITY}),
        (CONFIG, {"sentence_transformers": {"activation_fn": IDENTITY}}),
        (SENTENCE_MODEL, {"model_type": "CrossEncoder", "activation_fn": IDENTITY}),
    ],
)
def test_a_cross_encoder_scores_each_text_as_a_pair_with_the_first(folder, demo, file, mark):
    model = tiny.bert_classifier(folder, num_labels=1)
    put(folder / file, **mark)
    logits = torch.cat([model(**tiny.tokens(folder, "w3 w4", text)).logits[0] for text in ("w5", "w6 w7")])
    wanted, margin = (logits, 0.001) if mark else (100 * logits.sigmoid(), 0.06)
    assert tiny.numbers(demo(model, "w3 w4", "w5", "w6 w7")) == pytest.approx(wanted.tolist(), abs=margin)
