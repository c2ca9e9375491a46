"""TT-Metal starts Open MPI even in a lone program, and its TCP transport listens on every interface."""

from collections.abc import Mapping

TRANSPORTS = "OMPI_MCA_btl"
# Shared memory stays, for the ranks of a launcher that the program starts. The repeat tells this from a user's choice.
WITHOUT_PORTS = "self,sm,self"
OF_A_RANK = ("OMPI_COMM_WORLD_SIZE", "PMIX_RANK")  # as in _startup/sitecustomize.py


def transports(environment: Mapping[str, str]) -> dict[str, str]:
    """The variables to set. A rank may have to reach other hosts, so it gets Open MPI's own choice back."""
    chosen = environment.get(TRANSPORTS)
    if any(name in environment for name in OF_A_RANK):
        return {TRANSPORTS: ""} if chosen == WITHOUT_PORTS else {}
    return {} if chosen else {TRANSPORTS: WITHOUT_PORTS}
