"""TT-NN operations against torch, and against the bits that Tenstorrent's simulator gives."""

import functools
import json
from pathlib import Path

import pytest

WORKLOADS = Path(__file__).resolve().parents[1] / "workloads"
RECORDING_COMPILER = "SFPI 7.87.0 "
FULL_GRID = ("--harvest=none",)  # the grid decides how an operation splits its work, and so its bits
RECORDINGS = {"cases.py": "p150.json", "large.py": "large-p150.json"}

# Each costs a kernel compile, so these are few, and differ in what they ask of the card.
SELECTION = (
    "round_trip_32_bit",
    "tilize_untilize",
    "add",
    "add_bfloat8_b",
    "exp",
    "int32_operations",
    "matmul_hifi2",
    "matmul_float32",
    "matmul_multicast_2d",
    "argmax",
    "softmax",
    "layer_norm",
    "shard_block",
    "conv2d",
    "trace",
)
FEW = ("round_trip_32_bit", "add", "exp", "matmul_multicast_2d")  # for modes in which kernels compile anew


def recorded(file):
    return json.loads((WORKLOADS / "expected" / RECORDINGS[file]).read_text())["cases"]


@pytest.fixture(scope="module")
def digests_apply(ttcpu):
    return RECORDING_COMPILER in ttcpu("setup").stdout


@pytest.fixture(scope="module")
def run_cases(ttcpu, tmp_path_factory):
    """Runs cases in one process, once, and gives run.py's results."""

    @functools.cache
    def run(names, *options, file="cases.py"):
        output = tmp_path_factory.mktemp("cases") / "results.json"
        arguments = [WORKLOADS / "run.py", *names, f"--cases={WORKLOADS / file}", f"--json={output}", "--timeout=300"]
        result = ttcpu("run", *options, *arguments)
        assert output.exists(), result.stdout + result.stderr
        results = json.loads(output.read_text())
        assert "(worker)" not in results["cases"], result.stdout + result.stderr
        return results

    return run


def assert_right(results, name, digests_apply, file="cases.py"):
    record = results["cases"][name]
    assert record["status"] == "ok", record["message"]
    if digests_apply:
        assert record["sha256"] == recorded(file)[name]["sha256"]


@pytest.mark.parametrize("name", SELECTION)
def test_case(run_cases, digests_apply, name):
    assert_right(run_cases(SELECTION, *FULL_GRID, "--threads=2"), name, digests_apply)


@pytest.mark.parametrize("threads", [1, 5])
def test_threads_change_no_bit(run_cases, threads):
    def digests(count):
        cases = run_cases(SELECTION, *FULL_GRID, f"--threads={count}")["cases"]
        return {name: record["sha256"] for name, record in cases.items()}

    assert all(digests(threads).values())
    assert digests(threads) == digests(2)


@pytest.mark.parametrize("name", FEW)
def test_slow_dispatch(run_cases, name):
    results = run_cases(FEW, *FULL_GRID, "--slow-dispatch")
    assert results["meta"]["dispatch"] == "slow"
    assert_right(results, name, digests_apply=False)


@pytest.mark.parametrize("name", FEW)
def test_real_grid(run_cases, name):
    results = run_cases(FEW)
    assert results["meta"]["grid"] == [11, 10]
    assert_right(results, name, digests_apply=False)


EVERY_CASE = [(file, name) for file in RECORDINGS for name in recorded(file)]


@pytest.mark.sweep
@pytest.mark.parametrize("threads", [1, 2, 5])
@pytest.mark.parametrize(("file", "name"), EVERY_CASE)
def test_every_case(run_cases, digests_apply, file, name, threads):
    assert_right(run_cases((), *FULL_GRID, f"--threads={threads}", file=file), name, digests_apply, file)


@pytest.mark.sweep
@pytest.mark.parametrize(("file", "name"), EVERY_CASE)
def test_every_case_on_the_real_grid(run_cases, file, name):
    assert_right(run_cases((), file=file), name, digests_apply=False)


@pytest.mark.sweep
@pytest.mark.parametrize(("file", "name"), [(file, name) for file, name in EVERY_CASE if name != "trace"])
def test_every_case_with_slow_dispatch(run_cases, file, name):
    names = tuple(other for other in recorded(file) if other != "trace")  # traces need fast dispatch
    assert_right(run_cases(names, *FULL_GRID, "--slow-dispatch", file=file), name, digests_apply=False)


@pytest.mark.sweep
@pytest.mark.parametrize("threads", [1, 2, 5])
def test_gpt2(ttcpu, digests_apply, threads):
    against = [f"--against={WORKLOADS / 'expected' / 'gpt2-p150.json'}"] if digests_apply else []
    result = ttcpu("run", *FULL_GRID, f"--threads={threads}", WORKLOADS / "gpt2.py", *against)
    assert result.returncode == 0, result.stdout + result.stderr
