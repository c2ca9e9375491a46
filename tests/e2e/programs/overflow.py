"""overflow.py: harmless infinities, then a sum that overflows, then one that inherits it."""

import torch
import ttnn

device = ttnn.open_device(device_id=0)
values = torch.linspace(1, 2, 64 * 64).reshape(64, 64)


def with_value(value):
    changed = values.clone()
    changed[40, 3] = value
    return ttnn.from_torch(changed, ttnn.bfloat16, layout=ttnn.TILE_LAYOUT, device=device)


x, mask, large = with_value(1), with_value(-torch.inf), with_value(3e38)
ttnn.add(x, mask)
rough = ttnn.WormholeComputeKernelConfig(math_fidelity=ttnn.MathFidelity.LoFi)
ttnn.matmul(x, x, compute_kernel_config=rough)
total = ttnn.add(large, large)
ttnn.add(total, x)
ttnn.close_device(device)
print("finished")
