"""Mistakes that cost a real card its data or a reset. All tests but the last must fail: see ../test_on_card.py."""

from pathlib import Path

import pytest
import ttnn

from ttcpu.resident import Graph, ResidentError

SOURCE = Path(__file__).with_name("thread.c")
PARALLEL_ALL, SHARE = 3, 5


def test_wild(start):
    with start() as runtime:
        runtime.submit("mistake", 10, 0, cores=1).wait()


def test_wild_beside_the_dispatcher(start):
    with start(dispatcher="tensix") as runtime:
        runtime.submit("mistake", 10, 0, cores=1).wait()


def test_unordered(start, tensors):
    graph = Graph()
    for _ in range(2):
        graph.submit("twice", tensors.x, tensors.y, 1, cores=1)
    with start() as runtime:
        runtime.run(graph)


def test_unflushed(start):
    with start() as runtime:
        runtime.spawn(SOURCE, SHARE, runtime.region(1, 16), 0)


def test_stale(start):
    with start() as runtime:
        runtime.spawn(SOURCE, PARALLEL_ALL, 0, 3, *(runtime.region(n, (12, 32)) for n in runtime.clusters))


def test_endless(start, chip, hold):
    with pytest.raises(ResidentError, match="on core 4 does not return"), start() as runtime:
        hold(runtime, range(4, 5))
    ttnn.synchronize_device(chip)


def test_the_card_still_works(start):
    with start() as runtime:
        assert runtime.submit("reduce", 1, cores=2).wait() == 33
