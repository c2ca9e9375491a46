"""recorded.py FIDELITY: a few operations, of which only the matmul depends on the argument."""

import contextlib
import random
import sys

import ttnn

device = ttnn.open_device(device_id=0, trace_region_size=1 << 20)
numbers = random.Random(1)
x = ttnn.from_buffer([numbers.random() for _ in range(64 * 64)], [64, 64], ttnn.bfloat16, device, ttnn.TILE_LAYOUT)
ttnn.allocate_tensor_on_device(x.spec, device)
y = x + x
with contextlib.suppress(TypeError):
    ttnn.add()
config = ttnn.WormholeComputeKernelConfig(math_fidelity=getattr(ttnn.MathFidelity, sys.argv[1]))
z = ttnn.matmul(y, x, compute_kernel_config=config)
ttnn.deallocate(y)

trace = ttnn.begin_trace_capture(device)
total = z + z
ttnn.end_trace_capture(device, trace)
ttnn.execute_trace(device, trace)
ttnn.from_device(total)
ttnn.close_device(device)
