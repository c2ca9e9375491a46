"""The machines of several chips, cluster descriptors, and links that are down."""

import copy
import sys
from collections import Counter

import pytest
import yaml

from ttcpu._base.errors import UsageError
from ttcpu._cards.catalogue import CARDS, find_card
from ttcpu._cards.cluster import Port
from ttcpu._cards.link_down import parse_link_down

N300 = {
    "arch": {0: "wormhole_b0", 1: "wormhole_b0"},
    "chips": {0: [0, 0, 0, 0], 1: [1, 0, 0, 0]},
    "ethernet_connections": [[{"chip": 0, "chan": 8 + n}, {"chip": 1, "chan": n}] for n in range(2)],
    "chips_with_mmio": [{0: 0}],
    "harvesting": {n: {"noc_translation": True, "harvest_mask": 0b11 << 8} for n in range(2)},
    "boards": [[{"board_id": 0x14 << 36 | 1}, {"board_type": "n300"}, {"chips": [0, 1]}]],
}
TRAY = {
    "arch": {0: "blackhole", 1: "blackhole"},
    "ethernet_connections": [[{"chip": 0, "chan": 4}, {"chip": 1, "chan": 2}]],
    "chips_with_mmio": [{0: 0}, {1: 1}],
    "chip_to_bus_id": {0: "0x00c1", 1: "0x42"},
    "boards": [[{"board_id": 0x47 << 36}, {"board_type": "ubb_blackhole"}, {"chips": [0, 1]}]],
}


@pytest.fixture
def saved(tmp_path):
    def save(content, name="my machine.yaml"):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else yaml.safe_dump(content).encode())
        return str(tmp_path / name)

    return save


def neighbours(cluster):
    found = [Counter() for _ in cluster.dies]
    for near, far in cluster.peers().items():
        found[near.chip][far.chip] += 1
    return found


def chips_by_distance(cluster, start):
    near, seen, ring, counts = neighbours(cluster), set(), {start}, []
    while ring:
        seen |= ring
        counts.append(len(ring))
        ring = {far for chip in ring for far in near[chip]} - seen
    return counts


@pytest.mark.parametrize(
    ("name", "links_a_side", "distances"),
    [
        ("p300", 2, {(1, 1)}),
        ("n300", 2, {(1, 1)}),
        ("quietbox", 4, {(1, 2, 1)}),
        ("loudbox", 2, {(1, 3, 3, 1), (1, 2, 2, 2, 1)}),
        ("galaxy", 2, {(1, 4, 7, 8, 7, 4, 1)}),  # a 4x8 torus, from any of its chips
        ("galaxy-wormhole", 4, {(1, 4, 7, 8, 7, 4, 1)}),
    ],
)
def test_each_machine_has_its_shape(name, links_a_side, distances):
    cluster = find_card(name).cluster
    assert len(cluster.peers()) == 2 * len(cluster.links), "a channel has two links"
    assert {count for chip in neighbours(cluster) for count in chip.values()} == {links_a_side}
    assert {tuple(chips_by_distance(cluster, chip)) for chip in range(len(cluster.dies))} == distances


def test_cards_shows_each_topology(ttcpu):
    lines = ttcpu("cards").stdout.splitlines()
    assert [line.split()[0] for line in lines] == [card.name for card in CARDS]
    assert any("32 chips in a 4x8 torus" in line for line in lines)
    assert ttcpu("cards", "N300").stdout.splitlines()[1:] == [
        "    chip 0  PCIe   to 1 by 8,9",
        "    chip 1  remote to 0 by 0,1",
    ]


@pytest.mark.parametrize(
    "encode",
    [
        str.encode,
        lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
        lambda text: text.encode("utf-16"),
        lambda text: text.replace("wormhole_b0", "Wormhole_B0").replace("n300", "N300").encode(),
    ],
    ids=["plain", "Notepad", "PowerShell", "capitals"],
)
def test_a_descriptor_gives_its_machine(saved, encode):
    assert find_card(saved(encode(yaml.safe_dump(N300)))).cluster == find_card("n300").cluster


def test_a_galaxys_chips_are_numbered_by_their_buses(saved):
    cluster = find_card(saved(TRAY)).cluster
    assert [die.bus for die in cluster.dies] == [0x42, 0xC1]
    assert cluster.peers()[Port(1, 4)] == Port(0, 2)
    assert [die.bus for die in find_card(saved(TRAY | {"chip_to_bus_id": None})).cluster.dies] == [1, 2]


def blackholes(count):
    return {"arch": dict.fromkeys(range(count), "blackhole"), "chips_with_mmio": [{n: n} for n in range(count)]}


def test_the_limit_itself_is_taken(saved):
    assert len(find_card(saved(blackholes(32))).cluster.dies) == 32


def links(*ends):
    return N300 | {"ethernet_connections": [[{"chip": a, "chan": m}, {"chip": b, "chan": n}] for a, m, b, n in ends]}


