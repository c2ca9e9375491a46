"""Reads a machine from one of TT-Metal's cluster descriptors, as UMD's cluster_descriptor.cpp lays them out."""

import difflib
from itertools import chain, combinations
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from ttcpu._base.errors import UsageError
from ttcpu._cards.cluster import BLACKHOLE, BOARD_TYPE_SHIFT, MAX_CHIPS, WORMHOLE, Chip, Cluster, Die, Link, Port
from ttcpu._cards.descriptor_format import FlawError, read_sections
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


class Host(NamedTuple):
    chip: Chip
    cluster: Cluster
    chips_by_id: dict[int, int]  # by the unique ids that other hosts' links name
    far_ends: dict[Port, tuple[int, int]]  # of the links to other hosts: a chip's unique id, and its channel


def read_descriptor(path: Path) -> Host:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise FlawError(f"it is larger than the limit of {MAX_BYTES // 1024} KiB")
        with path.open("rb") as file:
            return _machine(read_sections(file))
    except OSError as error:
        cause = str(error.strerror)
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        cause = f"it is not valid YAML: {' '.join(str(error).split())}"
    except FlawError as error:
        cause = str(error)
    raise UsageError(f"bad cluster descriptor {path}: {cause}")


def _require(condition: object, flaw: str, at: object = None) -> None:
    if not condition:
        raise FlawError(flaw, at)


def _below(limit: int, value: int, what: str) -> int:
    _require(value < limit, f"{what} must be a whole number from 0 to {limit - 1}, not {value}", value)
    return int(value)


def _known(number: int, chips: dict[int, Any], section: str) -> int:
    _require(number in chips, f"`{section}` names chip {number}, which `arch` does not list", number)
    return number


def _likely(word: str, choices: dict[str, Any]) -> str:
    return "".join(f"; did you mean `{near}`?" for near in difflib.get_close_matches(word, choices, n=1))


def _machine(file: dict[str, Any]) -> Host:
    kinds = file["arch"]
    _require(kinds, "it lists no chips under `arch`")
    _require(len(kinds) <= MAX_CHIPS, f"it has {len(kinds)} chips, and the limit is {MAX_CHIPS}", max(kinds))
    for number, kind in kinds.items():
        if kind not in ARCHITECTURES:
            flaw = f"chip {number} is {kind[:60]!r}, which is neither Blackhole nor Wormhole"
            raise FlawError(flaw + _likely(kind, ARCHITECTURES), kind)
    chip = ARCHITECTURES[kinds[min(kinds)]]
    for kind in kinds.values():
        mixed = "it mixes Blackhole and Wormhole chips, which TT-Metal cannot use together"
        _require(chip is ARCHITECTURES[kind], mixed, kind)

    on_pcie: list[int] = []
    for number in file["chips_with_mmio"]:
        if number not in on_pcie:
            on_pcie.append(_known(number, kinds, "chips_with_mmio"))
        elif len(kinds) > 1:  # one of UMD's own files offers its only chip every device's number
            raise FlawError(f"chip {number} is in `chips_with_mmio` twice", number)
    _require(on_pcie, "`chips_with_mmio` is empty, so the host reaches no chip")
    dies = _on_buses(file, _dies(file, chip, kinds, on_pcie))
    on_pcie.sort(key=lambda number: (dies[number].bus, number))  # as UMD numbers them
    links = _links(file, chip, dies)
    order = on_pcie + _behind_ethernet(dies, on_pcie, links)
    renumbered = (Link(*(Port(order.index(port.chip), port.channel) for port in link)) for link in links)
    cluster = Cluster(tuple(dies[number] for number in order), len(on_pcie), tuple(renumbered))
    ids = {int(unique): order.index(number) for number, unique in file["chip_unique_ids"].items() if number in order}
    far_ends = {
        Port(order.index(near["chip"]), int(near["chan"])): (int(far["remote_chip_id"]), int(far["chan"]))
        for near, far in file["ethernet_connections_to_remote_devices"]
        if near["chip"] in order
    }
    return Host(chip, cluster, ids, far_ends)


