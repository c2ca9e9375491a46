"""C threads on the X280 clusters, and their regions."""

from pathlib import Path

import numpy as np
import pytest

from ttcpu.resident import ResidentError, X280Error

SOURCE = Path(__file__).with_name("thread.c")
ECHO, SPAWN, PARALLEL, PARALLEL_ALL, PAGES, SHARE, SUBMIT, POLL, MISTAKE = range(9)


def test_a_thread_returns_a_result_and_words(runtime):
    job = runtime.spawn(SOURCE, ECHO, 48, 1000)

    assert (job.wait(), job.posts) == (runtime.cores, list(range(1000, 1048)))


def test_harts_are_spawned_and_a_join_is_timed(runtime):
    job = runtime.spawn(SOURCE, SPAWN, 10, clusters=runtime.clusters[-1:])

    assert (job.wait(), job.posts) == (11 * 13, [1, 0, 1, 1])
    assert job.seconds >= 0.001


def test_parallel_runs_four_harts_at_once(runtime):
    job = runtime.spawn(SOURCE, PARALLEL, 3)

    assert (job.wait(), job.posts) == (12, [120, 123, 126, 129])


@pytest.mark.parametrize("skipped", [0, 1])
def test_parallel_all_runs_on_every_cluster_and_they_push_their_parts(runtime, skipped):
    clusters = runtime.clusters[skipped:]
    harts = 4 * len(clusters)
    values = np.random.default_rng(0).integers(0, 1000, (harts, 32))
    regions = [runtime.region(cluster, values.shape) for cluster in clusters]
    for n, region in enumerate(regions):
        runtime.write(region, np.roll(values, -4 * n, axis=0))

    job = runtime.spawn(SOURCE, PARALLEL_ALL, 1, len(regions), *regions, clusters=clusters)
    job.wait()

    added = 100 * harts + np.arange(harts)[:, None]
    first = 2 * values + added
    assert job.posts == [first.sum(), (3 * first + added).sum()]
    assert np.array_equal(runtime.read(regions[0]), 3 * first + added)


def test_a_thread_reaches_every_bank_and_another_clusters_region(runtime, tensors):
    words, region = np.arange(160 * 16).reshape(160, 16), runtime.region(runtime.clusters[-1], 8)
    runtime.write(tensors.words, words)
    runtime.write(region, 1000 * np.arange(8))

    runtime.spawn(SOURCE, PAGES, tensors.words, 160, region, clusters=runtime.clusters[:1]).wait()

    words[:, 0] += 5000
    assert np.array_equal(runtime.read(tensors.words), words)


def test_a_handler_and_a_thread_share_a_region(runtime):
    for cluster in runtime.clusters:
        assert runtime.spawn(SOURCE, SHARE, runtime.region(cluster, 16), 1, clusters=[cluster]).wait() == 42


def test_threads_and_the_host_submit_at_once(runtime):
    jobs = [runtime.spawn(SOURCE, SUBMIT, 100, 1000 * n, clusters=[n]) for n in runtime.clusters]
    own = [runtime.submit("echo", n, cores=2) for n in range(20)]

    assert [job.wait() for job in jobs] == [sum(k * (1000 * n + k) for k in range(100)) for n in runtime.clusters]
    assert [job.wait() for job in own] == list(range(20))


def test_a_thread_polls_a_held_command_and_keeps_its_clusters(runtime, tensors, hold):
    runtime.write(tensors.words, np.zeros((160, 16)))
    _, release = hold(runtime, range(3, 4))
    job = runtime.spawn(SOURCE, POLL, 3, tensors.words)

    while runtime.read(tensors.words)[0, 0] == 0:
        assert not job.done()
    with pytest.raises(ValueError, match=r"still runs thread\.c"):
        runtime.spawn(SOURCE, ECHO)
    release()
    assert (job.wait(), job.posts) == (5, [6, 0])


def test_a_threads_commands_wait_out_a_pause(runtime):
    with runtime.paused():
        assert runtime.spawn(SOURCE, SPAWN, 1).wait() == 8
        job = runtime.spawn(SOURCE, SUBMIT, 3, 10)
        with pytest.raises(ValueError, match="paused"):
            job.wait()

    assert job.wait() == 11 + 2 * 12


@pytest.fixture
def failure(runtime):
    """Gives a thread's error, and checks that its clusters still work."""

    def call(number):
        own, other = (runtime.region(cluster, 32) for cluster in runtime.clusters[:2])
        with pytest.raises(ResidentError) as error:
            runtime.spawn(SOURCE, MISTAKE, number, own, other, 8).wait()
        assert runtime.spawn(SOURCE, SUBMIT, 3, 10).wait() == 35
        return str(error.value)

    return call


@pytest.mark.parametrize(
    ("mistake", "hart", "cluster", "words", "mark"),
    [
        (0, 0, 0, "called rt_fail(42)", "fail"),
        (1, 3, 0, "is stuck", "spin"),
        (2, 3, -1, "is stuck", "spin"),
        (3, 0, 0, "cannot store to 0x8", "wild"),
        (4, 0, 0, "submitted a command that failed", "command"),
    ],
)
def test_an_error_names_the_hart_and_the_line(runtime, failure, line_of, mistake, hart, cluster, words, mark):
    heading, line, *_ = failure(mistake).splitlines()

    assert heading == "the thread thread.c failed"
    assert line.startswith(f"  hart {hart} of X280 cluster {runtime.clusters[cluster]} {words}")
    assert f"{line_of(mark, SOURCE)}, in " in line


@pytest.mark.parametrize(
    ("mistake", "words"),
    [
        (4, "core 12: the reader called fail(42)"),
        (5, "no group of 1 cores from core 500"),
        (6, "named hart 4"),
        (7, "gave work to hart 1, which still has some"),
        (8, "only thread_main's hart may"),
        (9, "named ticket 3"),
        (10, "more than 12 arguments"),
        (11, "257 bytes"),
        (12, "its own cluster"),
        (13, "whole, aligned lines"),
        (14, "past the end of a region of 128 bytes"),
        (15, "more than 48 words"),
    ],
)
def test_a_mistake_of_a_thread_is_named(failure, mistake, words):
    assert words in failure(mistake)


def test_wrong_threads_and_regions_are_refused(runtime, tmp_path):
    (source := tmp_path / "my thread.c").write_text(
        '#include "resident/threads.h"\nuint32_t thread_main(const uint32_t* a) { return rt_submit(ecko, 0, 1); }\n'
    )
    with pytest.raises(X280Error, match="RT_HANDLER_ecko"):
        runtime.spawn(source)
    with pytest.raises(ValueError, match="not on 4"):
        runtime.spawn(SOURCE, clusters=[4])
    with pytest.raises(ValueError, match="at most 48 arguments"):
        runtime.spawn(SOURCE, *range(49))
    with pytest.raises(ValueError, match="raise thread_memory"):
        runtime.region(runtime.clusters[0], 1 << 20)
    with pytest.raises(ValueError, match="shape"):
        runtime.write(runtime.region(runtime.clusters[0], 4), [1, 2])
