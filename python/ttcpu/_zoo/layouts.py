"""The weights that each family's program takes, with the names and shapes that Transformers stores."""

from ttcpu._zoo.hub import Config
from ttcpu._zoo.weights import Layout

BOTTLENECK_REDUCTION = 4


def gpt2(config: Config) -> Layout:
    width, hidden = config["n_embd"], config["n_inner"] or 4 * config["n_embd"]
    layout = _language_model(config, "transformer", "wte", width)
    layout.leftovers.append(r"h\.\d+\.attn\.(masked_)?bias")  # the causal mask
    layout.add("wpe", config["n_positions"], width, bias=False)
    for name in (f"h.{layer}" for layer in range(config["n_layer"])):
        layout.add(f"{name}.ln_1", width)
        layout.add(f"{name}.ln_2", width)
        for part, inputs, outputs in (
            ("attn.c_attn", width, 3 * width),
            ("attn.c_proj", width, width),
            ("mlp.c_fc", width, hidden),
            ("mlp.c_proj", hidden, width),
        ):
            layout.shapes |= {f"{name}.{part}.weight": (inputs, outputs), f"{name}.{part}.bias": (outputs,)}
    layout.add("ln_f", width)
    return layout


def llama(config: Config) -> Layout:
    width, hidden = config["hidden_size"], config["intermediate_size"]
    queries, keys = (config[heads] * config["head_dim"] for heads in ("num_attention_heads", "num_key_value_heads"))
    layout = _language_model(config, "model", "embed_tokens", width)
    layout.leftovers.append(r"(.*\.)?rotary_emb\.inv_freq")  # Transformers too computes them anew
    for name in (f"layers.{layer}" for layer in range(config["num_hidden_layers"])):
        for part, shape in {
            "q": (queries, width),
            "k": (keys, width),
            "v": (keys, width),
            "o": (width, queries),
        }.items():
            layout.add(f"{name}.self_attn.{part}_proj", *shape, bias=config["attention_bias"])
        for part, shape in {"gate": (hidden, width), "up": (hidden, width), "down": (width, hidden)}.items():
            layout.add(f"{name}.mlp.{part}_proj", *shape, bias=config["mlp_bias"])
        for part in ("input_layernorm", "post_attention_layernorm"):
            layout.add(f"{name}.{part}", width, bias=False)
    layout.add("norm", width, bias=False)
    return layout


def bert(config: Config, classifier: bool) -> Layout:
    width, layout = config["hidden_size"], Layout(backbone="bert", leftovers=[r"embeddings\.position_ids"])
    tables = {"word": "vocab_size", "position": "max_position_embeddings", "token_type": "type_vocab_size"}
    for table, rows in tables.items():
        layout.add(f"embeddings.{table}_embeddings", config[rows], width, bias=False)
    layout.add("embeddings.LayerNorm", width)
    _add_encoder(layout, config, "attention.self", ("attention.output.LayerNorm", "output.LayerNorm"), qkv_bias=True)
    if classifier:
        layout.add("pooler.dense", width, width)
        layout.add("classifier", config["num_labels"], width)
    else:
        layout.leftovers.append(r"pooler\.dense\.(weight|bias)")  # every BertModel has it, and only heads read it
    return layout


def vit(config: Config) -> Layout:
    width, layout = config["hidden_size"], Layout(backbone="vit")
    image, patch = sides(config["image_size"]), sides(config["patch_size"])
    layout.shapes["embeddings.cls_token"] = (1, 1, width)
    layout.shapes["embeddings.position_embeddings"] = (1, 1 + (image[0] // patch[0]) * (image[1] // patch[1]), width)
    layout.add("embeddings.patch_embeddings.projection", width, config["num_channels"], *patch)
    _add_encoder(layout, config, "attention.attention", ("layernorm_before", "layernorm_after"), config["qkv_bias"])
    layout.add("layernorm", width)
    layout.add("classifier", config["num_labels"], width)
    return layout


def resnet(config: Config) -> Layout:
    layout = Layout(backbone="resnet", leftovers=[r".*\.normalization\.num_batches_tracked"])

    def add_convolution(name: str, inputs: int, outputs: int, kernel: int) -> None:
        layout.add(f"{name}.convolution", outputs, inputs, kernel, kernel, bias=False)
        for part in ("weight", "bias", "running_mean", "running_var"):
            layout.shapes[f"{name}.normalization.{part}"] = (outputs,)

    inputs = config["embedding_size"]
    add_convolution("embedder.embedder", config["num_channels"], inputs, 7)
    for stage, (depth, outputs) in enumerate(zip(config["depths"], config["hidden_sizes"], strict=True)):
        for block in range(depth):
            name, narrow = f"encoder.stages.{stage}.layers.{block}", outputs // BOTTLENECK_REDUCTION
            if inputs != outputs or (stage and not block):
                add_convolution(f"{name}.shortcut", inputs, outputs, 1)
            bottleneck = [(inputs, narrow, 1), (narrow, narrow, 3), (narrow, outputs, 1)]
            basic = [(inputs, outputs, 3), (outputs, outputs, 3)]
            for n, sizes in enumerate(bottleneck if config["layer_type"] == "bottleneck" else basic):
                add_convolution(f"{name}.layer.{n}", *sizes)
            inputs = outputs
    layout.add("classifier.1", config["num_labels"], inputs)
    return layout


def sides(size: int | list[int]) -> tuple[int, int]:
    return (size, size) if isinstance(size, int) else (size[0], size[1])


def _language_model(config: Config, backbone: str, words: str, width: int) -> Layout:
    shapes = dict.fromkeys((f"{words}.weight", "lm_head.weight"), (config["vocab_size"], width))
    return Layout({**shapes}, backbone, tied=tuple(shapes) if config["tie_word_embeddings"] else ())


def _add_encoder(layout: Layout, config: Config, attention: str, norms: tuple[str, str], qkv_bias: bool) -> None:
    width, hidden = config["hidden_size"], config["intermediate_size"]
    for name in (f"encoder.layer.{layer}" for layer in range(config["num_hidden_layers"])):
        for part in ("query", "key", "value"):
            layout.add(f"{name}.{attention}.{part}", width, width, bias=qkv_bias)
        layout.add(f"{name}.attention.output.dense", width, width)
        layout.add(f"{name}.intermediate.dense", hidden, width)
        layout.add(f"{name}.output.dense", width, hidden)
        for norm in norms:
            layout.add(f"{name}.{norm}", width)