FLAWS = [
    (b"", "it lists no chips"),
    (b"arch: [0", "it is not valid YAML"),
    (b"\x7fELF\x02\x01\x00\xff", "it is not valid YAML"),
    (b"#" * 300_000, "larger than the limit of 256 KiB"),
    (blackholes(33), "it has 33 chips, and the limit is 32"),
    (N300 | {"arch": ["wormhole_b0"]}, "`arch` must be a mapping"),
    (N300 | {"arch": {0: "grayskull"}}, "chip 0 is 'grayskull'"),
    (N300 | {"arch": {0: "blackhole", 1: "wormhole_b0"}}, "it mixes Blackhole and Wormhole"),
    (N300 | {"chips_with_mmio": []}, "the host reaches no chip"),
    (N300 | {"chips_with_mmio": [{5: 0}]}, "`chips_with_mmio` names chip 5"),
    (N300 | {"chips": {}}, "must give 0 and 1 different places"),
    (N300 | {"harvesting": {0: {"harvest_mask": 7}}}, "disables 3 Tensix rows"),
    (N300 | {"boards": [{"board_id": 1, "board_type": "p300", "chips": [0]}]}, "cannot hold a Wormhole"),
    (N300 | {"boards": [{"board_id": 1, "board_type": "n150", "chips": [0, 1]}]}, "has 2 chips, but holds 1"),
    (links(), "chip 1 is not in `chips_with_mmio`, and has no link"),
    (links((0, 8, 2, 0)), "`ethernet_connections` names chip 2"),
    (links((0, 16, 1, 0)), "a channel of chip 0 must be a whole number from 0 to 15, not 16"),
    (links((0, 8, 0, 9)), "chip 0 is linked to itself"),
    (links((0, 8, 1, 0), (0, 8, 1, 1)), "channel 8 of chip 0 has two links"),
    (TRAY | {"chip_to_bus_id": {0: "0x01", 1: "0x21"}}, "chip 1 in `chip_to_bus_id` is '0x21'"),
    (TRAY | {"chip_to_bus_id": {0: "0x01", 1: 1}}, "chip 1 shares its bus"),
]


@pytest.mark.parametrize(("content", "cause"), FLAWS, ids=[cause for _, cause in FLAWS])
def test_a_bad_descriptor_is_refused_with_its_cause(saved, content, cause):
    with pytest.raises(UsageError) as refusal:
        find_card(saved(content))
    assert "my machine.yaml: " in str(refusal.value) and cause in str(refusal.value)


def with_one_value_replaced(tree, value):
    yield value
    for key in tree if isinstance(tree, dict) else range(len(tree)) if isinstance(tree, list) else ():
        for branch in with_one_value_replaced(tree[key], value):
            changed = copy.copy(tree)
            changed[key] = branch
            yield changed


@pytest.mark.parametrize("value", [None, -1, "x", [[]], {"x": 1.5}])
def test_a_wrong_value_anywhere_is_harmless_or_refused(saved, value):
    verdicts = Counter()
    for content in (*with_one_value_replaced(N300, value), *with_one_value_replaced(TRAY, value)):
        try:
            verdicts[len(find_card(saved(content)).cluster.dies)] += 1
        except UsageError:
            verdicts["refused"] += 1
    assert verdicts.keys() == {2, "refused"}


@pytest.mark.parametrize(
    ("text", "ports"),
    [("0-4", [(0, 8), (0, 9)]), (" 4 - 0 ", [(4, 0), (4, 1)]), ("0:8", [(0, 8)]), ("1:0, 0:08 1:0", [(0, 8), (1, 0)])],
)
def test_links_are_named_by_their_chips_or_a_channel(text, ports):
    assert list(parse_link_down(text, find_card("loudbox"))) == ports


def test_a_link_that_is_down_reaches_the_library(ttcpu):
    program = (sys.executable, "-c", "import os; print(os.environ['TTCPU_WIRING'])")
    assert ttcpu("run", "--card=p300", "--link-down=1:8", *program).stdout.endswith(";0,2,1,9,1;0,3,1,8,0;\n")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--link-down=0-1", "p150 has no links"),
        ("--card=p300 --link-down=one", "'one' is neither CHIP-CHIP"),
        ("--card=p300 --link-down=2-0", "there is no chip 2"),
        ("--card=p300 --link-down=0:7", "chip 0 has no link at channel 7; it has 0:2 to chip 1, 0:3 to chip 1"),
        ("--card=quietbox --link-down=0-1", "chip 0 has no link to chip 1"),
        ("--card=absent.yaml", "no such cluster descriptor: absent.yaml"),
    ],
)
def test_the_command_names_the_cause(ttcpu, options, cause):
    result = ttcpu("run", *options.split(), "true")
    assert result.returncode == 2 and cause in result.stderr
