"""The zoo's models, from folders with random weights, beside transformers. Prints each one's relative error."""

import json
import sys
import tempfile
from pathlib import Path

import numpy as np
import torch
import transformers
import ttnn

from ttcpu._zoo import layouts
from ttcpu._zoo.families import read_config
from ttcpu._zoo.hub import Checkpoint
from ttcpu._zoo.llama import Llama
from ttcpu._zoo.resnet import ResNet
from ttcpu._zoo.weights import read_weights


def saved(model, **options):
    """In a folder with a space in its name."""
    with tempfile.TemporaryDirectory() as scratch:
        model.save_pretrained(Path(scratch, "my model"), **options)
        checkpoint = Checkpoint.named(f"{scratch}/my model")
        config = read_config(checkpoint)
        return config, read_weights(checkpoint, getattr(layouts, config["model_type"])(config))


def error(ours, theirs):
    return float(np.linalg.norm(ours - theirs.numpy()) / theirs.norm())


def llama_errors(reference, texts, traced=True, **options):
    model = Llama(device, *saved(reference, **options), context=1024, traced=traced)
    errors, earlier = [], {}
    for ids in texts:
        ours = model.logits(ids)
        assert np.array_equal(ours, earlier.setdefault(tuple(ids), ours)), "what the cache held has changed the result"
        errors.append(error(ours, reference(torch.tensor([ids])).logits[0, -1]))
    return errors


def llama(traced=True):
    """SmolLM2's shapes, so that its kernels serve, with Llama 3's angles, a head of its own, and several files."""
    rope = {"rope_type": "llama3", "rope_theta": 500.0, "factor": 8.0, "original_max_position_embeddings": 64}
    config = transformers.LlamaConfig(
        vocab_size=64,
        hidden_size=576,
        intermediate_size=1536,
        num_hidden_layers=2,
        num_attention_heads=9,
        num_key_value_heads=3,
        initializer_range=0.05,
        rope_parameters=rope | {"low_freq_factor": 1.0, "high_freq_factor": 4.0},
    )
    text, other = torch.randint(64, (2, 100)).tolist()
    growing = [text[:length] for length in (1, 31, 32, 33, 70, 100)]
    texts = [*growing, other[:40] + text[40:], text[:70]]  # the last two find stale pages in the cache
    return llama_errors(transformers.LlamaForCausalLM(config).eval(), texts, traced, max_shard_size="10MB")


def llama_untraced():
    return llama(traced=False)


def layer_of_7b():
    config = transformers.LlamaConfig(vocab_size=64, num_hidden_layers=1)  # the defaults are Llama 2 7B's
    return llama_errors(transformers.LlamaForCausalLM(config).eval(), [torch.randint(64, (20,)).tolist()])


def basic_resnet():
    config = transformers.ResNetConfig(depths=[2], hidden_sizes=[64], layer_type="basic", num_labels=32)
    reference, image = transformers.ResNetForImageClassification(config), torch.randn(1, 3, 224, 224)
    reference.train()(image)  # so that the batch norms have statistics
    reference.eval()
    ours = ResNet(device, *saved(reference)).logits(image[0].permute(1, 2, 0).numpy())
    return [error(ours, reference(image).logits[0])]


torch.manual_seed(0)
torch.set_grad_enabled(False)
device = ttnn.open_device(device_id=0, trace_region_size=64 << 20, l1_small_size=32 << 10)
errors = globals()[sys.argv[1]]()
ttnn.close_device(device)
print(json.dumps({"errors": errors}))
