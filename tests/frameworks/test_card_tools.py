"""The tools that come with a card, and ttnn on its paths for silicon, under the driver's stand-in."""

import csv
import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from ttcpu._install.host import find_library

pytestmark = pytest.mark.frameworks

ROOT = Path(__file__).parents[2]
PROGRAMS, WORKLOADS = ROOT / "tests/e2e/programs", ROOT / "tests/workloads"
TOOLS = ("tt-smi==6.8.0", "tt-check==0.1.3")
SMALL_CHECK = ("--runs=2", "--activation-width-per-device=64", "--intermediate-multiplier=2", "--prefill-rows=32")


@pytest.fixture(scope="module")
def tool(on_p150):
    """Runs a command in an environment that has the tools. There is no --driver: each must get it by itself."""
    uv = os.environ.get("UV") or shutil.which("uv")
    assert uv, "this needs uv: run `make test-frameworks`"
    environment = ROOT / "build/card-tools"
    python = environment / "bin/python"
    subprocess.run([uv, "venv", "--quiet", "--allow-existing", "--python", sys.executable, environment], check=True)
    packages = ["--requirements", ROOT / "pyproject.toml", *TOOLS]
    subprocess.run([uv, "pip", "install", "--quiet", "--python", python, *packages], check=True)

    def call(*arguments):  # ttcpu comes from this tree, so that its library is not built again
        return on_p150("run", *arguments, python=python, PYTHONPATH=ROOT / "python", TTCPU_LIBRARY=find_library())

    return call


@pytest.mark.parametrize(
    ("card", "boards"),
    [("p150", ["p150a"]), ("n150", ["n150 L"]), ("p300", ["p300b"] * 2), ("n300", ["n300 L", "n300 R"])],
)
def test_tt_smi_lists_the_card(tool, card, boards):
    devices = json.loads(tool(f"--card={card}", "tt-smi", "-s").stdout)["device_info"]
    assert [device["board_info"]["board_type"] for device in devices] == boards
    assert all(device["board_info"]["dram_status"] for device in devices)


def test_tt_check_passes(tool):
    """It starts itself again, and that child starts `tt-smi -r` and `tt-smi -s`."""
    report = json.loads(tool("tt-check", "--json", *SMALL_CHECK).stdout)
    assert report["status"] == "pass"
    assert [(mode["mode"], mode["pcc"] > 0.99) for mode in report["mlp"]] == [("prefill", True), ("decode", True)]


@pytest.mark.parametrize(("card", "chips"), [("p150", 1), ("p300", 2), ("n300", 2)])
def test_ttnn_takes_the_card_for_silicon(on_p150, card, chips):
    code = """if True:
        import ttnn
        mesh = ttnn.open_mesh_device(ttnn.MeshShape(1, ttnn.get_num_devices()))
        row = [float(n) for n in range(32)]
        copies = ttnn.get_device_tensors(ttnn.from_buffer(row, [1, 32], ttnn.bfloat16, mesh, ttnn.ROW_MAJOR_LAYOUT))
        print(ttnn.cluster.get_cluster_type().name, sum(copy.cpu().to_list() == [row] for copy in copies))
    """
    assert on_p150("run", "--driver", f"--card={card}", "python", "-c", code).stdout == f"{card.upper()} {chips}\n"


def test_the_small_workloads_pass(on_p150):
    result = on_p150("run", "--driver", WORKLOADS / "run.py")
    assert re.search(r"^[1-9]\d+ passed, 0 failed", result.stdout, re.MULTILINE), result.stdout


@pytest.mark.parametrize("options", [(), ("--slow-dispatch",)])
def test_a_hang_is_reported(on_p150, options):
    program = (PROGRAMS / "one_kernel.py", "wait_for_page", "BRISC")
    result = on_p150("run", "--driver", "--patience=1", *options, *program, status=70)
    assert re.search(r"error\[deadlock\]: chip 0 .*\n.*in kernel_main: .*cb_wait_front\(0, 1\);", result.stderr)


def test_check_finds_a_mistake_and_passes_its_twin(on_p150):
    command = ("run", "--driver", "--check", ROOT / "tests/faults/run.py", "push_three")
    assert "error[cb-overflow]" in on_p150(*command, status=70).stderr
    assert "tt-cpu:" not in on_p150(*command, "--fixed").stderr


def test_two_chips_sum_over_the_fabric(on_p150):
    cases = (WORKLOADS / "run.py", "all_reduce", f"--cases={WORKLOADS / 'mesh.py'}")
    assert "1 passed, 0 failed" in on_p150("run", "--driver", "--card=p300", *cases).stdout


def test_a_profile_has_the_programs_launch(on_p150, tmp_path):
    on_p150("run", "--driver", f"--profile={tmp_path}", PROGRAMS / "one_kernel.py", "healthy", "BRISC")
    with (tmp_path / "ops.csv").open(newline="") as file:
        (row,) = csv.DictReader(file)
    assert int(row["DEVICE KERNEL DURATION [ns]"]) > 0
