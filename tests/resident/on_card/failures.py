"""A command that goes wrong fails alone, and says where."""

import numpy as np
import pytest

from ttcpu.resident import ResidentError

GROUP = range(10, 14)


@pytest.fixture
def failure(runtime, tensors, values):
    """Gives a command's error, and checks that its neighbour and its cores still work."""

    def call(*command):
        job, neighbour = runtime.submit(*command, cores=GROUP), runtime.submit("reduce", 1, cores=range(2))
        after = [
            runtime.submit("twice", tensors.x, tensors.y, 48, cores=GROUP),
            runtime.submit("reduce", 0, cores=GROUP),
            runtime.submit("all_to_all", 9, cores=GROUP),
            runtime.submit("broadcasts", 3, 1, cores=GROUP),
        ]
        with pytest.raises(ResidentError) as error:
            job.wait()
        assert [each.wait() for each in (neighbour, *after)] == [33, 0, 31810, 144, broadcasts]
        assert np.array_equal(runtime.read(tensors.y), 2 * values)
        return str(error.value)

    broadcasts = runtime.submit("broadcasts", 3, 1, cores=GROUP).wait()
    return call


def test_an_error_names_the_core_the_body_and_the_line(failure, line_of):
    assert failure("mistake", 0, 2) == (
        f"mistake on cores 10-13 failed\n  core 12: the reader called fail(42), at {line_of('fail')}"
    )


def test_a_wait_that_nothing_ends_gives_up(failure, line_of):
    wanted = f"core 13: the reader gave up waiting for arrivals on channel 0, at {line_of('arrive')}"

    assert wanted in failure("mistake", 1, 3)


def test_compute_gives_up_on_its_input(failure, line_of):
    text = failure("starved")

    assert f"cores 10-13: compute gave up waiting for pages in buffer 0, at {line_of('input')}" in text
    assert "cores 10-13: the writer gave up waiting for pages in buffer 16" in text


def test_compute_gives_up_on_its_output_with_dst_committed(failure, tensors, line_of):
    wanted = f"cores 10-13: compute gave up waiting for room in buffer 16, at {line_of('output')}"

    assert wanted in failure("unread", tensors.x, 0, 6)


@pytest.mark.parametrize(
    ("mistake", "words"),
    [
        (2, "lost a message"),
        (3, "named rank 4, which the group lacks"),
        (4, "named slot 160"),
        (5, "named channel 8"),
        (6, "run past the end of buffer 2"),
        (7, "waiting for its condition"),
        (9, "waiting for acknowledgements"),
    ],
)
def test_a_mistake_in_communication_is_named(failure, mistake, words):
    assert words in failure("mistake", mistake, 1)


@pytest.mark.parametrize(("rank", "words"), [(0, "the receivers of a broadcast"), (1, "a broadcast")])
def test_a_broadcast_that_one_core_makes_alone_is_named(runtime, rank, words):
    before = runtime.submit("broadcasts", 3, 1, cores=range(2)).wait()

    with pytest.raises(ResidentError, match=f"core {rank}: the reader gave up waiting for {words} to buffer 2"):
        runtime.submit("mistake", 8, rank, cores=range(2)).wait()
    assert runtime.submit("broadcasts", 3, 1, cores=range(2)).wait() == before


def test_a_wrong_pattern_is_named(failure, tensors):
    assert "not 1 to 24 letters" in failure("flows", tensors.x, tensors.y, 12, 3)


def test_a_lost_routed_message_is_reported_first(failure, line_of):
    lines = failure("misroute", 0).splitlines()

    assert lines[1].startswith("  core 11: the reader lost routed messages")
    assert lines[1].endswith(line_of("take"))


@pytest.mark.parametrize(("mistake", "words"), [(1, "more messages than its packet has"), (2, "misused its Router")])
def test_a_misused_router_is_named(failure, mistake, words):
    assert words in failure("misroute", mistake)


def test_a_late_command_fails_and_its_cores_come_back(runtime, hold):
    late, release = hold(runtime, range(4, 6))
    behind = runtime.submit("echo", 1, cores=range(5, 8))

    with pytest.raises(ResidentError, match="missed its deadline\n  cores 4-5: the reader has not returned"):
        late.wait()
    with pytest.raises(ResidentError, match="echo was refused"):
        behind.wait()
    assert runtime.submit("echo", 2, cores=range(6, 8)).wait() == 2
    release()
    runtime.submit("ring", 30, cores=range(6, 8)).wait()  # meanwhile they report
    assert runtime.submit("echo", 3, cores=range(4, 8)).wait() == 3
