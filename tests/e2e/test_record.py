"""`--record` and `ttcpu diff`, on the card."""

import hashlib
import json
import os
import subprocess
import sys

import numpy as np
import pytest


@pytest.fixture(scope="module")
def hifi(ttcpu, programs, tmp_path_factory):
    path = tmp_path_factory.mktemp("records") / "hifi 4.jsonl"
    result = ttcpu("run", "--record", path, programs / "recorded.py", "HiFi4")
    assert result.returncode == 0, result.stderr
    return path


def operations(path):
    return [json.loads(line) for line in path.read_text().splitlines()[1:-1]]


def test_each_top_level_operation_is_stored_with_the_values_that_can_be_read(hifi):
    stored = [(line["name"][5:], ["digest" in tensor for tensor in line["outputs"]]) for line in operations(hifi)]
    assert stored == [
        ("from_buffer", [True]),
        ("allocate_tensor_on_device", [False]),
        ("add", [True]),
        ("add", []),  # it raised
        ("matmul", [True]),
        ("deallocate", [False]),
        ("add", [False]),  # captured, and not run
        ("from_device", [True]),
    ]


def test_diff_finds_where_lofi_and_hifi4_part(ttcpu, programs, hifi, tmp_path):
    ttcpu("run", "--record", tmp_path / "lofi", programs / "recorded.py", "LoFi")
    result = ttcpu("diff", hifi, tmp_path / "lofi")
    first_line = result.stdout.partition("\n")[0]
    assert result.returncode == 1
    assert first_line.startswith("operation 5, ttnn.matmul at ")
    assert first_line.endswith("recorded.py:17, gives other values")


def test_use_records_the_same_run(ttcpu, programs, hifi, tmp_path):
    command = [sys.executable, programs / "with_use.py", programs / "recorded.py", "HiFi4"]
    subprocess.run(
        command, cwd=tmp_path, env=os.environ | {"TTCPU_RECORD": "again", "TTCPU_DEVICE": "virtual"}, check=True
    )
    result = ttcpu("diff", hifi, tmp_path / "again")
    assert result.returncode == 0 and result.stdout.startswith("all 8 operations agree")


def test_a_digest_leaves_out_padding_and_a_second_process_gets_its_own_file(ttcpu, tmp_path):
    program = (
        "import os, ttnn\n"
        "def make(padding):\n"
        "    x = ttnn.Tensor([1.5, 2.0], [1, 2], ttnn.bfloat16, ttnn.TILE_LAYOUT, pad_value=padding)\n"
        "    ttnn.to_dtype(x, ttnn.float32)\n"
        "make(0.0)\n"
        "if os.fork(): os.wait()\n"
        "else: make(7.0); os._exit(0)\n"
    )
    result = ttcpu("run", "--record", "r.jsonl", sys.executable, "-c", program, cwd=tmp_path)
    assert "r.2.jsonl" in result.stderr
    digests = [[line["outputs"][0]["digest"] for line in operations(tmp_path / x)] for x in ("r.jsonl", "r.2.jsonl")]
    assert digests == [[hashlib.sha256(np.float32([1.5, 2.0]).tobytes()).hexdigest()]] * 2
