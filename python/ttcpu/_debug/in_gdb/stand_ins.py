"""Breakpoints at places that GDB leaves pending for ever. Each gets a stand-in, with a number of its own.

GDB looks for FILE:FUNCTION only among functions that were not inlined, and nearly all of a kernel's are. The stand-in
is at FUNCTION, with the places in other files disabled. Nor does GDB know a FILE that starts from the current folder.
"""

import functools
import os
import re
from typing import Any, NamedTuple

import gdb

SPELLINGS = (
    r"""(?:-q\w* +)?['"]?(?P<file>[^:'"]+\.\w+)['"]? *:(?!:) *['"]?(?P<within>[^'"]+)['"]?""",
    r"""-source ['"]?(?P<file>.+?)['"]? (?:-qualified )?-(?:function|line) ['"]?(?P<within>[^'"]+)['"]?""",
)
INSTRUCTION_BYTES = 4
FIRST_BYTES = 64  # of a function: some of its first instructions may bear the lines of others
SHARED_SETTINGS = ("enabled", "condition", "commands", "ignore_count", "silent", "thread")


class Place(NamedTuple):
    file: str
    within: str  # a function or a line

    def is_in(self, source: gdb.Symtab) -> bool:
        if _is_path(self.file):
            return os.path.realpath(self.file) == os.path.realpath(source.fullname())
        return any(f"/{name}".endswith(f"/{self.file}") for name in (source.filename, source.fullname()))


class Pair:
    def __init__(self, asked: gdb.Breakpoint, stand_in: gdb.Breakpoint, place: Place) -> None:
        self.asked, self.stand_in, self.place = asked, stand_in, place
        self.settings: dict[str, Any] = {"condition": None, "thread": None}

    def follow(self) -> None:
        """Only what has changed is copied, since GDB counts the stand-in's ignore count down."""
        for name in SHARED_SETTINGS:
            value = getattr(self.asked, name)
            if name not in self.settings or self.settings[name] != value:
                self.settings[name] = value
                setattr(self.stand_in, name, "" if name == "commands" and value is None else value)
        if not self.place.within.isdecimal():
            for location in self.stand_in.locations:
                is_wanted = _is_missed(self.place, location.address)
                if location.enabled != is_wanted:
                    location.enabled = is_wanted


class StandIns:
    def __init__(self) -> None:
        self.waiting: list[tuple[gdb.Breakpoint, Place]] = []
        self.pairs: list[Pair] = []
        self.orphans: list[gdb.Breakpoint] = []
        self.is_busy = False  # GDB announces the changes that are made here too

    def on_created(self, asked: gdb.Breakpoint) -> None:
        if not self.is_busy and asked.visible and asked.location and (place := _place_in(asked.location)):
            self.waiting.append((asked, place))
            self.update()

    def on_deleted(self, deleted: gdb.Breakpoint) -> None:
        """GDB may be going through its list, so the partner is only disabled for now."""
        self.waiting = [(asked, place) for asked, place in self.waiting if asked is not deleted]
        for pair in [x for x in self.pairs if deleted in (x.asked, x.stand_in)]:
            self.pairs.remove(pair)
            self.orphans.append(pair.stand_in if deleted is pair.asked else pair.asked)
            self.orphans[-1].enabled = False

    def delete_orphans(self, *_event: object) -> None:
        while self.orphans:
            if (orphan := self.orphans.pop()).is_valid():
                orphan.delete()

    def update(self, *_event: object) -> None:
        if self.is_busy:
            return
        self.is_busy = True
        try:
            for asked, place in list(self.waiting):
                if location := _stand_in_location(place):
                    self.waiting.remove((asked, place))
                    self.pairs.append(Pair(asked, _stand_in(asked, location), place))
            for pair in self.pairs:
                pair.follow()
        except gdb.error as error:  # such as a condition that names no variable
            print(f"A breakpoint could not be set: {error}")
        finally:
            self.is_busy = False


def _place_in(location: str) -> Place | None:
    found = next(filter(None, (re.fullmatch(spelling, location.strip()) for spelling in SPELLINGS)), None)
    return Place(found["file"], found["within"].strip()) if found else None


def _is_path(file: str) -> bool:
    return os.path.isabs(file) or not {os.curdir, os.pardir}.isdisjoint(file.split("/"))


def _addresses_of(location: str) -> list[int]:
    try:
        return [line.pc for line in gdb.decode_line(location)[1] or ()]
    except gdb.error:  # no kernel has it yet
        return []


def _stand_in_location(place: Place) -> str | None:
    """Nothing while GDB misses no code."""
    if not place.within.isdecimal():
        return place.within if any(_is_missed(place, pc) for pc in _addresses_of(place.within)) else None
    location = f"'{os.path.realpath(place.file)}':{place.within}"
    return location if _is_path(place.file) and not os.path.isabs(place.file) and _addresses_of(location) else None


@functools.cache  # no address is ever given to another kernel
def _is_missed(place: Place, entry: int) -> bool:
    """Whether the function that starts at `entry` is the file's, and GDB would not find it by that place."""
    name = re.split(r"[(<]", place.within)[0].split("::")[-1].strip()
    sources = (_source_within(name, pc) for pc in range(entry, entry + FIRST_BYTES, INSTRUCTION_BYTES))
    is_of_file = any(source and place.is_in(source) for source in sources)
    return is_of_file and entry not in _addresses_of(f"'{place.file}':{place.within}")


def _source_within(name: str, pc: int) -> gdb.Symtab | None:
    """The file that the function's frame would show at `pc`. The symbol of an inlined function has its caller's."""
    space = next((x for x in gdb.progspaces() if x.solib_name(pc)), None)  # another inferior may be selected
    if space is None:
        return None
    source, block = space.find_pc_line(pc).symtab, space.block_for_pc(pc)
    while block is not None:
        if function := block.function:
            if re.search(rf"(^|::| ){re.escape(name)}($|[(<\[])", function.name):
                return source
            source = function.symtab
        block = block.superblock
    return None


def _stand_in(asked: gdb.Breakpoint, location: str) -> gdb.Breakpoint:
    # Of a pending breakpoint, only this listing has the words after the place, such as its condition.
    listing = gdb.execute(f"info breakpoints {asked.number}", to_string=True)
    more = re.search(rf"<PENDING> +{re.escape(asked.location or '')}(.*)", listing)
    gdb.execute(f"{'tbreak' if asked.temporary else 'break'} {location} {more[1] if more else ''}", to_string=True)
    stand_in = gdb.breakpoints()[-1]
    print(f"Breakpoint {asked.number} ({asked.location}) will stop as breakpoint {stand_in.number}.")
    return stand_in


def register() -> None:
    stand_ins = StandIns()
    gdb.events.breakpoint_created.connect(stand_ins.on_created)
    gdb.events.breakpoint_deleted.connect(stand_ins.on_deleted)
    gdb.events.breakpoint_modified.connect(stand_ins.update)
    gdb.events.new_objfile.connect(stand_ins.update)
    gdb.events.stop.connect(stand_ins.delete_orphans)
    gdb.events.before_prompt.connect(stand_ins.delete_orphans)
