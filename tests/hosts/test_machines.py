"""The built-in pairs fit the mesh graphs that TT-Metal ships for them, and a user's own descriptors run."""

import pytest
import yaml

from ttcpu._install.host import find_ttnn

pytestmark = pytest.mark.hosts


@pytest.mark.parametrize(
    ("card", "graph", "mesh"),
    [
        ("dual-loudbox-blackhole", "bh_lbx2_1x16_mesh", "mesh 1 16 own 8"),
        ("dual-loudbox-blackhole", "dual_bh_lb_mesh", "mesh 2 4 own 8"),
        ("dual-galaxy", "dual_bh_galaxy_torus_xy", "mesh 8 8 own 32"),
        ("dual-galaxy-16x4", "16x4_dual_bh_galaxy_2d_mesh", "mesh 16 4 own 32"),
        ("dual-galaxy-wormhole", "dual_galaxy_mesh", "mesh 8 8 own 32"),
    ],
)
def test_tt_metal_fits_its_own_graph_to_the_pair(on_ranks, tmp_path, card, graph, mesh):
    path = find_ttnn() / "tt_metal/fabric/mesh_graph_descriptors" / f"{graph}_graph_descriptor.textproto"
    is_one_mesh = "top_level_instance { mesh" in path.read_text()
    ranks = [{"rank": n, "mesh_id": n * (not is_one_mesh), "mesh_host_rank": n * is_one_mesh} for n in (0, 1)]
    (tmp_path / "ranks.yaml").write_text(yaml.safe_dump({"rank_bindings": ranks, "mesh_graph_desc_path": str(path)}))
    job = on_ranks("system_shape.py", card=card, tt_run=["--rank-binding", tmp_path / "ranks.yaml"])
    assert (job.status, job.lines()) == (0, [mesh, mesh]), str(job)


def n300(own, other):
    """Each chip has two links to its like on the other host, whose ids start at `other`."""
    return {
        "arch": {0: "wormhole_b0", 1: "wormhole_b0"},
        "chips": {0: [0, 0, 0, 0], 1: [1, 0, 0, 0]},
        "chips_with_mmio": [{0: 0}],
        "chip_unique_ids": {0: own, 1: own + 1},
        "boards": [{"board_id": 1, "board_type": "n300", "chips": [0, 1]}],
        "harvesting": {chip: {"harvest_mask": 0b11 << 8} for chip in (0, 1)},
        "ethernet_connections": [[{"chip": 0, "chan": 8 + n}, {"chip": 1, "chan": n}] for n in (0, 1)],
        "ethernet_connections_to_remote_devices": [
            [{"chip": chip, "chan": channel}, {"remote_chip_id": other + chip, "chan": channel}]
            for chip, channel in ((0, 14), (0, 15), (1, 6), (1, 7))
        ],
    }


def test_two_wormhole_hosts_of_the_users_own_run_collectives(on_ranks, tmp_path):
    """The program checks each result. Each host's second chip is behind Ethernet."""
    for name, ids in (("left.yaml", (10, 20)), ("right.yaml", (20, 10))):
        (tmp_path / name).write_text(yaml.safe_dump(n300(*ids)))
    job = on_ranks("collectives.py", card="left.yaml,right.yaml", cwd=tmp_path)
    assert job.status == 0, str(job)
    assert sum(line.startswith("digest ") for line in job.lines()) == 16
