"""Why a router of TT-Metal's fabric has halted, and what to open instead."""

from ttcpu._base import variables
from ttcpu._base.errors import TtcpuError
from ttcpu._cards.catalogue import DEFAULT_CARD, find_card
from ttcpu._cards.cluster import Cluster
from ttcpu._cards.layout import find_layout
from ttcpu._reports.findings import Finding

# A router that leads to no other is built with no slots to forward into. libstdc++ traps on indexing none.
FORWARDING = "forward_payload_to_downstream_edm"
INDEXING_AN_EMPTY_ARRAY = "std::__array_traits::_Type::operator[]"

DEAD_END = (
    "A packet has hops left, and this router has no other to hand it to, so its own code stops it at an ebreak. "
    "On a card the program would hang. A packet of the 1D fabric has only a count of hops: it goes straight through "
    "each chip, turns only at the mesh's four corners, and has now run off the mesh's edge."
)
FEWER_HOPS = "a kernel of your own may give a packet only as many hops as there are chips ahead of it."


def explain_router(finding: Finding) -> Finding:
    """Any other finding stays as it is."""
    functions = [frame.function for site in finding.sites[:1] for frame in site.stack]
    if finding.kind != "halted" or functions[:1] != [INDEXING_AN_EMPTY_ARRAY] or FORWARDING not in functions:
        return finding
    try:
        advice = advice_for(find_card(variables.CARD.text() or DEFAULT_CARD.name).cluster)
    except TtcpuError:  # its descriptor has gone since the program started
        advice = FEWER_HOPS
    return finding._replace(rule="dead-end", text=DEAD_END, help=advice)


def advice_for(cluster: Cluster) -> str:
    layout = find_layout(cluster, range(len(cluster.dies)))
    if layout is None or min(layout.shape) == 1 or layout.shape == (2, 2):  # no line can turn but at a corner
        return FEWER_HOPS
    rows, columns = layout.shape
    return (
        f"these chips are wired as {rows}x{columns}, and a row or column of another shape may have to turn. "
        f"Open ttnn.MeshShape({rows}, {columns}); a collective then runs along its `cluster_axis`, or with none "
        f"along both. Likewise, {FEWER_HOPS}"
    )
