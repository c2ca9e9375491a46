"""The keys and shapes of a cluster descriptor: all that UMD's cluster_descriptor.cpp reads or writes, or once did.

UMD passes over a key that it does not know, so there a slip gives another machine. Here it is refused with its line.
"""

import difflib
import re
from collections.abc import Callable, Mapping
from typing import Any, BinaryIO

import yaml
from yaml import MappingNode, Node, ScalarNode, SequenceNode
from yaml.constructor import SafeConstructor

INT, BOOL, NULL, MERGE = (f"tag:yaml.org,2002:{name}" for name in ("int", "bool", "null", "merge"))

Shape = Callable[[Node, str], Any]  # gives a node's value; the text is what a message calls the node


class Number(int):
    line = 0


class Word(str):
    """In lower case."""

    line = 0


class FlawError(Exception):
    """What is wrong with the file, and the line of `at`, if that is a node or a value that was read from it."""

    def __init__(self, flaw: str, at: object = None) -> None:
        line = _line(at) if isinstance(at, Node) else getattr(at, "line", 0)
        super().__init__(f"line {line}: {flaw}" if line else flaw)


def read_sections(file: BinaryIO) -> dict[str, Any]:
    """Every section. One that is left out is empty."""
    root = yaml.compose(file, yaml.SafeLoader)
    if root is None:
        raise FlawError("it lists no chips under `arch`")
    return {name: {} for name in SECTIONS} | _fields(SECTIONS)(root, "the file")


def _line(node: Node) -> int:
    return int(node.start_mark.line) + 1


def _wrong(node: Node, what: str, wanted: str) -> FlawError:
    if isinstance(node, ScalarNode):
        found = repr(node.value[:60]) + " in quotes" * (node.style in ("'", '"')) if node.value else "nothing"
    else:
        found = "a mapping" if isinstance(node, MappingNode) else f"a list of {len(node.value)}"
    return FlawError(f"{what} must be {wanted}, not {found}", node)


def _number_at(node: Node, value: int) -> Number:
    number = Number(value)
    number.line = _line(node)
    return number


def _integer(node: Node, what: str) -> Number:
    if not isinstance(node, ScalarNode) or node.tag != INT or ":" in node.value:  # YAML 1.1 reads 1:30 as 90
        raise _wrong(node, what, "a whole number")
    return _number_at(node, SafeConstructor().construct_yaml_int(node))


def _number(node: Node, what: str) -> Number:
    if (number := _integer(node, what)) < 0:
        raise _wrong(node, what, "a whole number from 0 up")
    return number


def _bus(node: Node, what: str) -> Number:
    if isinstance(node, ScalarNode) and re.fullmatch("0x[0-9a-f]{1,4}", node.value.strip().lower()):
        return _number_at(node, int(node.value, 16))
    return _number(node, what)


def _flag(node: Node, what: str) -> Number:
    if not isinstance(node, ScalarNode) or node.tag != BOOL:
        raise _wrong(node, what, "true or false")
    return _number_at(node, node.value.lower() in ("true", "yes", "on"))


def _text(pattern: str = ".+", wanted: str = "a name") -> Shape:
    def read(node: Node, what: str) -> Word:
        if not isinstance(node, ScalarNode) or not re.fullmatch(pattern, node.value.strip().lower()):
            raise _wrong(node, what, wanted)
        word = Word(node.value.strip().lower())
        word.line = _line(node)
        return word

    return read


def _or_nothing(shape: Shape) -> Shape:
    return lambda node, what: None if node.tag == NULL else shape(node, what)


def _section(shape: Shape) -> Shape:
    """It may be empty, in any spelling."""
    return lambda node, what: {} if node.tag == NULL or node.value == [] else shape(node, what)


def _items(node: Node, what: str) -> list[Node]:
    if not isinstance(node, SequenceNode):
        raise _wrong(node, what, "a list")
    return list(node.value)


def _list_of(shape: Shape, item: str) -> Shape:
    return lambda node, what: [shape(each, item) for each in _items(node, what)]


def _entries(node: Node, what: str, read_key: Callable[[Node], Any]) -> dict[Any, Node]:
    if not isinstance(node, MappingNode):
        raise _wrong(node, what, "a mapping")
    merged: dict[Any, Node] = {}
    own: dict[Any, Node] = {}
    lines: dict[Any, int] = {}
    for key, value in node.value:
        if key.tag == MERGE:
            for other in value.value if isinstance(value, SequenceNode) else [value]:
                merged = _entries(other, what, read_key) | merged
            continue
        name = read_key(key)
        if name in own:
            raise FlawError(f"{what} has `{name}` twice; the first is in line {lines[name]}", key)
        own[name], lines[name] = value, _line(key)
    return merged | own


