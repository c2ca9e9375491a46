"""What a halted router's report advises, from the machine's wiring."""

import pytest

from ttcpu._cards.catalogue import find_card
from ttcpu._reports.findings import Finding, Site
from ttcpu._reports.routers import FEWER_HOPS, FORWARDING, INDEXING_AN_EMPTY_ARRAY, advice_for, explain_router
from ttcpu._reports.sources import Owner, Source
from ttcpu._reports.symbols import Frame


@pytest.mark.parametrize(("card", "shape"), [("galaxy", "8, 4"), ("galaxy-wormhole", "8, 4"), ("loudbox", "4, 2")])
def test_the_shape_to_open_is_the_wired_one(card, shape):
    assert f"Open ttnn.MeshShape({shape});" in advice_for(find_card(card).cluster)


@pytest.mark.parametrize("card", ["p300", "n300", "quietbox"])
def test_no_shape_is_advised_where_every_line_works(card):
    assert advice_for(find_card(card).cluster) == FEWER_HOPS


@pytest.mark.parametrize(
    ("functions", "rule"),
    [
        ((INDEXING_AN_EMPTY_ARRAY, FORWARDING, "kernel_main"), "dead-end"),
        (("lightweight_assert_trap", FORWARDING, "kernel_main"), ""),
        ((INDEXING_AN_EMPTY_ARRAY, "kernel_main"), ""),
        ((), ""),
    ],
)
def test_only_a_halt_in_forwarding_to_nowhere_is_explained(functions, rule):
    stack = tuple(Frame(Source("router.cpp", "router.cpp", Owner.TT_KERNEL), 1, name) for name in functions)
    site = Site("", "ERISC1", (), "router.cpp", 0, stack, (), "")
    assert explain_router(Finding("halted", "", "fatal", "", "", 1, "", "Blackhole", (site,))).rule == rule
