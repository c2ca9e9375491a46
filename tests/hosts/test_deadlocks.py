"""A deadlock's report follows the waits from rank to rank, and a rank that is only slow causes none."""

import re

import pytest

pytestmark = pytest.mark.hosts


def chain(job):
    assert job.status == 70, str(job)
    assert job.stderr.count("No rank can go on") == 1, str(job)
    return [line.strip() for line in job.lines(stream="stderr") if re.match(r"\s+rank \d+: ", line)]


def test_a_collective_that_one_rank_leaves_out(on_ranks):
    job = on_ranks("waits.py", "left_out")
    cause, waiter = chain(job)
    assert cause == "rank 1: no kernel runs, and its host waits in MPI_Barrier, where rank 0 is not."
    assert re.fullmatch(r"rank 0: \d+ processors wait for rank 1 in ttnn.all_gather.*waits.py:20.*", waiter)
    assert any(".cpp:" in line for line in job.lines(0, "stderr")), "the kernels' own lines"


def test_two_ranks_in_different_collectives_both_show_their_waits(on_ranks):
    job = on_ranks("waits.py", "crossed")
    first, second = chain(job)
    assert re.match(r"rank 0: \d+ processors wait for rank 1 in ttnn.all_gather", first)
    assert re.match(r"rank 1: \d+ processors wait for rank 0 in ttnn.all_reduce", second)
    for rank in (0, 1):
        assert f"These are the waits of rank {rank}." in map(str.strip, job.lines(rank, "stderr"))


def test_hosts_in_different_barriers(on_ranks):
    lines = chain(on_ranks("waits.py", "barriers"))
    assert lines == [f"rank {rank}: no kernel runs, and its host waits in MPI_Barrier." for rank in (0, 1)]


def test_a_rank_that_sleeps_past_the_patience_is_waited_for(on_ranks):
    job = on_ranks("waits.py", "slow", options=["--patience=1"])
    assert (job.status, job.lines()) == (0, ["done", "done"]), str(job)
    assert "tt-cpu:" not in job.stderr
