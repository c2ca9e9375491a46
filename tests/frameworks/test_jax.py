"""JAX, through its plug-in and the driver's stand-in, in the environment of examples/jax."""

import csv
import json
import re
from pathlib import Path

import pytest

pytestmark = pytest.mark.frameworks

DEVICES = "import jax; print(jax.devices())"


def table_in(output):
    """The losses on the card, and those on the CPU."""
    rows = re.findall(r"^ +\d+ +([\d.]+) +([\d.]+)$", output, re.MULTILINE)
    return [float(card) for card, _ in rows], [float(cpu) for _, cpu in rows]


def error_in(output):
    return max(map(float, re.findall(r"([\d.]+)%", output))) / 100


def launches_in(profile):
    with (profile / "ops.csv").open() as file:
        return list(csv.DictReader(file))


def test_the_example_trains_as_on_the_cpu(uv_run):
    output = uv_run("main.py").stdout
    assert "TTDevice(id=0, arch=Blackhole)" in output
    on_card, on_cpu = table_in(output)
    assert on_card == pytest.approx(on_cpu, rel=2**-6)
    assert on_card[-1] < on_card[0] / 10


def test_a_keras_model_trains_and_predicts_as_on_the_cpu(uv_run, tmp_path):
    output = uv_run("keras_model.py", TTCPU_PROFILE=tmp_path).stdout
    on_card, on_cpu = table_in(output)
    assert on_card == pytest.approx(on_cpu, rel=2**-5)
    assert on_card[-1] < on_card[0] / 4
    assert error_in(output) < 2**-5
    products = [row for row in launches_in(tmp_path) if row["OP CODE"] in ("ttnn.matmul", "ttnn.linear")]
    lines = [row["TTCPU CALL"].rpartition(" at ")[2] for row in products]
    assert [lines.count(line) for line in dict.fromkeys(lines)] == [10 * 5, 2]  # of `fit`, and of `predict`
    assert all(line.startswith("keras_model.py:") for line in lines)


def test_a_tf_function_gives_what_tensorflow_gives(uv_run, tmp_path):
    output = uv_run("tf_function.py", TTCPU_PROFILE=tmp_path).stdout
    assert "TTDevice(id=0, arch=Blackhole)" in output
    assert error_in(output) < 2**-6
    computing = [row["OP CODE"] for row in launches_in(tmp_path) if row["OP CODE"] in ("ttnn.matmul", "ttnn.tanh")]
    assert computing == ["ttnn.matmul", "ttnn.tanh", "ttnn.matmul"]


@pytest.mark.parametrize(("card", "chips"), [("p300", 2), ("quietbox", 4)])
def test_psum_gives_every_chip_the_sum(uv_run, card, chips):
    program = Path(__file__).with_name("programs") / "jax_psum.py"
    assert uv_run("python", "-m", "ttcpu", "run", f"--card={card}", program).stdout.endswith(f"{[True] * chips}\n")


def test_a_psum_is_profiled_on_each_chip(uv_run, tmp_path):
    program = Path(__file__).with_name("programs") / "jax_psum.py"
    output = uv_run("python", "-m", "ttcpu", "run", "--card=p300", "--profile", tmp_path, program).stdout
    assert output.endswith("[True, True]\n")
    assert {row["DEVICE ID"] for row in launches_in(tmp_path)} == {"0", "1"}


@pytest.mark.parametrize(("card", "chips"), [("p300", 2), ("quietbox", 4)])
def test_a_sharded_step_trains_as_on_the_cpu(uv_run, tmp_path, card, chips):
    output = uv_run("sharded.py", TTCPU_CARD=card, TTCPU_RECORD=tmp_path / "record.jsonl").stdout
    assert f"{chips} chips" in output
    assert error_in(output) < 2**-5
    ending = json.loads((tmp_path / "record.jsonl").read_text().splitlines()[-1])
    assert ending == {"operations": 3, "chip": f"{chips} blackhole"}


def test_each_stage_is_saved_and_nothing_is_overwritten(run_code, tmp_path):
    folder = tmp_path / "my stages"
    (folder / "007-earlier").mkdir(parents=True)
    code = "import jax, numpy; jax.jit(jax.numpy.tanh).lower(numpy.ones((32, 32), 'float32')).compile()"
    run_code(code, f"--save-mlir={folder}")
    assert sorted(path.name for path in folder.iterdir()) == ["007-earlier", "008-jit_tanh"]
    stages = {re.sub(r"_\d+$", "", path.stem): path.read_text() for path in folder.rglob("*.mlir")}
    assert "stablehlo.tanh" in stages["shlo"]
    assert "ttir.tanh" in stages["ttir"]
    assert "ttnn.tanh" in stages["ttnn"]


def test_an_array_is_sharded_over_two_chips(run_code):
    code = """if True:
        import jax, numpy
        from jax.sharding import Mesh, NamedSharding, PartitionSpec
        rows = NamedSharding(Mesh(numpy.array(jax.devices("tt")), ("x",)), PartitionSpec("x"))
        values = numpy.arange(64 * 32, dtype="float32").reshape(64, 32) / 2048
        doubled = jax.jit(lambda x: x + x)(jax.device_put(values, rows))
        print(len(doubled.devices()), numpy.array_equal(doubled, 2 * values))
    """
    assert run_code(code, "--card=p300").stdout == "2 True\n"


def test_a_second_process_leaves_the_files_of_the_first_alone(run_code, tmp_path):
    code = """if True:
        import ctypes, os, subprocess, sys
        import jax
        jax.devices("tt")
        getenv = ctypes.CFUNCTYPE(ctypes.c_char_p, ctypes.c_char_p)(("getenv", ctypes.CDLL(None)))
        compiler = getenv(b"TT_METAL_RUNTIME_ROOT") + b"/runtime/sfpi/compiler/bin/riscv-tt-elf-g++"
        before = os.stat(compiler).st_ctime_ns
        subprocess.run([sys.executable, "-c", "import jax; print(jax.devices())"], check=True)
        print(os.stat(compiler).st_ctime_ns == before)
        jax.jit(jax.numpy.tanh).lower(jax.ShapeDtypeStruct((32, 32), "float32")).compile()  # reads its card's file
    """
    assert run_code(code, TMPDIR=tmp_path).stdout == "[TTDevice(id=0, arch=Blackhole)]\nTrue\n"
    assert list(tmp_path.glob("*tt*")) == []


def test_jax_on_the_cpu_leaves_the_card_to_ttnn(run_code):
    code = f"import os, ttnn; {DEVICES}; print('TT_METAL_SIMULATOR' in os.environ)"
    assert run_code(code, JAX_PLATFORMS="cpu").stdout == "[CpuDevice(id=0)]\nTrue\n"


@pytest.mark.parametrize(
    ("code", "options", "status", "message"),
    [
        (f"import ttnn; {DEVICES}", (), 1, "cannot share a card in one process"),
        (f"{DEVICES}; import ttnn", (), 1, "cannot share a card in one process"),
        (DEVICES, ("--card=n150",), 1, "has firmware only for Blackhole, and n150 is a Wormhole card"),
        (DEVICES, ("--check-numerics",), 70, "--check-numerics follows a program's own calls of ttnn"),
    ],
    ids=["after ttnn", "before ttnn", "Wormhole", "--check-numerics"],
)
def test_refusals(run_code, code, options, status, message):
    assert message in " ".join(run_code(code, *options, status=status).stderr.split())
