"""Streams and graphs, on the card and in their simulator."""

import random

import numpy as np
import pytest

from ttcpu.resident import Graph, Register, ResidentError, Stream

R = [Register(n) for n in range(16)]
ON_HOST = {"echo": lambda word: word}


def draw_value(draw):
    left, right = draw.choice(R), draw.choice([draw.choice(R), draw.randrange(2**32), draw.randrange(40)])
    calculations = [left + right, left - right, left * right, left & right, left << right, left >> right, left < right]
    return draw.choice([*calculations, left % draw.randrange(1, 2**32), left.xorshift(), right])


@pytest.mark.parametrize("seed", range(3))
def test_a_random_stream_agrees_with_its_simulator(runtime, seed):
    draw, stream = random.Random(seed), Stream()
    for n in range(80):
        stream.jump(f"over {n}", **{draw.choice(["when", "unless"]): draw.choice(R)})
        stream.set(draw.choice(R), draw_value(draw))
        stream.label(f"over {n}")
        target = draw.choice(R)
        stream.set(target, draw_value(draw))
        stream.post(target)
    registers = {register: draw.randrange(2**32) for register in R}

    job, wanted = runtime.run(stream, registers), stream.simulate(ON_HOST, registers)
    job.wait()

    assert (job.registers, job.posts) == (wanted.registers, wanted.posts)
    assert len(set(job.posts)) > 20


def counting(step):
    """Adds `step` to register 0, by a command on the cores that registers 2 and 3 name, register 1 times."""
    stream = Stream()
    stream.label("again")
    stream.set(R[4], R[0] + step)
    stream.submit("echo", R[4], cores=(R[2], R[3]))
    stream.wait()
    stream.read_result(R[0])
    stream.set(R[1], R[1] - 1)
    stream.jump("again", when=R[1])
    stream.read_time(R[5])
    stream.halt()
    stream.set(R[0], 0)
    return stream


def test_streams_run_at_once_and_feed_results_back(runtime, hold):
    _, release = hold(runtime, range(1))
    jobs = [runtime.run(counting(n + 1), {R[1]: 10, R[2]: 3 * n, R[3]: 3}) for n in range(8)]

    assert [job.wait() for job in jobs[1:]] == [20, 30, 40, 50, 60, 70, 80]
    assert not jobs[0].done()
    release()
    assert jobs[0].wait() == counting(1).simulate(ON_HOST, {R[1]: 10}).registers[0] == 10
    assert jobs[0].registers[5] > 0


def test_a_stream_waits_until_few_enough_are_pending(runtime, hold):
    _, release = hold(runtime, range(1))
    stream = Stream()
    for cores in (range(1), *[range(1, 2)] * 40):
        stream.submit(None, cores=cores)
    for pending in (1, 0):
        stream.wait(pending)
        stream.post(pending)
    job = runtime.run(stream)

    while not job.posts:
        assert not job.done()
    assert not any(job.done() for _ in range(10))
    release()
    job.wait()
    assert job.posts == [1, 0]


def test_a_streams_errors_give_the_reason_and_the_step(runtime):
    endless, dividing, failing = Stream(max_steps=101), Stream(), Stream()
    for stream in (endless, dividing, failing):
        stream.label("top")
        stream.set(R[0], R[0] + 1)
    endless.jump("top")
    dividing.set(R[0], R[0] % R[1])
    failing.submit("mistake", 0, 0, cores=1)

    for stream, words in ((endless, "max_steps at step 1"), (dividing, "remainder by 0 at step 1")):
        with pytest.raises(ResidentError, match=words):
            runtime.run(stream).wait()
        with pytest.raises(ResidentError, match=words):
            stream.simulate({})
    with pytest.raises(ResidentError, match=r"at step 1 of the stream, mistake on core 0 failed\n.*fail\(42\)"):
        runtime.run(failing).wait()
    with pytest.raises(ResidentError, match="no group of 9 cores from core 200"):
        runtime.run(counting(1), {R[2]: 200, R[3]: 9}).wait()


def collatz(max_runs=1000):
    """Register 0 counts the steps from register 1 to 1."""
    graph = Graph(again=R[4], max_runs=max_runs)
    parity = graph.set((R[2], R[1] & 1), (R[3], R[2] < 1), (R[5], R[1] * 3), (R[5], R[5] + 1), (R[6], R[1] >> 1))
    odd = graph.submit("echo", R[5], cores=2, after=[parity], when=R[2], result=R[1])
    even = graph.submit("echo", R[6], cores=3, after=[parity], when=R[3], result=R[1])
    graph.set((R[0], R[0] + 1), (R[4], R[1] - 1), after=[graph.join(odd, even)])
    return graph


def test_a_graph_skips_nodes_repeats_and_runs_again_with_new_bindings(runtime):
    graph = collatz()
    jobs = [runtime.run(graph, {R[1]: start}) for start in (6, 7, 27)]

    assert [job.wait() for job in jobs] == [8, 16, 111]
    assert runtime.run(graph, {R[1]: 9}).wait() == 19
    assert jobs[2].registers == graph.simulate(ON_HOST, {R[1]: 27}).registers


def test_a_graph_is_bounded(runtime):
    assert runtime.run(collatz(max_runs=8), {R[1]: 6}).wait() == 8
    with pytest.raises(ResidentError, match="more than max_runs"):
        runtime.run(collatz(max_runs=7), {R[1]: 6}).wait()


def test_ready_nodes_start_at_once_and_others_wait(runtime, tensors, values, hold):
    _, release = hold(runtime, range(1))
    graph = Graph()
    blocked = graph.submit(None, cores=range(1))
    free = graph.submit("twice", tensors.x, tensors.y, 48, cores=range(1, 9))
    graph.submit("twice", tensors.y, tensors.x, 48, cores=range(9, 12), after=[blocked, free])
    job = runtime.run(graph)

    assert not any(job.done() for _ in range(20))
    runtime.submit(None, cores=range(1, 12)).wait()
    assert np.array_equal(runtime.read(tensors.y), 2 * values)
    assert np.array_equal(runtime.read(tensors.x), values)
    release()
    job.wait()
    assert np.array_equal(runtime.read(tensors.x), 4 * values)


def test_a_graph_of_the_most_nodes(runtime):
    graph = Graph()
    leaves = [graph.submit("echo", n + 1, cores=1, result=R[n % 15 + 1] if n < 15 else None) for n in range(190)]
    total = graph.set(*((R[0], R[0] + each) for each in R[1:]), after=[graph.join(*leaves)])
    while total.number < 255:
        total = graph.set((R[0], R[0] * 2), after=[total])

    assert runtime.run(graph).wait() == 120 * 4
