"""The `tt` commands. Each function's docstring is its help."""

import inspect
import re
from collections.abc import Callable
from typing import Any

import gdb

from ttcpu._debug.formats import BY_NAME, FACE, FORMATS, Format, Number, as_table, rows_of_faces
from ttcpu._debug.in_gdb import card

TILE_DATUMS, ROWS_IN_TILE, WRITABLE_LREGS = 1024, 64, 8
TENSIX_SEMAPHORES = {1: " (parts of Dst that are committed)"}


def buffers() -> None:
    """Show the core's circular buffers, and how full each is."""
    for x in card.view("buffers"):
        name = FORMATS[x["format"]].name if x["format"] in FORMATS else "no format"
        print(
            f"cb {x['index']}: holds {(x['pushed'] - x['popped']) % (1 << 16)} of {x['pages']} pages "
            f"({x['pushed']} pushed, {x['popped']} popped), {name}, {x['page_bytes']} bytes each, from "
            f"{x['address']:#x}; front {_page(x, x['popped']):#x}, back {_page(x, x['pushed']):#x}"
        )


def semaphores() -> None:
    """Show the core's semaphores, in L1 and in the coprocessor."""
    found = card.view("semaphores")
    for index, (address, value) in enumerate(found["l1"]):
        print(f"semaphore {index} at {address:#x}: {value}")
    for index, (value, most) in enumerate(found["tensix"]):
        if value or most:
            print(f"Tensix semaphore {index}{TENSIX_SEMAPHORES.get(index, '')}: {value} of {most}")


def noc() -> None:
    """Show the core's NoC requests that no barrier has covered yet, and that may be in flight on a card."""
    requests = card.view("noc")
    lines = {pc: card.line_at(pc) for pc in {x["pc"] for x in requests}}
    for x in requests:
        route = f"{'from' if x['kind'] == 'read' else 'to'} {x['far']} {x['address']:#x}"
        if x["local"] is not None:
            route += f" {'to' if x['kind'] == 'read' else 'from'} {x['local']:#x}"
        print(f"NoC {x['noc']} {x['kind']} of {x['bytes']} bytes {route}: {card.thread_called(x)}, at {lines[x['pc']]}")
    if not requests:
        print("No request is in flight.")


def registers(word: str = "") -> None:
    """Show the core's control, NoC and stream registers: tt registers [WORD].

    WORD is part of a name or of an address. With none, this shows the registers that are not zero."""
    lines = [(f"{address:#x} {name}", value) for address, name, value in card.view("registers")]
    shown = [(text, value) for text, value in lines if (word.lower() in text.lower() if word else value)]
    if not shown:
        raise gdb.GdbError(f"No register that can be read has {word!r} in its name or its address.")
    for text, value in shown:
        print(f"{text}: {value:#x}")


def waits() -> None:
    """Show what each processor of the card waits for."""
    alike: dict[tuple[int, str], list[Any]] = {}
    for x in card.view("waits"):
        alike.setdefault((x["pc"], x["text"]), []).append(x)
    for (pc, text), parties in alike.items():
        others = f" (and {len(parties) - 1} more)" if parties[1:] else ""
        print(f"{card.thread_called(parties[0])}{others}, at {card.line_at(pc)}, {text}")


def tile(place: str, format_name: str = "") -> None:
    """Print a tile of L1 as numbers: tt tile ADDRESS|cbN[+PAGES] [FORMAT].

    ADDRESS is an expression with no spaces. cb16 is the front page of circular buffer 16, and cb16+1 the next.
    FORMAT, such as bfloat16 or Bfp8_b, is by default that of the circular buffer."""
    if named := re.fullmatch(r"cb(\d+)([+-]\d+)?", place.lower()):
        buffer: dict[str, int] | None = _buffer(int(named[1]))
        assert buffer
        address = _page(buffer, buffer["popped"] + int(named[2] or 0))
    else:
        address = int(gdb.parse_and_eval(place))
        known = card.view("buffers")
        buffer = next((x for x in known if 0 <= address - x["address"] < x["pages"] * x["page_bytes"]), None)
    chosen = _format(format_name) if format_name else buffer and FORMATS.get(buffer["format"])
    if not chosen:
        raise gdb.GdbError(f"No circular buffer gives {address:#x} a format. Name one, as in: tt tile {place} bfloat16")
    datums = TILE_DATUMS
    while buffer and not format_name and datums > 2 * FACE and chosen.tile_bytes(datums) > buffer["page_bytes"]:
        datums //= 2
    data = bytes(gdb.selected_inferior().read_memory(address, chosen.tile_bytes(datums)))
    print(f"{chosen.name} at {address:#x}\n{as_table(rows_of_faces(chosen.numbers(data, datums)))}")


