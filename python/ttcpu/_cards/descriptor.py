"""Reads a machine from one of TT-Metal's cluster descriptors, as UMD's cluster_descriptor.cpp lays them out."""

import re
import reprlib
from itertools import chain, combinations
from pathlib import Path
from typing import Any, TypeVar

import yaml

from ttcpu._base.errors import UsageError
from ttcpu._cards.cluster import BLACKHOLE, BOARD_TYPE_SHIFT, MAX_CHIPS, WORMHOLE, Chip, Cluster, Die, Link, Port
from ttcpu._cards.products import TWO_ETHERNET_TILES, board_id, galaxy_bus

MAX_BYTES = 256 * 1024  # a Galaxy's has 30 KiB
ARCHITECTURES = {"blackhole": BLACKHOLE, "wormhole": WORMHOLE, "wormhole_b0": WORMHOLE}
# A board's chip, the most that it holds, and the types that its id may have.
BOARDS = {
    "n150": (WORMHOLE, 1, (0x18,)),
    "n300": (WORMHOLE, 2, (0x14,)),
    **dict.fromkeys(("ubb", "ubb_wormhole"), (WORMHOLE, MAX_CHIPS, (0x35,))),
    "p100": (BLACKHOLE, 1, (0x43, 0x36)),
    **dict.fromkeys(("p150", "p150a", "p150c"), (BLACKHOLE, 1, (0x40, 0x41, 0x42))),
    **dict.fromkeys(("p300", "p300a", "p300c"), (BLACKHOLE, 2, (0x44, 0x45, 0x46))),
    "ubb_blackhole": (BLACKHOLE, MAX_CHIPS, (0x47,)),
}

Collection = TypeVar("Collection", dict[Any, Any], list[Any])


class FlawError(Exception):
    """What is wrong with the file."""


def read_descriptor(path: Path) -> tuple[Chip, Cluster]:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise FlawError(f"it is larger than the limit of {MAX_BYTES // 1024} KiB")
        with path.open("rb") as file:
            return _machine(yaml.safe_load(file))
    except OSError as error:
        cause = str(error.strerror)
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        cause = f"it is not valid YAML: {' '.join(str(error).split())}"
    except FlawError as error:
        cause = str(error)
    raise UsageError(f"bad cluster descriptor {path}: {cause}")


def _require(condition: object, flaw: str) -> None:
    if not condition:
        raise FlawError(flaw)


def _as(kind: type[Collection], value: object, what: str) -> Collection:
    """What is left out is empty."""
    if value is None or value in ([], {}):
        return kind()
    if not isinstance(value, kind):
        raise FlawError(f"{what} must be a {'list' if kind is list else 'mapping'}, not {reprlib.repr(value)}")
    return value


def _number(value: object, below: int, what: str) -> int:
    if type(value) is not int or not 0 <= value < below:
        raise FlawError(f"{what} must be a whole number from 0 to {below - 1}, not {reprlib.repr(value)}")
    return value


def _word(value: object) -> str:
    return value.strip().lower() if isinstance(value, str) else reprlib.repr(value)


def _known(number: object, chips: dict[int, Any], section: str) -> int:
    if type(number) is not int or number not in chips:
        raise FlawError(f"`{section}` names chip {reprlib.repr(number)}, which `arch` does not list")
    return number


def _machine(file: Any) -> tuple[Chip, Cluster]:
    _require(isinstance(file, dict) and file.get("arch"), "it lists no chips under `arch`")
    kinds = {
        _number(n, 1 << 31, "a chip in `arch`"): _word(kind) for n, kind in _as(dict, file["arch"], "`arch`").items()
    }
    _require(len(kinds) <= MAX_CHIPS, f"it has {len(kinds)} chips, and the limit is {MAX_CHIPS}")
    for number, kind in kinds.items():
        _require(kind in ARCHITECTURES, f"chip {number} is {kind!r}, which is neither Blackhole nor Wormhole")
    chip, *others = {ARCHITECTURES[kind] for kind in kinds.values()}
    _require(not others, "it mixes Blackhole and Wormhole chips, which TT-Metal cannot use together")

    entries = _as(list, file.get("chips_with_mmio"), "`chips_with_mmio`")
    named = chain.from_iterable(entry if isinstance(entry, dict) else [entry] for entry in entries)
    on_pcie = sorted({_known(number, kinds, "chips_with_mmio") for number in named})
    _require(on_pcie, "`chips_with_mmio` is empty, so the host reaches no chip")
    dies = _on_buses(file, _dies(file, chip, kinds, on_pcie))
    on_pcie.sort(key=lambda number: dies[number].bus)  # as UMD numbers them
    links = _links(file, chip, dies)
    order = on_pcie + _behind_ethernet(dies, on_pcie, links)
    renumbered = (Link(*(Port(order.index(port.chip), port.channel) for port in link)) for link in links)
    return chip, Cluster(tuple(dies[number] for number in order), len(on_pcie), tuple(renumbered))


