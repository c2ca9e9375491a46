"""processes.py SCENE: ordinary habits with workers, forks and threads, each of which prints what it saw."""

import concurrent.futures
import contextlib
import functools
import gc
import multiprocessing
import os
import signal
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import ttnn

FAULTS = Path(__file__).parents[2] / "faults"
FORK = multiprocessing.get_context("fork")


def tile(device, value):
    values = np.full((32, 32), value, np.float32)
    return ttnn.to_device(ttnn.Tensor(tensor=values, data_type=ttnn.bfloat16, layout=ttnn.TILE_LAYOUT), device)


def doubled(device, value=1):
    x = tile(device, value)
    return ttnn.add(x, x).cpu().to_list()[0][0]


@functools.cache
def lasting_device():
    return ttnn.open_device(device_id=0)


def task(value):
    return doubled(lasting_device(), value)


def mistake(then=lambda: None):
    sys.path.insert(0, str(FAULTS))
    from run import copies_right

    copies_right(lasting_device(), FAULTS / "solo/load_too_early.cpp", False)
    then()


def status_of(job, context=FORK):
    worker = context.Process(target=job)
    worker.start()
    worker.join()
    return worker.exitcode


def status_of_fork(job):
    if not (child := os.fork()):
        sys.exit(job())
    return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])


def mistakes_in_workers():
    """Their parent takes no notice of how they end."""
    print("worker", status_of(mistake))
    print("os._exit", status_of_fork(lambda: mistake(lambda: os._exit(0))))
    with FORK.Pool(1) as pool:
        pool.apply(mistake)


def mistakes_in_new_programs():
    for method in ("spawn", "forkserver"):
        print(method, status_of(mistake, multiprocessing.get_context(method)))
    print("subprocess", subprocess.run([sys.executable, __file__, "mistake"]).returncode)


def work_in_workers(value):
    """One is terminated with its device open, as a pool's are."""

    def work_until_terminated():
        task(float(value))
        os.kill(os.getpid(), signal.SIGTERM)
        threading.Event().wait()

    print("terminated", status_of(work_until_terminated))
    children_of_a_card()


def children_of_a_card():
    def attempt(use):
        try:
            use()
        except RuntimeError as error:
            print("refused:", error)

    with ttnn.manage_device(device_id=0) as device:
        x = tile(device, 1)
        doubled(device)
        print("idle", status_of(lambda: None))
        print("sys.exit", status_of_fork(lambda: 3))
        print("operation", status_of(lambda: attempt(lambda: x + x)))
        print("method", status_of(x.cpu))
        print("parent", doubled(device, 2))
    print("reopening", status_of(lambda: attempt(lambda: task(1))))


def threads(taking_turns):
    turn = threading.Lock() if taking_turns == "yes" else contextlib.nullcontext()

    def work(x):
        for _ in range(50):
            with turn:
                ttnn.add(x, x)  # the racing line
            tile(device, 1).cpu()

    with ttnn.manage_device(device_id=0) as device:
        doubled(device)
        sys.setswitchinterval(1e-5)
        with concurrent.futures.ThreadPoolExecutor(4) as pool:
            list(pool.map(work, [tile(device, n) for n in range(4)]))


def memory():
    def resident_mebibytes():
        return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE") >> 20

    values = ttnn.Tensor(tensor=np.ones((4096, 2048), np.float32), data_type=ttnn.float32)
    with ttnn.manage_device(device_id=0) as device:
        before = resident_mebibytes()
        tensors = [ttnn.to_device(values, device) for _ in range(8)]
        ttnn.synchronize_device(device)
        print("taken", resident_mebibytes() - before)
        del tensors
    gc.collect()
    print("kept", resident_mebibytes() - before)
    print("again", task(2))


if __name__ == "__main__":
    sys.stdout.reconfigure(line_buffering=True)
    for scene in " ".join(sys.argv[1:]).split(","):
        name, *arguments = scene.split()
        globals()[name](*arguments)
