"""Both of TT-Metal's ways to use several hosts. Each example checks its own result."""

from pathlib import Path

import pytest

pytestmark = pytest.mark.hosts
EXAMPLES = Path(__file__).parents[2] / "examples"


def test_one_mesh_spans_the_ranks(on_ranks):
    job = on_ranks(EXAMPLES / "hosts_one_mesh.py")
    assert job.status == 0, str(job)
    assert [line.partition(":")[0] for line in job.lines()] == ["an MLP over 4 chips, 2 of them here"] * 2


def test_a_pipeline_runs_over_sockets(ttcpu, on_ranks, tmp_path):
    folder = tmp_path / "my graphs"
    assert ttcpu("cards", "split-quietbox", "--write", folder).status == 0
    job = on_ranks(EXAMPLES / "hosts_pipeline.py", tt_run=["--rank-binding", folder / "mesh_per_rank.yaml"])
    assert job.status == 0, str(job)
    assert [line.partition(":")[0] for line in job.lines(1)] == ["3 micro-batches through 2 ranks"]