def _dies(file: dict[str, Any], chip: Chip, chips: dict[int, str], on_pcie: list[int]) -> dict[int, Die]:
    harvests, places, addresses = (
        {_known(number, chips, name): value for number, value in _as(dict, file.get(name), f"`{name}`").items()}
        for name in ("harvesting", "asic_locations", "chips")
    )
    boards = _boards(file, chip, chips)
    dies: dict[int, Die] = {}
    for number in sorted(chips, key=lambda number: (number not in on_pcie, number)):
        board = boards.get(number, board_id(0x40 if chip is BLACKHOLE else 0x18, 1 + len(dies)))
        taken = sum(die.board == board for die in dies.values())
        address = _as(list, addresses.get(number, [0, 0, 0, 0]), f"chip {number} in `chips`")
        _require(len(address) == 4, f"chip {number} in `chips` needs four coordinates: x, y, rack and shelf")
        x, y, rack, shelf = (_number(value, 64, f"a coordinate of chip {number}") for value in address)
        dies[number] = Die(
            board,
            *_harvest(chip, number, _as(dict, harvests.get(number), f"chip {number} in `harvesting`")),
            place_on_board=_number(places.get(number, taken), 32, f"chip {number} in `asic_locations`"),
            address=(x, y, rack, shelf),
        )
    for (a, one), (b, other) in combinations(dies.items(), 2):
        if one.board == other.board and one.board >> BOARD_TYPE_SHIFT in BOARDS["p300"][2]:
            _require(one.place_on_board != other.place_on_board, f"chips {a} and {b} share a place in `asic_locations`")
    return dies


def _on_buses(file: dict[str, Any], dies: dict[int, Die]) -> dict[int, Die]:
    """TT-Metal tells where a Galaxy's chip is by its PCI bus alone."""
    in_galaxy = {
        die.board >> BOARD_TYPE_SHIFT in BOARDS["ubb"][2] + BOARDS["ubb_blackhole"][2] for die in dies.values()
    }
    _require(len(in_galaxy) == 1, "it mixes a Galaxy's trays with other boards")
    if not in_galaxy.pop():
        return dies
    places = [galaxy_bus(n) for n in range(MAX_CHIPS)]
    given = _as(dict, file.get("chip_to_bus_id"), "`chip_to_bus_id`") or dict(zip(dies, places, strict=False))
    buses: dict[int, int] = {}
    for number in dies:
        bus: Any = given.get(number)
        if isinstance(bus, str) and re.fullmatch("0x[0-9a-f]{1,4}", _word(bus)):
            bus = int(bus, 16)
        _require(
            type(bus) is int and bus in places,
            f"chip {number} in `chip_to_bus_id` is {reprlib.repr(given.get(number))}, "
            "but a Galaxy's buses are 0x01 to 0x08, and likewise from 0x41, 0x81 and 0xc1",
        )
        _require(bus not in buses.values(), f"chip {number} shares its bus in `chip_to_bus_id`")
        buses[number] = places[places.index(bus)]
    return {number: die._replace(bus=buses[number]) for number, die in dies.items()}


def _boards(file: dict[str, Any], chip: Chip, chips: dict[int, str]) -> dict[int, int]:
    """Each chip's board's id. UMD tells a board's type by its id, so the id is made to agree."""
    boards: dict[int, int] = {}
    for entry in _as(list, file.get("boards"), "`boards`"):
        parts = entry if isinstance(entry, list) else [entry]
        fields = {key: value for part in parts for key, value in _as(dict, part, "a board's field").items()}
        name, board = _word(fields.get("board_type")), _number(fields.get("board_id"), 1 << 64, "a board_id")
        _require(name in BOARDS, f"board_type {name!r} is none of {', '.join(BOARDS)}")
        its_chip, most, types = BOARDS[name]
        members = _as(list, fields.get("chips"), "a board's chips")
        _require(its_chip is chip, f"a {name} board cannot hold a {chip.name}")
        _require(len(members) <= most, f"a {name} board has {len(members)} chips, but holds {most}")
        if board >> BOARD_TYPE_SHIFT not in types:
            board = board_id(types[0], board % (1 << BOARD_TYPE_SHIFT))
        _require(board not in boards.values(), f"two boards have the id {fields['board_id']}")
        for number in members:
            _require(_known(number, chips, "boards") not in boards, f"chip {number} is in `boards` twice")
            boards[number] = board
    return boards


