"""`ttcpu cards --capture`, with a virtual card in the real one's place."""

import pytest
import yaml

MACHINE = ("arch", "harvesting", "ethernet_connections", "boards")


@pytest.mark.parametrize(
    ("variables", "summary"),
    [
        ({"TTCPU_CARD": "p150", "TTCPU_HARVEST": "3"}, "Blackhole  13x10 Tensix cores, one chip"),
        pytest.param({"TTCPU_CARD": "n300"}, "8x8 Tensix cores, 2 chips, 2 links; 1 on PCIe", marks=pytest.mark.sweep),
    ],
    ids=["harvested", "two chips"],
)
def test_a_captured_card_is_the_same_machine(ttcpu, tmp_path, variables, summary):
    file = tmp_path / "rented card.yaml"
    saved = ttcpu("cards", "--capture", file.name, cwd=tmp_path, TTCPU_DEVICE="virtual", **variables)
    assert "`ttcpu run --card 'rented card.yaml'`" in saved.stdout, saved.stderr
    assert summary in ttcpu("cards", file).stdout

    again = ttcpu("cards", "--capture", TTCPU_DEVICE="virtual", TTCPU_CARD=file)
    first, second = yaml.safe_load(file.read_text()), yaml.safe_load(again.stdout)
    assert [second[part] for part in MACHINE] == [first[part] for part in MACHINE]
