"""Commands, groups, completion and the queue."""

import numpy as np
import pytest

from ttcpu.resident import Register, Stream


def test_three_bodies_make_one_handler(runtime, tensors, values):
    job = runtime.submit("twice", tensors.x, tensors.y, 48, cores=range(3, 10))

    assert (job.wait(), job.cores) == (0, range(3, 10))
    assert job.seconds > 0
    assert np.array_equal(runtime.read(tensors.y), 2 * values)


@pytest.mark.parametrize("cores", [range(1), range(2, 5), range(5, 47), range(11, 33), range(9, 13), None], ids=str)
def test_a_group_gets_the_command_and_splits_items_evenly(runtime, tensors, cores):
    runtime.write(tensors.words, np.zeros((160, 16)))
    runtime.submit("describe", tensors.words, 1000, cores=cores).wait()

    group, wanted = cores or range(runtime.cores), np.zeros((160, 4))
    shares = np.array_split(np.arange(1000), len(group))
    wanted[group] = [(rank, len(group), share[0], len(share)) for rank, share in enumerate(shares)]
    assert np.array_equal(runtime.read(tensors.words)[:, :4], wanted)


def test_arguments_and_results_are_words(runtime):
    assert runtime.submit("echo", -2).wait() == 2**32 - 2
    assert runtime.submit("truncate", 1234.75, cores=1).wait() == 1234
    assert runtime.submit(None).wait() == 0


@pytest.mark.parametrize("count", [11, 12, 255])
def test_every_body_sees_all_arguments_and_their_results_add_up(runtime, count):
    jobs = [runtime.submit("weigh", count, *range(base, base + count), cores=3) for base in (7, 900)]

    wanted = [sum((n + 1) * (base + n) for n in range(count)) + base + count - 1 for base in (7, 900)]
    assert [job.wait() for job in jobs] == [3 * each for each in wanted]


def test_commands_that_share_a_core_run_in_order(runtime):
    runtime.submit("store", 0, cores=range(4))
    for digit, cores in enumerate([range(2), range(1, 4), range(3, 4), range(3)], 1):
        runtime.submit("append", digit, cores=cores)

    assert [runtime.submit("append", 0, cores=range(n, n + 1)).wait() for n in range(4)] == [140, 1240, 240, 230]


def test_a_busy_group_holds_only_commands_that_need_its_cores(runtime, hold):
    held, release = hold(runtime, range(2, 4))
    behind, behind_that = runtime.submit("echo", 1, cores=range(3, 6)), runtime.submit("echo", 2, cores=range(5, 6))

    assert runtime.submit("echo", 3, cores=range(6, 40)).wait() == 3
    assert not any(job.done() for job in (held, behind, behind_that))
    release()
    assert [job.wait() for job in (held, behind, behind_that)] == [0, 1, 2]


def test_a_queued_command_takes_the_lowest_free_cores(runtime, hold):
    _, release = hold(runtime, range(2, 4))
    places = []
    for count in (2, 3):
        job = runtime.submit(None, cores=count)
        job.wait()
        places.append(job.cores)
    release()

    assert places == [range(2), range(4, 7)]


def test_a_queued_command_is_overtaken_1024_times_at_most(runtime, hold):
    stream, count = Stream(), Register(0)
    stream.label("again")
    stream.submit(None, cores=1)
    stream.wait()
    stream.set(count, count + 1)
    stream.post(count)
    stream.set(Register(1), count < 1030)
    stream.jump("again", when=Register(1))
    _, release = hold(runtime, range(1, 2))
    large, small = runtime.submit(None, cores=runtime.cores), runtime.run(stream)

    while len(small.posts) < 1024:
        assert not small.done()
    assert not any(small.done() for _ in range(20))
    assert len(small.posts) == 1024
    release()
    assert (large.wait(), small.wait()) == (0, 1030)


def test_more_commands_than_the_ring_holds(runtime):
    jobs = [runtime.submit("echo", n, cores=1 + n % 5) for n in range(300)]

    assert [job.wait() for job in jobs] == list(range(300))


@pytest.mark.parametrize(
    ("arguments", "cores", "words"),
    [
        (["ecko"], None, "no handler 'ecko'; there are: .*echo"),
        (["echo", 2**32], None, "does not fit"),
        (["echo", "one"], None, "not str"),
        (["echo", *range(257)], None, "at most 256 arguments"),
        (["echo"], range(50, 200), "size of a group from core 50"),
        (["echo"], range(0, 8, 2), "neighbours"),
        (["echo"], 0, "from 1 to"),
        (["echo"], Register(0), "only a stream or a graph"),
    ],
)
def test_a_wrong_command_is_refused(runtime, arguments, cores, words):
    with pytest.raises(ValueError, match=words):
        runtime.submit(*arguments, cores=cores)