def _dies(file: dict[str, Any], chip: Chip, chips: dict[int, str], on_pcie: list[int]) -> dict[int, Die]:
    harvests, places, addresses = (
        {_known(number, chips, name): value for number, value in file[name].items()}
        for name in ("harvesting", "asic_locations", "chips")
    )
    boards = _boards(file, chip, chips)
    dies: dict[int, Die] = {}
    for number in sorted(chips, key=lambda number: (number not in on_pcie, number)):
        board = boards.get(number, board_id(_type_of_own_board(file, chip, number), 1 + len(dies)))
        taken = sum(die.board == board for die in dies.values())
        x, y, rack, shelf = (_below(64, n, f"a coordinate of chip {number}") for n in addresses.get(number, [0] * 4))
        dies[number] = Die(
            board,
            *_harvest(chip, number, harvests.get(number, {})),
            place_on_board=_below(32, places.get(number, taken), f"chip {number} in `asic_locations`"),
            address=(x, y, rack, shelf),
        )
    for (a, one), (b, other) in combinations(dies.items(), 2):
        if one.board == other.board and one.board >> BOARD_TYPE_SHIFT in BOARDS["p300"][2]:
            flaw = f"chips {a} and {b} share a place in `asic_locations`"
            _require(one.place_on_board != other.place_on_board, flaw, places.get(b))
    return dies


def _type_of_own_board(file: dict[str, Any], chip: Chip, number: int) -> int:
    """For a chip that `boards` leaves out, as an older descriptor does."""
    is_p100 = "p100" in (file["chip_to_boardtype"].get(number), file["boardtype"].get(number))
    return BOARDS["n150" if chip is WORMHOLE else "p100" if is_p100 else "p150"][2][0]


def _on_buses(file: dict[str, Any], dies: dict[int, Die]) -> dict[int, Die]:
    """TT-Metal tells where a Galaxy's chip is by its PCI bus alone."""
    in_galaxy = {
        die.board >> BOARD_TYPE_SHIFT in BOARDS["ubb"][2] + BOARDS["ubb_blackhole"][2] for die in dies.values()
    }
    _require(len(in_galaxy) == 1, "it mixes a Galaxy's trays with other boards")
    if not in_galaxy.pop():
        return dies
    places = [galaxy_bus(n) for n in range(MAX_CHIPS)]
    given = file["chip_to_bus_id"] or dict(zip(dies, places, strict=False))
    buses: dict[int, int] = {}
    for number in dies:
        _require(number in given, f"`chip_to_bus_id` lacks chip {number}", next(iter(given)))
        bus = given[number]
        _require(
            bus in places,
            f"chip {number} in `chip_to_bus_id` is {bus:#04x}, "
            "but a Galaxy's buses are 0x01 to 0x08, and likewise from 0x41, 0x81 and 0xc1",
            bus,
        )
        _require(bus not in buses.values(), f"chip {number} shares its bus in `chip_to_bus_id`", bus)
        buses[number] = int(bus)
    return {number: die._replace(bus=buses[number]) for number, die in dies.items()}


def _boards(file: dict[str, Any], chip: Chip, chips: dict[int, str]) -> dict[int, int]:
    """Each chip's board's id. UMD tells a board's type by its id, so the id is made to agree."""
    boards: dict[int, int] = {}
    for fields in file["boards"]:
        name, members = fields["board_type"], fields["chips"]
        board = _below(1 << 64, fields["board_id"], "a board_id")
        if name not in BOARDS:
            raise FlawError(f"board_type {name[:60]!r} is none of {', '.join(BOARDS)}{_likely(name, BOARDS)}", name)
        its_chip, most, types = BOARDS[name]
        _require(its_chip is chip, f"a {name} board cannot hold a {chip.name}", name)
        _require(len(members) <= most, f"a {name} board has {len(members)} chips, but holds {most}", name)
        if board >> BOARD_TYPE_SHIFT not in types:
            board = board_id(types[0], board % (1 << BOARD_TYPE_SHIFT))
        _require(board not in boards.values(), f"two boards have the id {fields['board_id']}", fields["board_id"])
        for number in members:
            _require(_known(number, chips, "boards") not in boards, f"chip {number} is in `boards` twice", number)
            boards[number] = board
    return boards


