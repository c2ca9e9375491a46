"""Channels, reduces, broadcasts, flows and routed messages."""

import numpy as np
import pytest

WORD = 2**32


@pytest.mark.parametrize("is_tree", [0, 1])
@pytest.mark.parametrize("size", [1, 2, 7, 16, 63])
def test_a_reduce_combines_in_the_order_of_ranks(runtime, is_tree, size):
    wanted = sum((rank + 1) * 31 ** (size - 1 - rank) for rank in range(size)) % WORD

    assert runtime.submit("reduce", is_tree, cores=size).wait() == wanted


def test_credits_let_a_ring_reuse_its_channels(runtime):
    size, rounds = 13, 20
    wanted = sum((100 * ((r - 1) % size) + k) * (r + 1) * (k + 1) for r in range(size) for k in range(rounds))

    assert runtime.submit("ring", rounds, cores=range(4, 4 + size)).wait() == wanted


@pytest.mark.parametrize(("cores", "window"), [(range(1), 1), (range(5, 40), 1), (range(9, 13), 3), (None, 8)], ids=str)
def test_rows_and_columns_broadcast_at_once(runtime, cores, window):
    group, width, blocks = cores or range(runtime.cores), runtime.width, 12
    wanted = 0
    for core in group:
        row, column = [n for n in group if n // width == core // width], [n for n in group if (n - core) % width == 0]
        wanted += sum(
            (1000 * line[k % len(line)] + k) * (core + 1) * (k + 1) for line in (row, column) for k in range(blocks)
        )

    assert runtime.submit("broadcasts", blocks, window, cores=cores).wait() == wanted % WORD


@pytest.mark.parametrize("pattern", range(3))
def test_both_processors_carry_strided_blocks_in_and_out(runtime, tensors, values, pattern):
    runtime.submit("flows", tensors.x, tensors.y, 12, pattern, cores=1).wait()

    blocks = values.reshape(2, 12, 2, 32, 32).transpose(1, 0, 2, 3, 4).reshape(values.shape)
    assert np.array_equal(runtime.read(tensors.y), 2 * blocks)


def test_routed_messages_keep_their_order_on_groups_that_run_at_once(runtime):
    shapes = [(1, 100), (5, 70), (20, 10)]
    jobs = [runtime.submit("all_to_all", count, cores=size) for size, count in shapes]

    assert [job.wait() for job in jobs] == [size * size * count for size, count in shapes]


def test_a_message_is_forwarded_by_what_its_core_fetches(runtime, tensors):
    table = np.random.default_rng(0).integers(0, 1000, 160)
    runtime.write(tensors.words, np.tile(table[:, None], 16))
    ranks = np.arange(runtime.cores)
    for hops in reversed(range(9)):
        ranks = table[(ranks + hops) % 128] % runtime.cores

    assert runtime.submit("wander", tensors.words, 9).wait() == ranks @ np.arange(1, runtime.cores + 1)


@pytest.mark.parametrize("size", [1, 3])
def test_sending_takes_from_the_quota_and_consuming_gives_back(runtime, size):
    assert runtime.submit("quota", cores=size).wait() == 2 * 4096
