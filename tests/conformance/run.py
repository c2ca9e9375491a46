"""Runs a seeded sample of Tenstorrent's LLK suite on the virtual card. See docs/conformance.md."""

import argparse
import fcntl
import os
import sys
from fnmatch import fnmatch
from pathlib import Path

from jobs import Job, Outcome, Plan, read_results
from workspace import suite_python, suite_tree

from ttcpu._base.errors import TtcpuError, UsageError
from ttcpu._config.settings import choose_settings
from ttcpu._launch.environment import card_environment

HERE = Path(__file__).resolve().parent
BUILD = HERE.parents[1] / "build" / "conformance"

# Another chip's tests, and those that the suite itself marks as measurements.
OTHER_FOLDERS = ("accuracy", "quasar", "ttnop")
# Tests of the suite's own Python, which would pass with no card at all.
HOST_ONLY = (
    "test_compare_test_and_perf.py",
    "test_out_of_tree_contract.py",
    "test_parametrize.py",
    "test_perf_*.py",
    "test_sfpu_accuracy_budget.py",
    "test_sfpu_domains.py",
    "test_test_config.py",
    "test_ttsim_error_report.py",
    "test_ulp*.py",
)
BROKEN_IN_THE_WHEEL = (
    "test_deepseek_moe_gate.py",  # its kernel includes headers that the wheel leaves out
    "test_sfpu_plot.py",  # Python 3.12 refuses one of its dataclasses
)


def whole_number(least: int, text: str) -> int:
    if not text.isdecimal() or int(text) < least:
        raise argparse.ArgumentTypeError(f"must be a whole number, {least} or more, not {text!r}")
    return int(text)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="conformance", description=__doc__)
    parser.add_argument("files", nargs="*", help="test files, or patterns such as 'test_pack*'; the default is all")
    parser.add_argument("--card", help="default: p150")
    parser.add_argument("--seed", type=lambda text: whole_number(0, text), default=1, help="default: 1")
    parser.add_argument("--per-file", type=lambda text: whole_number(1, text), default=5, help="default: 5")
    parser.add_argument("--failed", action="store_true", help="rerun the failures of this card's and seed's last run")
    parser.add_argument(
        "--timeout", type=lambda text: whole_number(1, text), default=60, help="seconds for a kernel; default: 60"
    )
    parser.add_argument("--peer", type=Path, help="run on this other libttsim library, without SFPLOADMACRO")
    parser.add_argument("--uv", default="uv", help="the uv that installs the suite's packages")
    return parser.parse_args()


def choose_files(tests: Path, patterns: list[str]) -> list[str]:
    files = [
        path.relative_to(tests)
        for path in sorted(tests.rglob("test_*.py"))
        if path.relative_to(tests).parts[0] not in (*OTHER_FOLDERS, "helpers")
        and not any(fnmatch(path.name, pattern) for pattern in HOST_ONLY + BROKEN_IN_THE_WHEEL)
    ]

    def matches(file: Path, pattern: str) -> bool:
        return any(fnmatch(name, pattern) for name in (str(file), file.name, file.stem))

    for pattern in patterns:
        if not any(matches(file, pattern) for file in files):
            raise UsageError(f"no test file in {tests} that uses the card matches {pattern!r}")
    return [str(file) for file in files if not patterns or any(matches(file, pattern) for pattern in patterns)]


def failed_jobs(results: Path, files: list[str]) -> list[Job]:
    if not results.exists():
        raise UsageError("--failed needs an earlier run with this card and seed")
    failures = [result.test for result in read_results(results) if result.outcome == Outcome.FAILED]
    jobs = [Job(file, [test for test in failures if test.startswith(f"{file}::")]) for file in files]
    return [Job(job.file) if job.file in failures else job for job in jobs if job.only or job.file in failures]


def peer_environment(library: Path) -> dict[str, str]:
    if not library.is_file() or not library.with_name("soc_descriptor.yaml").is_file():
        raise UsageError(f"--peer must name a library with soc_descriptor.yaml beside it, not {library}")
    return {"TT_METAL_SIMULATOR": str(library.absolute()), "TT_METAL_DISABLE_SFPLOADMACRO": "1"}


def main() -> None:
    arguments = parse_arguments()
    settings = choose_settings(arguments.card, threads=1)  # the suite uses one core
    peer = peer_environment(arguments.peer) if arguments.peer else {}
    environment = {**os.environ, **card_environment(settings), **peer}
    python = suite_python(BUILD / "venv", arguments.uv)

    folder = BUILD / settings.card.name
    lock = os.open(folder.with_suffix(".lock"), os.O_CREAT | os.O_WRONLY)
    os.set_inheritable(lock, True)
    try:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        raise TtcpuError(f"another run is using {folder}") from None

    tests = suite_tree(folder, Path(environment["TT_METAL_RUNTIME_ROOT"]))
    files = choose_files(tests, arguments.files)
    whole_run = folder / f"seed-{arguments.seed}"
    jobs = failed_jobs(whole_run / "results.jsonl", files) if arguments.failed else [Job(file) for file in files]
    output = folder / "rerun" if arguments.failed or arguments.files or peer else whole_run
    plan = Plan(jobs, arguments.seed, arguments.per_file, arguments.timeout, str(output), str(folder / "kernels"))

    environment |= {
        "CHIP_ARCH": settings.card.chip.name.lower(),
        "LLK_HOME": str(tests.parents[1]),
        "RUNNER_TEMP": str(folder),
        "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
        "PYTHONPATH": str(tests),
        "PYTHONPYCACHEPREFIX": str(BUILD / "bytecode"),
        "PYTHONHASHSEED": "0",  # some files list their cases from sets
        "OMP_NUM_THREADS": "1",  # a thread pool does not survive a fork
        "OPENBLAS_NUM_THREADS": "1",
        "MPLBACKEND": "agg",
    }
    environment.pop("PYTHONDONTWRITEBYTECODE", None)
    (folder / "plan.json").write_text(plan.to_json())
    os.chdir(tests)
    os.execve(python, [python, HERE / "supervisor.py", folder / "plan.json"], environment)


if __name__ == "__main__":
    try:
        main()
    except TtcpuError as error:
        print(f"conformance: error: {error}", file=sys.stderr)
        sys.exit(error.exit_status)
