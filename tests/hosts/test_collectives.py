"""One mesh that spans ranks gives the bits of the same mesh in one process."""

from pathlib import Path

import pytest

pytestmark = pytest.mark.hosts
COLLECTIVES = Path(__file__).with_name("programs") / "collectives.py"


def digests(lines):
    return sorted(line for line in lines if line.startswith("digest "))


@pytest.fixture(scope="module")
def of_one_process(ttcpu):
    job = ttcpu("run", "--card=quietbox", COLLECTIVES)
    assert job.status == 0, str(job)
    found = digests(job.stdout.splitlines())
    assert len(found) == 16, "two collectives along two axes, on four chips"
    return found


def test_two_ranks_have_the_digests_of_one_process(on_ranks, of_one_process):
    job = on_ranks(COLLECTIVES)
    assert job.status == 0, str(job)
    assert digests(job.lines()) == of_one_process
    assert len(digests(job.lines(0))) == len(digests(job.lines(1)))
