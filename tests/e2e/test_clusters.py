"""Machines of several chips. Each compiles routers of its own, so all but a p300 are left to the sweep."""

import functools
import json
import re
import shutil
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
WORKLOADS = ROOT / "tests" / "workloads"
EXAMPLES = ("tensor_parallel", "fabric_kernel", "pipeline", "attention_by_heads", "data_parallel_training")
sweep = pytest.mark.sweep


@pytest.fixture(scope="module")
def digests(ttcpu, tmp_path_factory):
    """Of cases, all of which must be right."""

    @functools.cache
    def run(card, file, *names, threads=2, options=()):
        output = tmp_path_factory.mktemp("cases") / "results.json"
        arguments = [*names, f"--cases={WORKLOADS / file}", f"--json={output}", "--timeout=1800"]
        result = ttcpu("run", f"--card={card}", f"--threads={threads}", *options, WORKLOADS / "run.py", *arguments)
        assert result.returncode == 0, result.stdout + result.stderr
        return {name: record["sha256"] for name, record in json.loads(output.read_text())["cases"].items()}

    return run


@sweep
@pytest.mark.parametrize("card", ["p300", "n300"])
def test_profiling_changes_no_bit_on_two_chips(digests, card, tmp_path):
    assert digests(card, "mesh.py", options=(f"--profile={tmp_path}",)) == digests(card, "mesh.py")


def test_two_chips_share_a_perceptron_with_the_same_bits_on_any_threads(digests):
    request = ("p300", "mesh.py", "tensor_parallel_mlp")
    assert digests(*request, threads=1) == digests(*request, threads=3)


@sweep
@pytest.mark.parametrize("threads", [1, 5])
@pytest.mark.parametrize("card", ["p300", "n300", "quietbox", "loudbox"])
def test_every_case_with_the_same_bits_on_any_threads(digests, card, threads):
    assert digests(card, "mesh.py", threads=threads) == digests(card, "mesh.py")


@sweep
@pytest.mark.parametrize("card", ["quietbox", "loudbox", "galaxy"])
def test_rings(digests, card):
    assert "ring" in digests(card, "fabrics.py")


@sweep
@pytest.mark.parametrize("card", ["galaxy", "galaxy-wormhole"])
def test_a_sum_over_32_chips(digests, card):
    assert "whole_mesh" in digests(card, "fabrics.py", "whole_mesh")


@pytest.mark.parametrize("card", ["p300", pytest.param("loudbox", marks=sweep)])
@pytest.mark.parametrize("name", EXAMPLES)
def test_example(ttcpu, card, name):
    """Each checks its own result."""
    result = ttcpu("run", f"--card={card}", ROOT / "examples" / f"{name}.py")
    assert result.returncode == 0 and result.stdout, result.stdout + result.stderr


@pytest.mark.parametrize(
    ("card", "warning"),
    [
        ("p300", "Downgrading to mesh shape 1x1"),
        pytest.param("n300", "has 1 chips, but expected 2 chips for board type n300", marks=sweep),
    ],
)
def test_tt_metal_tells_of_a_chip_that_is_cut_off(ttcpu, programs, card, warning):
    result = ttcpu("run", f"--card={card}", "--link-down=0-1", programs / "open_line.py", 2)
    assert result.returncode == 1
    assert warning in result.stdout
    assert "requires 2 devices, but only 1 devices are available" in result.stderr


@pytest.mark.parametrize("card", ["p300", pytest.param("n300", marks=sweep)])
def test_a_router_that_cannot_pass_a_packet_on_says_so(ttcpu, tmp_path, card):
    (tmp_path / "kernels").mkdir()
    for name in ("fabric_kernel.py", "meshes.py", "kernels/pass_right.cpp"):
        shutil.copy(ROOT / "examples" / name, tmp_path / name)
    kernel = tmp_path / "kernels/pass_right.cpp"
    kernel.write_text(kernel.read_text().replace("kHops = 1", "kHops = 2"))
    result = ttcpu("run", f"--card={card}", tmp_path / "fabric_kernel.py")
    assert result.returncode == 70 and "error[halted]: chip" in result.stderr, result.stderr
    assert "fabric_erisc_router.cpp:" in result.stderr and "A packet has hops left" in result.stderr, result.stderr
    assert "only as many hops" in result.stderr and "MeshShape" not in result.stderr


@sweep
def test_a_galaxy_opened_as_a_line_is_told_a_shape_that_works(ttcpu, programs):
    result = ttcpu("run", "--card=galaxy", programs / "sum_over_shapes.py", "8x4", "1x32")
    assert re.findall(r"^sum over .*", result.stdout, re.MULTILINE) == ["sum over 8x4: {32.0}"], result.stderr
    assert result.returncode == 70 and "Open ttnn.MeshShape(8, 4);" in result.stderr, result.stderr


@sweep
def test_a_collective_goes_by_the_link_that_is_left(ttcpu):
    result = ttcpu("run", "--card=p300", "--link-down=0:2", ROOT / "examples" / "tensor_parallel.py")
    assert result.returncode == 0 and "relative error" in result.stdout, result.stdout + result.stderr
