"""Gives each file a process, and a new one after each failure. Runs in the suite's environment and folder."""

import gc
import importlib
import multiprocessing
import os
import re
import shutil
import signal
import sys
import tempfile
import textwrap
import time
from collections import Counter
from pathlib import Path

from jobs import Job, Outcome, Plan, Result, append_result, read_results
from known_failures import is_known
from sampling import Sample, run_sample

# Imported once, before the forks: they cost more than most files' tests. None of them opens the card.
PRELOADED = (
    "helpers.test_config",
    "pandas",
    "pyarrow.parquet",
    "ttexalens.hardware.blackhole.device",
    "ttexalens.hardware.wormhole.device",
    "xdist.plugin",
)
HOST_SECONDS = 300  # for a file's collection, or a test's compiler and golden model
SIMULATOR_ERROR = re.compile(r"tt-cpu: error\[.*(\n  .*)*|\[\d+\] ERROR: .*")  # ours, or ttsim's


def test_process(plan: Plan, sample: Sample, log: Path, scratch: str) -> None:
    os.setpgid(0, 0)  # so that its compilers can be ended with it
    os.environ["TMPDIR"] = scratch  # tt-exalens serves the card on a Unix socket there, and leaves it behind
    with log.open("a") as file:
        os.dup2(file.fileno(), sys.stdout.fileno())
        os.dup2(file.fileno(), sys.stderr.fileno())
    sys.exit(run_sample(plan, sample))


def run_process(plan: Plan, sample: Sample, log: Path) -> str | None:
    """Returns why the process ended, unless it ended well."""
    log.touch()
    log_start = log.stat().st_size
    scratch = tempfile.mkdtemp(prefix="llk-")
    process = multiprocessing.get_context("fork").Process(target=test_process, args=(plan, sample, log, scratch))
    process.start()
    limit = plan.kernel_seconds + HOST_SECONDS
    try:
        while process.exitcode is None:
            if time.time() - sample.progress.stat().st_mtime > limit:
                return f"no progress in {limit} s"
            process.join(1)
    finally:
        if process.exitcode is None:
            os.killpg(process.pid, signal.SIGKILL)
            process.join()
        shutil.rmtree(scratch, ignore_errors=True)
    if process.exitcode == 0:
        return None
    error = SIMULATOR_ERROR.search(log.read_bytes()[log_start:].decode(errors="replace"))
    return error.group() if error else f"the process ended with status {process.exitcode}"


def run_file(plan: Plan, job: Job) -> list[Result]:
    output = Path(plan.output_folder)
    progress, log = output / "progress.jsonl", output / f"{Path(job.file).stem}.log"
    results: list[Result] = []
    wanted = len(job.only) if job.only else plan.per_file
    while left := wanted - sum(result.outcome != Outcome.SKIPPED for result in results):
        progress.write_text("")
        death = run_process(plan, Sample(job, {result.test for result in results}, left, progress), log)
        events = read_results(progress)
        progress.unlink()
        results += [event for event in events if event.outcome != Outcome.STARTED]
        last = events[-1] if events else None
        if death and last and last.outcome == Outcome.STARTED:
            results.append(Result(last.test, Outcome.FAILED, death))
        elif death:
            return [*results, Result(job.file, Outcome.FAILED, death)]
        elif last is None or last.outcome != Outcome.FAILED:
            break
    return results


def headline(detail: str) -> str:
    """The suite's reports start with the test's parameters, and a compiler's error with its command line."""
    cause = detail.rpartition("Command's stderr:")[2]
    return textwrap.shorten(re.sub(r"\S+\.py::\w+(None|\[.*=.*?\](?= ))", "", cause, count=1), 300)


def summary(results: list[Result]) -> str:
    counts = Counter(result.outcome for result in results)
    return f"{counts[Outcome.PASSED]} passed, {counts[Outcome.FAILED]} failed"


def main() -> int:
    plan = Plan.from_json(Path(sys.argv[1]).read_text())
    output = Path(plan.output_folder)
    shutil.rmtree(output, ignore_errors=True)
    output.mkdir()
    for module in PRELOADED:
        importlib.import_module(module)
    gc.freeze()

    everything: list[Result] = []
    for number, job in enumerate(plan.jobs, 1):
        start = time.monotonic()
        results = run_file(plan, job)
        everything += results
        print(f"[{number}/{len(plan.jobs)}] {job.file}: {summary(results)} ({time.monotonic() - start:.0f} s)")
        for result in results:
            append_result(output / "results.jsonl", result)
            if result.outcome == Outcome.FAILED:
                known = " (known)" if is_known(result.test, result.detail) else ""
                print(f"  FAILED{known} {result.test}\n    {headline(result.detail)}")
        sys.stdout.flush()
    skipped = sum(result.outcome == Outcome.SKIPPED for result in everything)
    print(f"{skipped} more were drawn and not counted. Reasons and logs are in {output}")
    print(summary(everything))
    failures = [result for result in everything if result.outcome == Outcome.FAILED]
    ran_nothing = bool(plan.jobs) and skipped == len(everything)
    return 1 if ran_nothing or not all(is_known(failure.test, failure.detail) for failure in failures) else 0


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        status = main()
    except KeyboardInterrupt:
        status = 128 + signal.SIGINT
    sys.stdout.flush()
    os._exit(status)  # tt-exalens would print its leaked objects after the summary
