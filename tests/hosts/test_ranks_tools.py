"""`--check`, `--profile` and the others give one answer and one file for all ranks."""

import csv
import json
import re
import statistics
from pathlib import Path

import pytest

pytestmark = pytest.mark.hosts
PROGRAMS = Path(__file__).with_name("programs")


def summaries(job):
    return [line for line in job.stderr.splitlines() if "tt-cpu: summary" in line]


def gathers(folder):
    with (folder / "ops.csv").open() as file:
        return [row for row in csv.DictReader(file) if "ttnn.all_gather" in row["TTCPU CALL"]]


@pytest.fixture(scope="module")
def clean(on_ranks, tmp_path_factory):
    folder = tmp_path_factory.mktemp("clean")
    job = on_ranks("tools.py", options=["--check", "--profile=profile"], cwd=folder)
    assert job.status == 0, str(job)
    return job, folder


def test_a_collective_across_ranks_is_clean(clean):
    job, _ = clean
    (line,) = summaries(job)
    assert re.fullmatch(r"tt-cpu: summary: no errors.*; checked 12 launches of \d+ kernels on 2 ranks; .*", line)
    assert "races through another rank" in line


def test_one_profile_has_all_chips_and_about_the_times_of_one_process(clean, ttcpu, tmp_path):
    job, folder = clean
    assert job.stderr.count("on the busiest of 4 Blackhole chips, for 12 launches") == 1, str(job)
    assert sorted(path.name for path in folder.glob("profile/[!.]*")) == [
        "host.js",
        "ops.csv",
        "report.html",
        "trace.pftrace",
    ]
    assert ".cpp" in (folder / "profile/report.html").read_text(), "the kernels' lines"
    rows = gathers(folder / "profile")
    assert sorted(row["DEVICE ID"] for row in rows) == sorted("0123" * 3)
    assert all(float(row["ETH BW UTIL (%)"]) > 0 for row in rows)

    alone = ttcpu("run", "--card=quietbox", "--profile", tmp_path, PROGRAMS / "tools.py")
    assert alone.status == 0, str(alone)
    expected = statistics.median(int(row["DEVICE KERNEL DURATION [ns]"]) for row in gathers(tmp_path))
    estimates = [int(row["DEVICE KERNEL DURATION [ns]"]) for row in rows]
    assert all(expected / 2 < each < 2.5 * expected for each in estimates), "also where rank 1 came a second late"


def test_planted_mistakes_have_one_summary_and_one_of_each_file(on_ranks, ttcpu, tmp_path):
    files = ["--report=report.json", "--record=record.jsonl", "--coverage=lines.info"]
    job = on_ranks("tools.py", "planted", options=["--check", "--check-numerics", "--shuffle=1", *files], cwd=tmp_path)
    assert (job.status, job.lines().count("done")) == (70, 2), str(job)
    assert summaries(job) == ["tt-cpu: summary: 2 errors (1 missing-read-barrier, 1 missing-write-barrier)"], str(job)
    assert job.stderr.count("error[missing-read-barrier]") == job.stderr.count("has the missing-read-barrier of") == 1
    assert re.search(r"error\[missing-write-barrier\]: rank 1, chip [23] ", job.stderr)

    findings = json.loads((tmp_path / "report.json").read_text())["findings"]
    chips = {(x["rank"], x["kind"]): {core["chip"] for core in x["sites"][0]["cores"]} for x in findings}
    assert chips == {
        (0, "missing-read-barrier"): {0, 1},
        (1, "missing-read-barrier"): {2, 3},
        (1, "missing-write-barrier"): {2, 3},
    }
    covered = (tmp_path / "lines.info").read_text()
    assert "load_too_early.cpp" in covered and "exit_in_flight.cpp" in covered
    parts = [(tmp_path / name).read_text() for name in ("record.jsonl", "record.2.jsonl")]
    assert [part.count("ttnn.generic_op") for part in parts] == [1, 2]
    agreed = ttcpu("diff", tmp_path / "record.jsonl", tmp_path / "record.jsonl")
    assert re.fullmatch(r"all \d+ operations agree\n", agreed.stdout), str(agreed)


def test_pytest_fails_the_test_on_the_rank_that_has_the_mistake(ttcpu, tmp_path):
    pytest_line = [
        "pytest",
        "--check",
        "--kernel-coverage=lines.info",
        "-p",
        "no:cacheprovider",
        PROGRAMS / "session.py",
    ]
    job = ttcpu("run", "--card=split-quietbox", "tt-run", *pytest_line, "--color=no", cwd=tmp_path)
    assert job.status == 1, str(job)
    assert "2 passed" in "".join(job.lines(0)) and "1 failed, 1 passed" in "".join(job.lines(1)), str(job)
    assert summaries(job) == ["tt-cpu: summary: 1 error (1 missing-write-barrier)"]
    assert "exit_in_flight.cpp" in (tmp_path / "lines.info").read_text()


def test_a_timeout_shows_where_each_rank_stands_and_suppressions_hold(on_ranks, tmp_path):
    (tmp_path / "known").write_text("missing-write-barrier exit_in_flight.cpp\n")
    options = ["--check", "--suppress=known", "--timeout=120"]
    job = on_ranks("endings.py", "sleep", "collective", options=options, cwd=tmp_path)
    assert job.status == 124, str(job)
    assert all(f"error[timeout]: rank {rank}" in job.stderr for rank in (0, 1))
    assert summaries(job) == ["tt-cpu: summary: 1 error (1 timeout), 1 suppressed"]


def test_a_shuffle_does_not_stall_the_fabrics_routers_or_multiplexers(on_ranks):
    job = on_ranks("collectives.py", options=["--shuffle=2"])
    assert (job.status, len(job.lines())) == (0, 16), str(job)
