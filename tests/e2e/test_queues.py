"""Command queues, events, traces and reopening, in one process."""

import pytest


@pytest.fixture(scope="module")
def seen(observe, each_chip):
    return observe("queues.py", each_chip)


@pytest.mark.parametrize("stage", ["first_open", "two_queues", "trace", "reopened"])
def test_every_input_gives_its_own_result(seen, stage):
    assert seen[stage] == [True] * 4
