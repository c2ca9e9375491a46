"""Who gets Open MPI's TCP transport. tests/e2e/test_ports.py looks at the ports themselves."""

import os
import sys

import pytest

from ttcpu._launch.mpi import WITHOUT_PORTS

SHOW = (sys.executable, "-c", "import os; print(os.environ.get('OMPI_MCA_btl', ''))")


@pytest.mark.parametrize(
    ("outside", "launcher", "transports"),
    [
        ({}, [], WITHOUT_PORTS),
        ({"OMPI_MCA_btl": "self,tcp"}, [], "self,tcp"),
        ({"OMPI_COMM_WORLD_SIZE": "2"}, [], ""),
        ({"PMIX_RANK": "1", "OMPI_MCA_btl": WITHOUT_PORTS}, [], ""),
        ({}, ["env", "OMPI_COMM_WORLD_SIZE=2"], ""),
        ({}, ["env", "PMIX_RANK=0", "OMPI_MCA_btl=self,sm"], "self,sm"),
    ],
)
def test_only_a_rank_or_a_users_choice_has_it(ttcpu, outside, launcher, transports):
    os.environ.update(outside)
    assert ttcpu("run", *launcher, *SHOW).stdout == f"{transports}\n"


def test_a_shell_is_given_the_same(ttcpu):
    assert f"export OMPI_MCA_btl={WITHOUT_PORTS}\n" in ttcpu("env").stdout
