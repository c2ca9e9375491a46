"""The machines of several chips, cluster descriptors, and links that are down."""

import copy
import json
import re
import sys
from collections import Counter

import pytest
import yaml

from ttcpu._base.errors import UsageError
from ttcpu._cards.catalogue import CARDS, PAIRS, find_card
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
    assert [line.split()[0] for line in lines] == [card.name for card in CARDS + PAIRS]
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
    (TRAY | {"chip_to_bus_id": {0: "0x01", 1: "0x21"}}, "chip 1 in `chip_to_bus_id` is 0x21"),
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
def test_a_wrong_value_anywhere_is_refused_unless_it_empties_a_section(saved, value):
    for whole in (N300, TRAY):
        for content in with_one_value_replaced(whole, value):
            try:
                find_card(saved(content))
            except UsageError:
                continue
            (section,) = (name for name in whole if content[name] != whole[name])
            assert content[section] is None or (section, value) == ("chips_with_mmio", -1)  # a device's number


# Every key of the UMD in the newest ttnn, in the style that it writes, and the keys of older ones.
WRITTEN = """\
cluster_id: my-host
arch:
  0: wormhole_b0
  1: wormhole_b0
chips:
  0: [0, 0, 0, 0]
  1: [1, 0, 0, 0]
chip_unique_ids:
  0: 10226774059
ethernet_connections:
  - - chip: 0
      chan: 8
    - chip: 1
      chan: 0
  - [{chip: 0, chan: 9}, {chip: 1, chan: 1}, {routing_enabled: true}]
ethernet_connections_to_remote_devices:
  - - chip: 0
      chan: 6
    - remote_chip_id: 375259144660201525
      chan: 7
chips_with_mmio:
  - 0: 541792
io_device_type: PCIe
harvesting:
  0: &usual
    noc_translation: true
    harvest_mask: 768
    dram_harvesting_mask: 0
    eth_harvesting_mask: 0
    pcie_harvesting_mask: 0
    l2cpu_harvesting_mask: 0
  1: {<<: *usual}
chip_to_bus_id:
  0: "0x0041"
  1: 0x0041
chip_to_boardtype:
  0: n300
boardtype: {0: null}
boards:
  - - board_id: 0x14000000001
    - board_type: n300
    - chips: [0, 1]
asic_locations:
  0: 0
chip_pci_bdfs:
  0: 0000:41:00.0
chip_pcie_lane_counts:
  0: ~
"""


def refusal_of(file):
    with pytest.raises(UsageError) as refusal:
        find_card(file)
    return str(refusal.value)


def test_all_that_umd_writes_is_taken(saved):
    assert find_card(saved(WRITTEN.encode())).cluster == find_card("n300").cluster


def test_an_older_descriptor_names_a_p100_without_boards(saved):
    (die,) = find_card(saved(blackholes(1) | {"boardtype": {0: "p100"}})).cluster.dies
    assert die.board >> 36 == 0x43


@pytest.mark.parametrize("slip", [lambda key: key[:-1], lambda key: key + "z", str.title])
def test_a_slip_in_any_key_gives_its_line_and_the_key(saved, slip):
    keys = list(re.finditer(r"\b[a-z]\w+(?=:\s)", WRITTEN))
    assert len(keys) > 35
    for key in keys:
        text = WRITTEN[: key.start()] + slip(key[0]) + WRITTEN[key.end() :]
        message = refusal_of(saved(text.encode()))
        assert f"line {WRITTEN.count(chr(10), 0, key.start()) + 1}: " in message
        assert f"did you mean `{key[0]}`?" in message


@pytest.mark.parametrize(
    ("right", "wrong", "message"),
    [
        ("harvesting:", "harvest:", "line 24: the file has the unknown key 'harvest'; did you mean `harvesting`?"),
        (" harvest_mask", " harvesting_mask", "line 27: chip 0 in `harvesting` has the unknown key 'harvesting_mask'"),
        (" harvest_mask", " harvesting_mask", "did you mean `harvest_mask`?"),
        ("io_device_type: PCIe", "ethernet_connections: []", "line 23: the file has `ethernet_connections` twice"),
        ("  1: wormhole_b0", "  00: wormhole_b0", "line 4: `arch` has `0` twice; the first is in line 3"),
        ("chan: 9}", "chan: 9, chan: 7}", "line 15: an end of a link has `chan` twice"),
        ("    - chips: [0, 1]", "    - chips: [0]\n    - chips: [1]", "line 43: a board has `chips` twice"),
        ("    - chips: [0, 1]\n", "", "line 40: a board lacks `chips`"),
        ("{routing_enabled: true}", "{chip: 0, chan: 7}, {chip: 1, chan: 7}", "line 15: a link needs two ends"),
        ("{routing_enabled: true}", "{chip: 0, chan: 7}", "line 15: what follows a link's two ends has the unknown"),
        ("      chan: 8\n", "", "line 11: an end of a link lacks `chan`"),
        ("- remote_chip_id", "- chip", "line 19: an end of a link has the unknown key 'chip'"),
        ("  - 0: 541792", "  - 0: 0\n  - 0: 1", "line 23: chip 0 is in `chips_with_mmio` twice"),
        ("  - 0: 541792", "  - 0: 0\n    1: 1", "line 22: an entry of `chips_with_mmio` must name one chip"),
        ("mask: 768", "mask: '768'", "line 27: `harvest_mask` must be a whole number, not '768' in quotes"),
        ("mask: 768", "mask: 7", "line 27: chip 0's harvest_mask disables 3 Tensix rows"),
        ("    l2cpu_", "  l2cpu_", "line 31: a chip in `harvesting` must be a whole number, not 'l2cpu_"),
        ("[1, 0, 0, 0]", "[1, 0, 0]", "line 7: chip 1 in `chips` must be four coordinates"),
        ("type: n300", "type: n30", "line 41: board_type 'n30' is none of"),
        ("1: wormhole_b0", "1: wormhole_bo", "neither Blackhole nor Wormhole; did you mean `wormhole_b0`?"),
        ("PCIe", "PCI", "line 23: `io_device_type` must be PCIe or JTAG"),
    ],
)
def test_a_slip_is_refused_with_its_line(saved, right, wrong, message):
    assert message in refusal_of(saved(WRITTEN.replace(right, wrong, 1).encode()))


def test_the_command_refuses_a_slip_with_status_2(ttcpu, saved):
    result = ttcpu("cards", saved(WRITTEN.replace("boards:", "board:").encode()))
    assert (result.returncode, result.stdout) == (2, "")
    assert "line 39" in result.stderr and "`boards`" in result.stderr


@pytest.mark.parametrize(
    ("text", "ports"),
    [("0-4", [(0, 8), (0, 9)]), (" 4 - 0 ", [(4, 0), (4, 1)]), ("0:8", [(0, 8)]), ("1:0, 0:08 1:0", [(0, 8), (1, 0)])],
)
def test_links_are_named_by_their_chips_or_a_channel(text, ports):
    assert list(parse_link_down(text, find_card("loudbox"))) == ports


def test_a_link_that_is_down_reaches_the_library(ttcpu):
    program = (sys.executable, "-c", "import os; print(os.environ['TTCPU_CONFIG'])")
    links = json.loads(ttcpu("run", "--card=p300", "--link-down=1:8", *program).stdout)["card"]["links"]
    assert links == [{"one": [0, 2], "other": [1, 9], "up": True}, {"one": [0, 3], "other": [1, 8], "up": False}]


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
