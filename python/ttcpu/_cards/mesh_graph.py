"""The mesh graph and the rank bindings that tt-run needs, for each of TT-Metal's two ways to use several hosts."""

from collections import Counter
from pathlib import Path
from typing import NamedTuple

import yaml

from ttcpu._base.errors import TtcpuError, UsageError
from ttcpu._base.whole_file import write_together
from ttcpu._cards.catalogue import Card
from ttcpu._cards.cluster import BLACKHOLE
from ttcpu._cards.layout import Layout, find_layout


class Plan(NamedTuple):
    """A rank for each host."""

    name: str
    graph: str
    bindings: list[dict[str, int]]

    def files(self, folder: Path) -> dict[Path, bytes]:
        """The graph, and then the bindings."""
        graph = folder / f"{self.name}.textproto"
        bindings = {"rank_bindings": self.bindings, "mesh_graph_desc_path": str(graph.absolute())}
        return {graph: self.graph.encode(), graph.with_suffix(".yaml"): yaml.safe_dump(bindings).encode()}


def one_mesh(card: Card) -> Plan | None:
    """None if the chips form no grid."""
    if not (layout := find_layout(card.cluster, range(len(card.cluster.dies)))):
        return None
    graph = _mesh(card, 0, layout) + 'top_level_instance { mesh { mesh_descriptor: "M0" mesh_id: 0 } }\n'
    places = map(layout.host_order.index, range(card.cluster.hosts))
    return Plan("one_mesh", graph, [{"rank": n, "mesh_id": 0, "mesh_host_rank": at} for n, at in enumerate(places)])


def mesh_per_rank(card: Card) -> Plan | None:
    cluster, graph = card.cluster, ""
    hosts = range(cluster.hosts)
    for host in hosts:
        if cluster.hosts == 1 or not (layout := find_layout(cluster, cluster.chips_of(host))):
            return None
        graph += _mesh(card, host, layout)
    mesh = [f'{{ mesh {{ mesh_descriptor: "M{host}" mesh_id: {host} }} }}' for host in hosts]
    graph += 'graph_descriptors {\n  name: "G0"\n  type: "FABRIC"\n' + "".join(f"  instances {each}\n" for each in mesh)
    between = Counter(tuple(sorted(cluster.dies[port.chip].host for port in link)) for link in cluster.links)
    for (one, other), count in sorted(between.items()):
        if one != other:
            graph += f"  connections {{\n    nodes {mesh[one]}\n    nodes {mesh[other]}\n"
            graph += f"    channels {{ count: {count} policy: RELAXED }}\n  }}\n"
    graph += '}\ntop_level_instance { graph { graph_descriptor: "G0" graph_id: 0 } }\n'
    return Plan("mesh_per_rank", graph, [{"rank": host, "mesh_id": host, "mesh_host_rank": 0} for host in hosts])


def write_for_tt_run(card: Card, folder: Path) -> list[Path]:
    plans = [plan for plan in (one_mesh(card), mesh_per_rank(card)) if plan]
    if not plans:
        raise UsageError(f"the chips of {card.name} form no grid, so their mesh graph must be written by hand")
    files = {path: contents for plan in plans for path, contents in plan.files(folder).items()}
    try:
        for path, contents in files.items():
            if path.exists() and path.read_bytes() != contents:
                raise UsageError(f"{path} exists, and holds something else; delete it, or name another folder")
        folder.mkdir(parents=True, exist_ok=True)
        write_together(files)
    except OSError as error:
        raise TtcpuError(f"cannot write {error.filename}: {error.strerror}") from error
    return list(files)


def _mesh(card: Card, number: int, layout: Layout) -> str:
    kinds = ", ".join("RING" if is_ring else "LINE" for is_ring in layout.rings)
    return (
        "mesh_descriptors {\n"
        f'  name: "M{number}"\n'
        f"  arch: {'BLACKHOLE' if card.chip is BLACKHOLE else 'WORMHOLE_B0'}\n"
        f"  device_topology {{ dims: {list(layout.shape)} dim_types: [{kinds}] }}\n"
        f"  host_topology {{ dims: {list(layout.hosts)} }}\n"
        f"  channels {{ count: {layout.links_a_side} policy: RELAXED }}\n"
        "}\n"
    )