def _by_chip(shape: Shape) -> Shape:
    def read(node: Node, what: str) -> dict[Number, Any]:
        entries = _entries(node, what, lambda key: _number(key, f"a chip in {what}"))
        return {chip: shape(value, f"chip {chip} in {what}") for chip, value in entries.items()}

    return _section(read)


def _fields(shapes: Mapping[str, Shape], *, required: bool = False) -> Callable[[Node, str], dict[str, Any]]:
    def read(node: Node, what: str) -> dict[str, Any]:
        def known(key: Node) -> str:
            if isinstance(key, ScalarNode) and key.value in shapes:
                return str(key.value)
            name = key.value[:60] if isinstance(key, ScalarNode) else "..."
            absent = [each for each in shapes if all(each != other.value for other, _ in node.value)]
            near = difflib.get_close_matches(name.lower(), absent) or difflib.get_close_matches(name.lower(), shapes)
            advice = f"did you mean `{near[0]}`?" if near else f"its keys are {', '.join(shapes)}"
            raise FlawError(f"{what} has the unknown key {name!r}; {advice}", key)

        entries = _entries(node, what, known)
        if required and (missing := [name for name in shapes if name not in entries]):
            raise FlawError(f"{what} lacks `{missing[0]}`", node)
        return {name: shapes[name](value, f"`{name}`") for name, value in entries.items()}

    return read


def _coordinates(node: Node, what: str) -> list[Number]:
    if len(_items(node, what)) != 4:
        raise _wrong(node, what, "four coordinates: x, y, rack and shelf")
    return [_number(each, f"a coordinate of {what}") for each in node.value]


def _link(far_chip: str) -> Shape:
    near, far = (_fields({chip: _number, "chan": _number}, required=True) for chip in ("chip", far_chip))

    def read(node: Node, what: str) -> tuple[dict[str, Any], dict[str, Any]]:
        if len(parts := _items(node, what)) not in (2, 3):
            raise FlawError(f"{what} needs two ends, and this has {len(parts)}; each link is a list of its own", node)
        for part in parts[2:]:
            _fields({"routing_enabled": _flag}, required=True)(part, "what follows a link's two ends")
        return near(parts[0], "an end of a link"), far(parts[1], "an end of a link")

    return read


def _chip_on_pcie(node: Node, what: str) -> Number:
    """With or without its device's number, which UMD leaves unset on a simulator."""
    if not isinstance(node, MappingNode):
        return _number(node, what)
    if len(node.value) != 1:
        raise FlawError(f"{what} must name one chip, as in `- 0: 0`, and this names {len(node.value)}", node)
    chip, device = node.value[0]
    _integer(device, "a device's number")
    return _number(chip, what)


def _board(node: Node, what: str) -> dict[str, Any]:
    """UMD writes each field as an item of a list."""
    if isinstance(node, SequenceNode):
        for part in node.value:
            if not isinstance(part, MappingNode):
                raise _wrong(part, "a board's field", "a key with its value")
        node = MappingNode(node.tag, [pair for part in node.value for pair in part.value], node.start_mark)
    shapes = {"board_id": _number, "board_type": _text(), "chips": _list_of(_number, "a board's chip")}
    return _fields(shapes, required=True)(node, what)


MASKS = ("harvest_mask", *(f"{unit}_harvesting_mask" for unit in ("dram", "eth", "pcie", "l2cpu")))
SECTIONS: dict[str, Shape] = {
    "arch": _by_chip(_text()),
    "chips": _by_chip(_coordinates),
    "chips_with_mmio": _section(_list_of(_chip_on_pcie, "an entry of `chips_with_mmio`")),
    "ethernet_connections": _section(_list_of(_link("chip"), "a link")),
    "harvesting": _by_chip(_fields({"noc_translation": _flag, **dict.fromkeys(MASKS, _number)})),
    "boards": _section(_list_of(_board, "a board")),
    "chip_to_boardtype": _by_chip(_or_nothing(_text())),  # before `boards`
    "boardtype": _by_chip(_or_nothing(_text())),  # before that
    "asic_locations": _by_chip(_number),
    "chip_to_bus_id": _by_chip(_bus),
    # These tell of the host and of other hosts, and not of the chips:
    "cluster_id": _or_nothing(_text(".*")),
    "chip_unique_ids": _by_chip(_number),
    "chip_pci_bdfs": _by_chip(_text(r"([0-9a-f]+:){1,2}[0-9a-f]+\.[0-9a-f]", "a PCI address, such as 0000:01:00.0")),
    "chip_pcie_lane_counts": _by_chip(_or_nothing(_number)),
    "io_device_type": _text("pcie|jtag|undefined", "PCIe or JTAG"),
    "ethernet_connections_to_remote_devices": _section(_list_of(_link("remote_chip_id"), "a link to another host")),
}
