"""Open MPI's settings. TT-Metal starts it even in a lone program, and its TCP transport listens on every interface."""

import re
from collections.abc import Mapping
from pathlib import Path

from ttcpu._base import variables
from ttcpu._base.plain_path import plain_path

TRANSPORTS = "OMPI_MCA_btl"
# Shared memory stays, for the ranks of a launcher that the program starts. The repeat tells this from a user's choice.
WITHOUT_PORTS = "self,sm,self"
OF_A_RANK = ("OMPI_COMM_WORLD_SIZE", "PMIX_RANK")  # as in _startup/sitecustomize.py
EXCLUDED, POINT_TO_POINT, YIELDING = "OMPI_MCA_btl_tcp_if_exclude", "OMPI_MCA_pml", "OMPI_MCA_mpi_yield_when_idle"
# With these, mpirun finds other machines unasked.
OF_A_CLUSTER = ("SLURM_JOB_ID", "PBS_JOBID", "LSB_JOBID", "PE_HOSTFILE", "PRTE_MCA_prte_default_hostfile")
MAPPING, PRELOAD = "PRTE_MCA_rmaps_default_mapping_policy", "LD_PRELOAD"


def transports(environment: Mapping[str, str]) -> dict[str, str]:
    """The variables to set. A rank may have to reach other hosts, so it gets Open MPI's own choice back."""
    chosen = environment.get(TRANSPORTS)
    if any(name in environment for name in OF_A_RANK):
        return {TRANSPORTS: ""} if chosen == WITHOUT_PORTS else {}
    return {} if chosen else {TRANSPORTS: WITHOUT_PORTS}


def for_launcher(arguments: str, environment: Mapping[str, str], library: Path) -> dict[str, str]:
    """The variables to set for mpirun, which gets these arguments of the user's.

    On one machine ranks may outnumber cores, and mpirun listens only on loopback: see src/host/loopback.cpp.
    """
    names_machines = re.search(r"host|rankfile|file=|(^|\s)--?(H|rf|machinefile)\b", arguments)
    if names_machines or any(name in environment for name in OF_A_CLUSTER):
        return {}
    preloaded = [str(plain_path(library.parent) / library.name), *environment.get(PRELOAD, "").split()]
    return {MAPPING: environment.get(MAPPING, ":oversubscribe"), PRELOAD: " ".join(preloaded)}


def for_rank(environment: Mapping[str, str]) -> dict[str, str | None]:
    """tt-run chooses TCP on all but loopback. Ranks that are all on one machine need no port, unless the user says."""
    changes: dict[str, str | None] = {YIELDING: environment.get(YIELDING, "1")}  # the card's threads need the cores
    is_alone = environment.get(variables.RANKS) == environment.get(variables.RANKS_HERE)
    is_tt_runs = environment.get(TRANSPORTS) == "self,tcp" and environment.get(EXCLUDED) == "docker0,lo"
    if is_alone and (is_tt_runs or environment.get(TRANSPORTS) in (None, WITHOUT_PORTS)):
        changes |= {TRANSPORTS: "self,sm", EXCLUDED: None, POINT_TO_POINT: environment.get(POINT_TO_POINT, "ob1")}
    return changes
