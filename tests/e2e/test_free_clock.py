"""With TTCPU_CLOCK=free the card runs while the host does something else."""

import pytest


def test_a_kernel_starts_unattended_and_its_wait_is_no_deadlock(observe):
    assert observe("unattended.py", TTCPU_CLOCK=" Free", TTCPU_PATIENCE=0.5) == {"values": [2], "started": True}


@pytest.mark.sweep
def test_queues_traces_and_reopening_give_the_same_results(observe):
    assert list(observe("queues.py", TTCPU_CLOCK="free").values()) == [[True] * 4] * 4
