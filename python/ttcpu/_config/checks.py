"""The options that look for mistakes in kernels, and say how to report them."""

import math
import os
import time
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from ttcpu._base.errors import UsageError
from ttcpu._debug import gdb_variables

MAX_SEED = 2**64 - 1
MAX_SECONDS = 10**9
MAX_PORT = 65535
SWITCHES = ("TTCPU_CHECK", "TTCPU_CHECK_NUMERICS")
ON, OFF = ("1", "true", "yes", "on"), ("", "0", "false", "no", "off")


class Checks(NamedTuple):
    kernels: bool = False
    numerics: bool = False
    shuffle: int | None = None
    timeout: float | None = None
    patience: float | None = None  # infinite is off, and None is the library's own
    suppress: tuple[Path, ...] = ()
    report: Path | None = None
    gdb: int | None = None  # the port
    unoptimised: bool = False
    gdb_x280: bool = False

    def needs_virtual(self) -> dict[str, bool]:
        return {
            "--check": self.kernels,
            "--check-numerics": self.numerics,
            "--shuffle": self.shuffle is not None,
            "--timeout": self.timeout is not None,
            "--report": self.report is not None,  # a real card's would always be clean
            "--gdb": self.gdb is not None,
            "--unoptimised": self.unoptimised,
        }

    def variables(self) -> dict[str, object]:
        return {
            "TTCPU_CHECK": 1 if self.kernels else None,
            "TTCPU_CHECK_NUMERICS": 1 if self.numerics else None,
            "TTCPU_SHUFFLE": self.shuffle,
            "TTCPU_TIMEOUT": self.timeout,
            "TTCPU_PATIENCE": "off" if self.patience == math.inf else self.patience,
            "TTCPU_SUPPRESS": os.pathsep.join(map(str, self.suppress)) or None,
            "TTCPU_REPORT": self.report,
            "TTCPU_GDB": self.gdb,
            "TTCPU_GDB_X280": 1 if self.gdb_x280 else None,
            "TTCPU_UNOPTIMISED": 1 if self.unoptimised else None,
        }

    def start(self) -> None:
        """As the program starts on the virtual card."""
        for name in (*SWITCHES, "TTCPU_SHUFFLE", "TTCPU_PATIENCE", "TTCPU_GDB_X280"):
            if self.variables()[name] is None:  # such as TTCPU_CHECK=no
                os.environ.pop(name, None)
        if self.timeout is not None:  # a program that another has started gets no more time than that has
            deadline = min(time.time() + self.timeout, float(os.environ.get("TTCPU_DEADLINE", math.inf)))
            os.environ["TTCPU_DEADLINE"] = f"{deadline:.3f}"
        if self.gdb is not None:
            os.environ.update(gdb_variables(self.gdb_x280))
            os.environ.pop("TT_METAL_OPERATION_TIMEOUT_SECONDS", None)  # the card may be held for any time
        if self.report:
            from ttcpu._reports.report_file import start_file

            start_file(self.report)


def choose_checks(
    *,
    check: bool = False,
    check_numerics: bool = False,
    shuffle: str | None = None,
    timeout: str | None = None,
    patience: str | None = None,
    suppress: Sequence[str] = (),
    report: str | None = None,
    gdb: str | None = None,
    unoptimised: bool = False,
    x280: bool = False,
) -> Checks:
    """An argument wins over its environment variable, but suppression files add up."""
    shuffle, timeout = _given(shuffle, "TTCPU_SHUFFLE"), _given(timeout, "TTCPU_TIMEOUT")
    patience, report = _given(patience, "TTCPU_PATIENCE"), _given(report, "TTCPU_REPORT")
    gdb = _given(gdb, "TTCPU_GDB")
    if gdb is not None and timeout is not None:
        raise UsageError("--timeout (TTCPU_TIMEOUT) would end the program while GDB holds it; leave it out")
    if x280 and gdb is None:
        raise UsageError("--x280 says which processors GDB follows, so it needs --gdb or `ttcpu debug`")
    inherited = filter(None, os.environ.get("TTCPU_SUPPRESS", "").split(os.pathsep))
    return Checks(
        kernels=check or _is_on("TTCPU_CHECK"),
        numerics=check_numerics or _is_on("TTCPU_CHECK_NUMERICS"),
        shuffle=None if shuffle is None else _seed(shuffle),
        timeout=None if timeout is None else seconds(timeout, "--timeout (TTCPU_TIMEOUT)"),
        patience=None if patience is None else _patience(patience),
        suppress=tuple(dict.fromkeys(map(_suppression_file, [*inherited, *suppress]))),
        report=None if report is None else _absolute(report),
        gdb=None if gdb is None else _port(gdb),
        unoptimised=unoptimised or _is_on("TTCPU_UNOPTIMISED"),
        gdb_x280=x280 or _is_on("TTCPU_GDB_X280"),
    )


def seconds(text: str, what: str, otherwise: str = "") -> float:
    try:
        value = float(text.lower().removesuffix("s"))
    except ValueError:
        value = math.nan
    if not 0 < value <= MAX_SECONDS:
        raise UsageError(f"{what} must be a number of seconds above 0, such as 30 or 0.5{otherwise}, not {text!r}")
    return value


def _given(argument: str | None, variable: str) -> str | None:
    return os.environ.get(variable, "").strip() or None if argument is None else argument.strip()


def _is_on(variable: str) -> bool:
    text = os.environ.get(variable, "").strip()
    if text.lower() not in ON + OFF:
        raise UsageError(f"{variable} must be 1 or 0, or left out, not {text!r}")
    return text.lower() in ON


def _seed(text: str) -> int:
    try:
        seed = int(text, 16 if text.lower().startswith("0x") else 10)
    except ValueError:
        seed = -1
    if not 0 <= seed <= MAX_SEED:
        raise UsageError(f"--shuffle (TTCPU_SHUFFLE) needs a seed, a whole number from 0 to {MAX_SEED}, not {text!r}")
    return seed


def _port(text: str) -> int:
    digits = text.removeprefix(":")
    if not (digits.isdecimal() and len(digits) < 10 and int(digits) <= MAX_PORT):
        raise UsageError(f"--gdb (TTCPU_GDB) needs a port from 1 to {MAX_PORT}, or 0 for any free one, not {text!r}")
    return int(digits)


def _patience(text: str) -> float:
    return math.inf if text.lower() == "off" else seconds(text, "--patience (TTCPU_PATIENCE)", ", or `off`")


def _suppression_file(name: str) -> Path:
    from ttcpu._reports.suppressions import read_suppressions

    path = _absolute(name)
    read_suppressions(path)  # so that a bad line is told now
    if os.pathsep in str(path):
        raise UsageError(f"a suppression file's path cannot have {os.pathsep!r} in it: {path}")
    return path


def _absolute(name: str) -> Path:
    return Path(os.path.abspath(os.path.expanduser(name)))
