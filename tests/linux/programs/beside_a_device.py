"""Linux from Python, beside an open device. It prints what it has seen, as JSON."""

import json
import random
import signal
import sys
import time
from pathlib import Path

import numpy as np
import ttnn

from ttcpu.resident import Cluster, Linux, X280Error, compile_image

MEMORY = 64 << 20
seen = {}


def error_of(call, *arguments, **options):
    try:
        call(*arguments, **options)
    except X280Error as error:
        return str(error)


def put(words):
    return ttnn.to_device(ttnn.Tensor(tensor=words, data_type=ttnn.uint32), device)


def holds(tensor, words):
    return np.array_equal(tensor.cpu().to_numpy(), words)


device = ttnn.open_device(device_id=0)
words = np.random.default_rng(0).integers(0, 1 << 31, (1024, 1024), np.uint32)
before = put(words)
with Linux(device, memory=MEMORY) as linux:
    during = put(words)
    linux.run("echo kept > file")
    seen["state lasts"] = linux.run(["cat", "/root/file"]).stdout.decode()
    seen["variables"] = linux.run('echo "$A"', env={"A": "b c"}).stdout.decode()
    seen["clock"] = abs(int(linux.run(["date", "+%s"]).stdout) - time.time())

    deaf, first, second = linux.start(["sleep", "1000"]), linux.start(["cat"]), linux.start("cat >&2")
    data = random.Random(1).randbytes(1_500_001)
    deaf.write(data)
    first.write(data)
    second.write(data[::-1])
    seen["at once"] = [second.wait().stderr == data[::-1], first.wait().stdout == data, deaf.poll()]
    deaf.send_signal(signal.SIGTERM)
    seen["killed"] = deaf.wait().returncode
    seen["late"] = error_of(linux.run, ["sleep", "1000"], timeout=0.2)
    seen["left"] = linux.run(["pidof", "sleep"]).stdout.decode()
    seen["many"] = [linux.run(f"exit {n}").returncode for n in range(70)]
    seen["bad commands"] = [error_of(linux.run, command) for command in ([], ["a\0b"], ["x" * 300_000])]
    seen["twice"] = [error_of(Linux, device), error_of(Cluster, device)]
    with Linux(device, 1, memory=MEMORY) as other:
        seen["another cluster"] = [other.run("test -e file").returncode, linux.run("test -e file").returncode]
    linux.start("cat /dev/zero > /tmp/zeros; yes > /dev/null")  # so that it ends busy, with dirty lines
    linux.run(["sleep", "0.05"])
seen["closed"] = error_of(linux.run, "true")

# These take all that Linux has had in its bank. A line left dirty would land on them when the harts run again.
many = np.tile(words[:8], (1, MEMORY // 4096))
after = put(many)
with Cluster(device) as cluster:
    seen["then C"] = cluster.run(compile_image(Path(__file__).with_name("churn.c")), cluster.allocate(3 << 20))
seen["tensors"] = [holds(before, words), holds(during, words), holds(after, many)]
after.deallocate()

with Linux(device, memory=MEMORY) as linux:
    seen["panic"] = error_of(linux.run, "echo c > /proc/sysrq-trigger")
    seen["after the panic"] = error_of(linux.run, "true")
with Linux(device, memory=MEMORY) as linux:
    seen["again"] = linux.run(["nproc"]).stdout.decode()
ttnn.close_device(device)
json.dump(seen, sys.stdout)
