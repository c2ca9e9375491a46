"""For pytest in each rank. One test has a mistake on rank 1 alone."""

import pytest
import ttnn
from two_ranks import RANK, faulty, gather, open_mesh


@pytest.fixture(scope="module")
def mesh():
    opened = open_mesh()
    yield opened
    ttnn.close_mesh_device(opened)


def test_planted(mesh):
    launch = faulty(mesh)
    if RANK == 1:
        launch("exit_in_flight.cpp")


def test_gather(mesh):
    gather(mesh)