def _harvest(chip: Chip, number: int, entry: dict[str, Any]) -> tuple[tuple[int, ...], int, int]:
    """The disabled Tensix lines, Ethernet tiles and DRAM banks."""

    def mask(name: str, bits: int, what: str, allowed: tuple[int, ...], default: int = 0) -> int:
        value = _below(1 << bits, entry.get(name, default), f"chip {number}'s {name}")
        _require(
            value.bit_count() in allowed,
            f"chip {number}'s {name} disables {value.bit_count()} {what}, "
            f"but TT-Metal takes a {chip.name} with {' or '.join(map(str, allowed))} disabled",
            entry.get(name),
        )
        return value

    translates = entry.get("noc_translation", True)
    _require(translates, f"chip {number} needs `noc_translation: true`", translates)
    lines = list(chain(*chip.tensix_lines))
    tensix = mask("harvest_mask", len(lines), f"Tensix {chip.harvest_unit}s", (0, 1, 2))
    counts, usual, banks = ((2, 14), TWO_ETHERNET_TILES, (0, 1)) if chip is BLACKHOLE else ((0,), 0, (0,))
    return (
        tuple(line for bit, line in enumerate(lines) if tensix >> bit & 1),
        mask("eth_harvesting_mask", chip.ethernet_tiles, "Ethernet tiles", counts, usual),
        mask("dram_harvesting_mask", chip.dram_banks, "DRAM banks", banks),
    )


def _links(file: dict[str, Any], chip: Chip, dies: dict[int, Die]) -> list[Link]:
    def port(end: dict[str, int]) -> Port:
        number = _known(end["chip"], dies, "ethernet_connections")
        channels = chip.ethernet_tiles - dies[number].disabled_ethernet.bit_count()
        _require(channels, f"chip {number} has a link, but its Ethernet tiles are disabled", number)
        return Port(number, _below(channels, end["chan"], f"a channel of chip {number}"))

    links: dict[Port, Link] = {}
    for ends in file["ethernet_connections"]:
        link = Link(*sorted(map(port, ends)))
        _require(link.one.chip != link.other.chip, f"chip {link.one.chip} is linked to itself", link.one.chip)
        for end in link:
            flaw = f"channel {end.channel} of chip {end.chip} has two links"
            _require(links.setdefault(end, link) == link, flaw, end.chip)
    return sorted(set(links.values()))


def _behind_ethernet(dies: dict[int, Die], on_pcie: list[int], links: list[Link]) -> list[int]:
    """In the order in which UMD finds them, each from the chip that shares its board."""
    joined = {(near.chip, far.chip) for link in links for near, far in (link, link[::-1])}
    gateways = {}
    for number in sorted(number for number in dies if number not in on_pcie):
        absent = f"chip {number} is not in `chips_with_mmio`"
        is_on_n300 = dies[number].board >> BOARD_TYPE_SHIFT in BOARDS["n300"][2]
        _require(is_on_n300, f"{absent}, and only the second chip of an n300 can be reached over Ethernet", number)
        mates = [mate for mate in on_pcie if dies[mate].board == dies[number].board and (mate, number) in joined]
        _require(mates, f"{absent}, and has no link to a chip of its board that is", number)
        gateways[number] = mates[0]
    for number in gateways:
        reached = {number}
        while more := {far for near, far in joined if near in reached} - reached:
            reached |= more
        for other in sorted(reached - {number}):
            flaw = f"`chips` must give {other} and {number} different places"
            _require(dies[other].address != dies[number].address, flaw, number)
    return sorted(gateways, key=gateways.__getitem__)
