"""Checkpoints with random weights, as Transformers saves them, and what it makes of them."""

import json

import numpy as np
import torch
import transformers as hf
from PIL import Image
from safetensors.torch import load_file, save_file

WORDS = [f"w{n}" for n in range(120)] + [".", "'", "n", "t", "[CLS]", "[SEP]", "[UNK]", "[PAD]"]
SIZES = {"hidden_size": 64, "intermediate_size": 64, "num_hidden_layers": 1, "num_attention_heads": 1}


def put(file, **entries):
    file.parent.mkdir(exist_ok=True)
    file.write_text(json.dumps((json.loads(file.read_text()) if file.exists() else {}) | entries))


def store(folder, changes):
    """Adds weights, or with None removes them."""
    weights = load_file(folder / "model.safetensors") | changes
    save_file({name: x.clone() for name, x in weights.items() if x is not None}, folder / "model.safetensors")


def save(folder, model, **options):
    model.save_pretrained(folder, **options)
    return model.eval().requires_grad_(False)


def save_words(folder):
    vocabulary = {word: n for n, word in enumerate(WORDS)}
    tokenizer = {
        "version": "1.0",
        "added_tokens": [],
        "pre_tokenizer": {"type": "WhitespaceSplit"},
        "model": {"type": "WordLevel", "vocab": vocabulary, "unk_token": "w0"},
    }
    put(folder / "tokenizer.json", **tokenizer)
    put(folder / "tokenizer_config.json", tokenizer_class="PreTrainedTokenizerFast")


def llama(folder, **config):
    save_words(folder)
    sizes = {"vocab_size": len(WORDS), "eos_token_id": None, "initializer_range": 0.1} | SIZES
    return save(folder, hf.LlamaForCausalLM(hf.LlamaConfig(**sizes | config)))


def gpt2(folder, **config):
    save_words(folder)
    sizes = {"vocab_size": len(WORDS), "n_embd": 64, "n_layer": 1, "n_head": 1, "initializer_range": 0.1}
    return save(folder, hf.GPT2LMHeadModel(hf.GPT2Config(**sizes | config, bos_token_id=None, eos_token_id=None)))


def counting(folder, model):
    """Stores a head by which the model counts up, by margins that no rounding upsets."""
    words = model.get_input_embeddings().weight.normal_(std=4)
    name = next(name for name, x in model.named_parameters() if x is words)
    store(folder, {name: words, "lm_head.weight": words.roll(1, 0)})


def bert(folder, architecture="BertModel", **config):
    """Its vocabulary is a vocab.txt, as in early checkpoints."""
    sizes = {"vocab_size": len(WORDS), "initializer_range": 0.15} | SIZES
    model = save(folder, getattr(hf, architecture)(hf.BertConfig(**sizes | config)))
    (folder / "vocab.txt").write_text("\n".join(WORDS))
    put(folder / "tokenizer_config.json", do_lower_case=False)
    return model


def bert_classifier(folder, **config):
    return bert(folder, "BertForSequenceClassification", **config)


def vit(folder, **config):
    sizes = {"image_size": 32, "patch_size": 8, "num_labels": 5, "initializer_range": 0.15} | SIZES
    hf.ViTImageProcessorPil(size={"height": 32, "width": 32}).save_pretrained(folder)
    return save(folder, hf.ViTForImageClassification(hf.ViTConfig(**sizes | config)))


def resnet(folder, **config):
    sizes = {"embedding_size": 32, "hidden_sizes": [32, 64], "depths": [2, 1], "num_labels": 5}
    hf.ConvNextImageProcessorPil(size={"shortest_edge": 32}).save_pretrained(folder)
    return save(folder, hf.ResNetForImageClassification(hf.ResNetConfig(**sizes | config)))


def photo(folder, width=96, height=64):
    file = folder / f"a photo of {width} by {height}.png"
    Image.fromarray(np.random.default_rng(0).integers(0, 256, (4, 6, 3), np.uint8)).resize((width, height)).save(file)
    return str(file)


def sentence_modules(folder, *kinds, **pooling):
    """A Transformer, a Pooling, and then `kinds`."""
    paths = {"": "Transformer"} | {f"{n}_{kind}": kind for n, kind in enumerate(["Pooling", *kinds], 1)}
    modules = [{"path": path, "type": f"sentence_transformers.models.{kind}"} for path, kind in paths.items()]
    (folder / "modules.json").write_text(json.dumps([{"name": str(n)} | each for n, each in enumerate(modules)]))
    put(folder / "1_Pooling/config.json", word_embedding_dimension=64, **pooling)


def dense(folder, inputs=64, outputs=32, **config):
    layer = torch.nn.Linear(inputs, outputs, bias=config.get("bias", True)).requires_grad_(False)
    put(folder / "config.json", in_features=inputs, out_features=outputs, **config)
    save_file(layer.state_dict(prefix="linear."), folder / "model.safetensors")
    return layer


def tokens(folder, *texts, **options):
    return hf.AutoTokenizer.from_pretrained(folder)(*([each] for each in texts), return_tensors="pt", **options)


def written(folder, prompt, new_tokens=64):
    """What the demo should print."""
    words, model = hf.AutoTokenizer.from_pretrained(folder), hf.AutoModelForCausalLM.from_pretrained(folder)
    if words.chat_template:
        chat = [{"role": "user", "content": prompt}]
        start = words.apply_chat_template(chat, add_generation_prompt=True, return_tensors="pt")
    else:
        start = words(prompt, return_tensors="pt")
    ids = model.generate(**start, max_new_tokens=new_tokens, do_sample=False)[0]
    return words.decode(ids[start["input_ids"].shape[1] if words.chat_template else 0 :], skip_special_tokens=True)


def numbers(printed):
    """Those that start a line, or make up a whole one."""
    found = []
    for line in printed.splitlines():
        for word in line.split():
            try:
                found.append(float(word.removesuffix("%")))
            except ValueError:
                break
    return found


def unit(vector):
    return (vector / vector.norm()).tolist()
