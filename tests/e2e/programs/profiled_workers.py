"""profiled_workers.py METHOD: two processes of multiprocessing, one after the other, launch one and two operations."""

import multiprocessing
import sys

import ttnn


def work(count):
    device = ttnn.open_device(device_id=0)
    x = ttnn.from_buffer([1.0] * 1024, [32, 32], ttnn.bfloat16, device, ttnn.TILE_LAYOUT)
    for _ in range(count):
        x = x + x
    ttnn.close_device(device)


if __name__ == "__main__":
    for count in (1, 2):
        worker = multiprocessing.get_context(sys.argv[1]).Process(target=work, args=(count,))
        worker.start()
        worker.join()
