"""examples/resident, and the manual's tutorial."""

import re
import shutil
from pathlib import Path

import pytest

pytestmark = pytest.mark.sweep

ROOT = Path(__file__).parents[2]
EXAMPLES = ROOT / "examples" / "resident"
ARGUMENTS = {"matmul": [], "reduce": [], "swiglu": [], "bfs": [], "raytrace": ["--width=48"]}


@pytest.fixture
def run(python, tmp_path):
    return lambda *arguments: python("-m", "ttcpu", "run", *arguments, cwd=tmp_path)


def assert_clean(result):
    assert result.returncode == 0 and "tt-cpu:" not in result.stdout, result.stdout


@pytest.mark.parametrize("tool", ["--check", "--shuffle=1"])
@pytest.mark.parametrize("name", ARGUMENTS)
def test_an_example_is_right_and_clean(run, name, tool):
    result = run(tool, EXAMPLES / f"{name}.py", *ARGUMENTS[name])

    assert_clean(result)
    assert "NumPy" in result.stdout


@pytest.mark.parametrize("seed", [4817, *range(1, 20)])
@pytest.mark.parametrize("name", ARGUMENTS)
def test_an_example_is_clean_however_late_its_packets_arrive(run, name, seed):
    result = run("--check", f"--shuffle={seed}", EXAMPLES / f"{name}.py", *ARGUMENTS[name])

    assert_clean(result)
    assert "NumPy" in result.stdout


@pytest.mark.parametrize("name", ["matmul", "swiglu"])
def test_an_example_with_the_dispatcher_on_a_tensix_core(run, name):
    assert_clean(run("--check", EXAMPLES / f"{name}.py", "--dispatcher=Tensix"))


def test_the_ray_tracer_saves_its_picture(run, tmp_path):
    from PIL import Image

    assert_clean(run(EXAMPLES / "raytrace.py", "--width=48", "--output", "a picture.png"))
    with Image.open(tmp_path / "a picture.png") as picture:
        assert picture.size == (48, 30) and len(picture.getcolors(48 * 30)) > 100


@pytest.mark.parametrize(
    ("file", "right", "wrong"),
    [
        ("matmul.cpp", "k * width + left", "left"),
        ("reduce.cpp", "uint32_t slot = 0", "uint32_t slot = 1"),
        ("swiglu.cpp", "silu_tile(0);", ""),
        ("bfs.c", "n < graph->edge_count", "n < graph->edge_count - 100"),
        ("raytrace.cpp", "ray.bounces++ != 0", "ray.bounces++ == 0"),
    ],
)
def test_a_wrong_example_fails(run, tmp_path, file, right, wrong):
    source = shutil.copytree(EXAMPLES, tmp_path / "a copy") / file
    assert source.read_text().count(right) == 1
    source.write_text(source.read_text().replace(right, wrong))

    result = run(source.with_suffix(".py"), *ARGUMENTS[source.stem])

    assert result.returncode == 1 and re.search(r": wrong, the relative|the picture is wrong", result.stdout), (
        result.stdout
    )


def test_the_profiler_compares_a_chain(run, tmp_path):
    result = run(EXAMPLES / "chain.py", "--output=out")

    assert_clean(result)
    rows = re.findall(r"^(TT-NN|resident).*? (\d+) +([\d.]+) +[\d.]+$", result.stdout, re.MULTILINE)
    assert [(name, int(launches)) for name, launches, _ in rows] == [("TT-NN", 32), ("resident", 1), ("resident", 1)]
    launched, *kept = (float(microseconds) for *_, microseconds in rows)  # the model's, not the host's
    assert all(32 < each < launched for each in kept)
    assert len(list((tmp_path / "out").glob("*/report.html"))) == 3


def test_the_tutorial(run, tmp_path):
    manual = (ROOT / "docs" / "resident.md").read_text()
    for text, name in re.findall(r"^```\w+\n((?://|#) (\w+\.\w+).*?)^```", manual, re.DOTALL | re.MULTILINE):
        (tmp_path / name).write_text(text)
    arguments, printed = re.search(r"^\$ ttcpu run (.*?)\n(.*?)^```", manual, re.DOTALL | re.MULTILINE).groups()

    result = run(*arguments.split())

    assert_clean(result)
    assert printed in result.stdout


def test_gdb_stops_in_a_handler(python):
    commands = ["break reduce.cpp:8 if command.size == 37", "continue", "print command.size", "delete", "continue"]

    result = python("-m", "ttcpu", "debug", "--batch", *(f"--ex={each}" for each in commands), EXAMPLES / "reduce.py")

    assert "$1 = 37" in result.stdout and result.stdout.count("agrees with NumPy") == 3, result.stdout
