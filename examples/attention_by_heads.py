"""Attention with one head on each chip. Only the output projection needs the other chips."""

import torch
import ttnn
from meshes import check, each, line_of_chips, put

TOKENS, MODEL, HEAD = 32, 256, 64

torch.manual_seed(0)
with line_of_chips() as mesh:
    heads = mesh.get_num_devices()
    x = torch.randn(1, 1, TOKENS, MODEL)
    weights = torch.randn(3, MODEL, heads * HEAD) / MODEL**0.5
    out = torch.randn(heads * HEAD, MODEL) / MODEL**0.5

    tokens = put(x, mesh)
    q, k, v = (tokens @ put(weight, mesh, split=1) for weight in weights)
    head = ttnn.transformer.scaled_dot_product_attention(q, k, v, is_causal=True)
    y = ttnn.all_reduce(head @ put(out, mesh, split=0))

    by_head = ((x @ weight).reshape(1, TOKENS, heads, HEAD).transpose(1, 2) for weight in weights)
    attended = torch.nn.functional.scaled_dot_product_attention(*by_head, is_causal=True)
    check("the output, on every chip", each(y), attended.transpose(1, 2).reshape(1, 1, TOKENS, -1) @ out)
