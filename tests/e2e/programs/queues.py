"""Opens the device four times: plainly, with two command queues, with a trace as well, and plainly again."""

import torch
import ttnn
from observe import report

generator = torch.Generator().manual_seed(0)
INPUTS = [torch.randint(-50, 50, (128, 256), generator=generator).float() for _ in range(4)]


def on_host(values):
    return ttnn.from_torch(values, ttnn.bfloat16, layout=ttnn.TILE_LAYOUT)


def compute(x):
    return ttnn.neg(ttnn.add(x, x))


def are_right(outputs):
    return [torch.equal(ttnn.to_torch(y).float(), -2 * x) for x, y in zip(INPUTS, outputs, strict=True)]


def one_queue(device):
    return are_right([compute(ttnn.to_device(on_host(values), device)) for values in INPUTS])


def fed_by_second_queue(device, x, step):
    """Queue 1 writes and reads, queue 0 computes, and only events keep them in order."""
    outputs = []
    for values in INPUTS:
        ttnn.copy_host_to_device_tensor(on_host(values), x, cq_id=1)
        ttnn.wait_for_event(0, ttnn.record_event(device, 1))
        y = step()
        ttnn.wait_for_event(1, ttnn.record_event(device, 0))
        outputs.append(ttnn.from_device(y, queue_id=1))
    return are_right(outputs)


def two_queues(device):
    x = ttnn.to_device(on_host(torch.zeros_like(INPUTS[0])), device)
    return fed_by_second_queue(device, x, lambda: compute(x))


def trace(device):
    x = ttnn.to_device(on_host(torch.zeros_like(INPUTS[0])), device)
    compute(x)  # a capture cannot compile
    captured = ttnn.begin_trace_capture(device, cq_id=0)
    y = compute(x)
    ttnn.end_trace_capture(device, captured, cq_id=0)

    def replay():
        ttnn.execute_trace(device, captured, cq_id=0, blocking=False)
        return y

    right = fed_by_second_queue(device, x, replay)
    ttnn.release_trace(device, captured)
    return right


def on_device(action, **options):
    device = ttnn.open_device(device_id=0, **options)
    result = action(device)
    ttnn.close_device(device)
    return result


report(
    first_open=on_device(one_queue),
    two_queues=on_device(two_queues, num_command_queues=2),
    trace=on_device(trace, num_command_queues=2, trace_region_size=1 << 20),
    reopened=on_device(one_queue),
)
