"""What mpirun starts for each rank of `ttcpu run tt-run`: a keeper, whose child sets up the share and is the program.

It may run on another machine than the launcher, so it takes only settings from there, and finds its own files.
"""

import json
import os
import sys
from typing import NoReturn

from ttcpu._base import post, variables
from ttcpu._base.cache import cache_folder
from ttcpu._base.errors import TtcpuError
from ttcpu._cards.share import Share
from ttcpu._config.settings import MAX_THREADS, choose_settings
from ttcpu._launch import bindings, keeper, mpi
from ttcpu._launch.environment import card_environment
from ttcpu._launch.run import become, resolve

ROUTERS_PATIENCE_MS = 3_600_000


def enter() -> None:
    """Sets this process's environment."""
    given = json.loads(variables.FOR_RANKS.text() or "")
    variables.update(given["variables"])
    share = Share(int(variables.RANK.text() or 0), tuple(given["holders"]))
    variables.SHARE.set(share.as_text())
    variables.VISIBLE_DEVICES.set(None)  # the rank's card has no others
    settings = choose_settings()
    if given["is_one_mesh"]:
        variables.MESH_GRAPH.set(bindings.of_one_mesh(settings.card)[0])
    cores = len(os.sched_getaffinity(0)) // int(variables.RANKS_HERE.text() or 1)
    settings = settings._replace(threads=settings.threads or max(1, min(cores, MAX_THREADS)))
    present = variables.environment()
    defaults = {
        "TT_METAL_LOGS_PATH": str(cache_folder() / "logs" / f"rank{share.rank}"),
        # A router waits for its peer, whose rank may still be compiling.
        "TT_METAL_FABRIC_ROUTER_SYNC_TIMEOUT_MS": str(ROUTERS_PATIENCE_MS),
    }
    variables.update({name: value for name, value in defaults.items() if name not in present})
    variables.update(mpi.for_rank(present))
    variables.update(card_environment(settings))


def main(command: list[str]) -> NoReturn:
    post.open_office(json.loads(variables.FOR_RANKS.text() or "")["token"], int(variables.RANK.text() or 0))
    keeper.keep(lambda: _run(command))


def _run(command: list[str]) -> NoReturn:
    try:
        enter()
        become(*resolve(command))
    except TtcpuError as error:
        print(f"ttcpu: error: rank {variables.RANK.text()}: {error}", file=sys.stderr)
        sys.exit(error.exit_status)


if __name__ == "__main__":
    main(sys.argv[1:])