def dst(index: str = "", format_name: str = "") -> None:
    """Print a tile of Dst: tt dst [TILE] [FORMAT|hex].

    Tiles count through both halves. With no TILE, the first that holds anything. A cleared row shows as dots."""
    found = card.view("dst")
    tiles = [found["rows"][at : at + ROWS_IN_TILE] for at in range(0, len(found["rows"]), ROWS_IN_TILE)]
    in_use = [n for n, rows in enumerate(tiles) if any(rows)]
    if index and not index.isdecimal() and not format_name:
        index, format_name = "", index
    if index and not (index.isdecimal() and int(index) < len(tiles)):
        raise gdb.GdbError(f"Dst has tiles 0 to {len(tiles) - 1}.")
    if not index and not in_use:
        print("Dst is cleared.")
        return
    chosen, decode = int(index or in_use[0]), _decoder(FORMATS[found["format"]], format_name)
    numbers = [x for row in tiles[chosen] for x in (map(decode, row) if row else FACE * ["."])]
    print(f"Dst tile {chosen}, {format_name or FORMATS[found['format']].name}; in use: {in_use}")
    print(as_table(rows_of_faces(numbers)))


def srca(format_name: str = "") -> None:
    """Print both banks of SrcA: tt srca [FORMAT|hex]."""
    _print_source("SrcA", card.view("src")[0], format_name)


def srcb(format_name: str = "") -> None:
    """Print both banks of SrcB: tt srcb [FORMAT|hex]."""
    _print_source("SrcB", card.view("src")[1], format_name)


def lregs(format_name: str = "") -> None:
    """Print the 32 lanes of the vector unit's registers: tt lregs [FORMAT|hex]."""
    found, decode = card.view("lregs"), _decoder(BY_NAME["float32"], format_name)
    print("enabled lanes: " + "".join("1" if lane else "0" for lane in found["enabled"]))
    print(as_table([list(map(decode, lanes)) for lanes in found["registers"][:WRITABLE_LREGS]]))


def _print_source(name: str, file: dict[str, Any], format_name: str) -> None:
    for n, bank in enumerate(file["banks"]):
        state = "filled" if bank["filled"] else "free"
        print(f"{name} bank {n}, {state}{', which the matrix unit reads next' if n == file['current'] else ''}")
        decode = _decoder(FORMATS[bank["format"]], format_name)
        print(as_table([list(map(decode, row)) for row in bank["rows"]]))


def _buffer(index: int) -> dict[str, int]:
    for buffer in card.view("buffers"):
        if buffer["index"] == index:
            return dict(buffer)
    raise gdb.GdbError(f"This core has no circular buffer {index}.")


def _page(buffer: dict[str, int], count: int) -> int:
    return buffer["address"] + count % buffer["pages"] * buffer["page_bytes"]


def _format(name: str) -> Format:
    if name.lower() not in BY_NAME:
        raise gdb.GdbError(f"There is no format {name!r}. The formats are {', '.join(BY_NAME)}.")
    return BY_NAME[name.lower()]


def _decoder(held: Format, name: str) -> Callable[[int], Number]:
    if name.lower() == "hex":
        return lambda bits: f"{bits:0{held.bits // 4}x}"
    chosen = _format(name) if name else held
    if chosen.bits != held.bits:
        raise gdb.GdbError(f"These datums have {held.bits} bits, and {chosen.name} has {chosen.bits}.")
    return chosen.decode


class Prefix(gdb.Command):
    """Show what GDB does not know of a Tenstorrent core. Most commands are about the selected thread's core."""


class Command(gdb.Command):
    def __init__(self, action: Callable[..., None]) -> None:
        self.action, self.__doc__ = action, inspect.getdoc(action)
        super().__init__(f"tt {action.__name__}", gdb.COMMAND_DATA)

    def invoke(self, argument: str, from_tty: bool) -> None:
        try:
            arguments = inspect.signature(self.action).bind(*argument.split())
        except TypeError as error:
            raise gdb.GdbError(f"{error}. {self.__doc__}") from error
        try:
            self.action(*arguments.args)
        except gdb.error as error:  # GDB would show this one as a fault in the script
            raise gdb.GdbError(str(error)) from error


class Page(gdb.Function):
    """$tt_page(N) is the address of the front page of the core's circular buffer N."""

    def invoke(self, *arguments: gdb.Value) -> int:
        if len(arguments) != 1:
            raise gdb.GdbError(self.__doc__)
        buffer = _buffer(int(arguments[0]))
        return _page(buffer, buffer["popped"])


def register() -> None:
    Page("tt_page")
    Prefix("tt", gdb.COMMAND_DATA, prefix=True)
    for action in (buffers, semaphores, noc, registers, waits, tile, dst, srca, srcb, lregs):
        Command(action)