def _harvest(chip: Chip, number: int, entry: dict[str, Any]) -> tuple[tuple[int, ...], int, int]:
    """The disabled Tensix lines, Ethernet tiles and DRAM banks."""

    def mask(name: str, bits: int, what: str, allowed: tuple[int, ...], default: int = 0) -> int:
        value = _number(entry.get(name, default), 1 << bits, f"chip {number}'s {name}")
        _require(
            value.bit_count() in allowed,
            f"chip {number}'s {name} disables {value.bit_count()} {what}, "
            f"but TT-Metal takes a {chip.name} with {' or '.join(map(str, allowed))} disabled",
        )
        return value

    _require(entry.get("noc_translation", True) is True, f"chip {number} needs `noc_translation: true`")
    lines = list(chain(*chip.tensix_lines))
    tensix = mask("harvest_mask", len(lines), f"Tensix {chip.harvest_unit}s", (0, 1, 2))
    counts, usual, banks = ((2, 14), TWO_ETHERNET_TILES, (0, 1)) if chip is BLACKHOLE else ((0,), 0, (0,))
    return (
        tuple(line for bit, line in enumerate(lines) if tensix >> bit & 1),
        mask("eth_harvesting_mask", chip.ethernet_tiles, "Ethernet tiles", counts, usual),
        mask("dram_harvesting_mask", chip.dram_banks, "DRAM banks", banks),
    )


def _links(file: dict[str, Any], chip: Chip, dies: dict[int, Die]) -> list[Link]:
    """Those to other hosts, in `ethernet_connections_to_remote_devices`, are left unplugged."""

    def port(end: object) -> Port:
        fields = _as(dict, end, "an end of a link")
        number = _known(fields.get("chip"), dies, "ethernet_connections")
        channels = chip.ethernet_tiles - dies[number].disabled_ethernet.bit_count()
        _require(channels, f"chip {number} has a link, but its Ethernet tiles are disabled")
        return Port(number, _number(fields.get("chan"), channels, f"a channel of chip {number}"))

    links: dict[Port, Link] = {}
    for entry in _as(list, file.get("ethernet_connections"), "`ethernet_connections`"):
        ends = _as(list, entry, "a link")
        _require(len(ends) >= 2, f"the link {reprlib.repr(entry)} needs two ends")
        link = Link(*sorted(map(port, ends[:2])))
        _require(link.one.chip != link.other.chip, f"chip {link.one.chip} is linked to itself")
        for end in link:
            _require(links.setdefault(end, link) == link, f"channel {end.channel} of chip {end.chip} has two links")
    return sorted(set(links.values()))


def _behind_ethernet(dies: dict[int, Die], on_pcie: list[int], links: list[Link]) -> list[int]:
    """In the order in which UMD finds them, each from the chip that shares its board."""
    joined = {(near.chip, far.chip) for link in links for near, far in (link, link[::-1])}
    gateways = {}
    for number in sorted(dies.keys() - on_pcie):
        absent = f"chip {number} is not in `chips_with_mmio`"
        is_on_n300 = dies[number].board >> BOARD_TYPE_SHIFT in BOARDS["n300"][2]
        _require(is_on_n300, f"{absent}, and only the second chip of an n300 can be reached over Ethernet")
        mates = [mate for mate in on_pcie if dies[mate].board == dies[number].board and (mate, number) in joined]
        _require(mates, f"{absent}, and has no link to a chip of its board that is")
        gateways[number] = mates[0]
    for number in gateways:
        reached = {number}
        while more := {far for near, far in joined if near in reached} - reached:
            reached |= more
        for other in sorted(reached - {number}):
            _require(
                dies[other].address != dies[number].address, f"`chips` must give {other} and {number} different places"
            )
    return sorted(gateways, key=gateways.__getitem__)
