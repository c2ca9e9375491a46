"""The `--profile` option, checked before anything starts."""

import os
from pathlib import Path

from ttcpu._base.errors import UsageError
from ttcpu._config.checks import Checks


def choose_profile(argument: str | None, checks: Checks) -> Path | None:
    """The folder. An argument wins over the environment variable."""
    name = os.environ.get("TTCPU_PROFILE", "").strip() or None if argument is None else argument
    if name is None:
        return None
    clashes = {
        "--check": checks.kernels,
        "--check-numerics": checks.numerics,
        "--shuffle": checks.shuffle is not None,
        "--gdb or `ttcpu debug`": checks.gdb is not None,
    }
    if clash := next((option for option, is_on in clashes.items() if is_on), None):
        raise UsageError(
            f"--profile (TTCPU_PROFILE) cannot run with {clash}, because the timing model takes over the card's "
            "schedule; run the program once for each"
        )
    return folder_named(name)


def folder_named(name: str | os.PathLike[str]) -> Path:
    if not os.fspath(name).strip():
        raise UsageError("a profile needs the name of a folder")
    return Path(os.path.abspath(os.path.expanduser(name)))
