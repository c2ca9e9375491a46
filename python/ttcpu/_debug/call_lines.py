"""call_lines.py ELF COPY: write a copy of a kernel's ELF in which a line that only calls an inlined function has code.

Nearly all of TT-Metal's API is inlined, so GDB finds no code for a line such as `cb_push_back(0, 1);`. In the copy the
first instruction of each such call belongs to the caller, as a real call's would. And a line keeps no place where it
has no code, so that a compute kernel's line stops only the processors that run it. The code is the same.
"""

import os
import struct
import sys
from collections.abc import Iterator
from io import BytesIO
from pathlib import Path
from typing import Any, NamedTuple

if __name__ == "__main__":  # by its path, so that it is the ttcpu that started the program
    sys.path[0] = str(Path(__file__).parents[2])

from elftools.dwarf.die import DIE
from elftools.dwarf.ranges import BaseAddressEntry
from elftools.elf.elffile import ELFFile
from elftools.elf.sections import Section

from ttcpu._reports.sources import Owner, source_at

INSTRUCTION_BYTES = 4
ABSOLUTE = 0xFFF1  # a symbol's section
SCOPES = ("DW_TAG_inlined_subroutine", "DW_TAG_lexical_block")

# DWARF 5, sections 7.22 and 7.25.
COPY, ADVANCE_LINE, SET_FILE, NEGATE_STATEMENT = b"\x01", b"\x03", b"\x04", b"\x06"
SET_ADDRESS, END_SEQUENCE, START_END, END_OF_LIST = b"\x00\x05\x02", b"\x00\x01\x01", b"\x06", b"\x00"


class Row(NamedTuple):
    address: int
    file: int
    line: int
    is_statement: bool
    ends_sequence: bool = False


class Copy:
    def __init__(self, data: bytes) -> None:
        self.elf, self.data = ELFFile(BytesIO(data)), bytearray(data)
        self.dwarf: Any = self.elf.get_dwarf_info(relocate_dwarf_sections=False)
        self.grown: dict[str, bytearray] = {}

    def section(self, name: str) -> Section:
        if (section := self.elf.get_section_by_name(name)) is None:
            raise ValueError(f"the kernel has no section {name}")
        return section

    def append(self, section: str, more: bytes) -> int:
        content = self.grown.setdefault(section, bytearray(self.section(section).data()))
        content += more
        return len(content) - len(more)

    def set(self, die: DIE, attribute: str, value: int) -> None:
        start = self.section(".debug_info")["sh_offset"]
        struct.pack_into("<I", self.data, start + die.attributes[attribute].offset, value)

    def hide_firmware_symbols(self) -> None:
        """GDB 13 crashes on a variable at an absolute symbol, and would take one processor's address for all."""
        table = self.section(".symtab")
        for at in range(table["sh_offset"], table["sh_offset"] + table["sh_size"], table["sh_entsize"]):
            if struct.unpack_from("<14xH", self.data, at)[0] == ABSOLUTE:
                struct.pack_into("<I", self.data, at, 0)

    def finish(self) -> bytes:
        for section, content in self.grown.items():
            header = self.elf["e_shoff"] + self.elf.get_section_index(section) * self.elf["e_shentsize"]
            struct.pack_into("<II", self.data, header + 16, len(self.data), len(content))
            self.data += content
        return bytes(self.data)


class Unit:
    def __init__(self, copy: Copy, top: DIE) -> None:
        self.copy, self.top = copy, top
        self.program = copy.dwarf.line_program_for_CU(top.cu)
        states: list[Any] = [entry.state for entry in self.program.get_entries() if entry.state]
        self.rows = [Row(x.address, x.file, x.line, bool(x.is_stmt), x.end_sequence) for x in states]
        self.statements = {row.address for row in self.rows if row.is_statement}
        self.calls: dict[int, Row] = {}

    def rewrite(self) -> None:
        scopes = [(die, self._addresses_of(die)) for die in _descendants(self.top) if die.tag in SCOPES]
        taken: dict[int, set[int]] = {}
        for die, addresses in scopes:  # callers come before what is inlined in them
            if (address := self._claim(die, addresses)) is not None:
                for inner in (die, *_descendants(die)):
                    taken.setdefault(inner.offset, set()).add(address)
        for die, addresses in scopes:
            if lost := taken.get(die.offset, set()) & addresses:
                self._shrink(die, sorted(addresses - lost), max(lost))
            elif die.offset not in taken and addresses & self.calls.keys():
                self._close_gaps(die, addresses, scopes)
        if self.calls:
            self.copy.set(self.top, "DW_AT_stmt_list", self.copy.append(".debug_line", self._line_table()))

    def _addresses_of(self, die: DIE) -> set[int]:
        values = {name: attribute.value for name, attribute in die.attributes.items()}
        if "DW_AT_high_pc" in values:
            return set(
                range(values["DW_AT_low_pc"], values["DW_AT_low_pc"] + values["DW_AT_high_pc"], INSTRUCTION_BYTES)
            )
        addresses: set[int] = set()
        if "DW_AT_ranges" in values:
            base = self.top.attributes["DW_AT_low_pc"].value
            for entry in self.copy.dwarf.range_lists().get_range_list_at_offset(values["DW_AT_ranges"], die.cu):
                if isinstance(entry, BaseAddressEntry):
                    base = entry.base_address
                else:
                    offset = 0 if entry.is_absolute else base
                    addresses.update(range(offset + entry.begin_offset, offset + entry.end_offset, INSTRUCTION_BYTES))
        return addresses

    def _claim(self, die: DIE, addresses: set[int]) -> int | None:
        """Where its first statement starts: what lies before was hoisted, and may run only once for a whole loop."""
        if not self._is_called_by_kernel(die):
            return None
        file, line, entry = (die.attributes.get(f"DW_AT_{name}") for name in ("call_file", "call_line", "entry_pc"))
        assert file and line
        start = entry.value if entry else min(addresses & self.statements, default=0)
        address = min((x for x in addresses - self.calls.keys() if x >= start), default=None)
        if address is not None:
            self.calls[address] = Row(address, file.value, line.value, True)
        return address

    def _is_called_by_kernel(self, die: DIE) -> bool:
        if not {"DW_AT_call_file", "DW_AT_call_line"} <= die.attributes.keys():
            return False
        entry = self.program["file_entry"][die.attributes["DW_AT_call_file"].value]
        folders = self.program["include_directory"]
        return (
            source_at(os.fsdecode(os.path.join(folders[0], folders[entry.dir_index], entry.name))).owner != Owner.TT_API
        )

    def _shrink(self, die: DIE, left: list[int], last_lost: int) -> None:
        after = [address for address in left if address > last_lost]
        start = after[0] if after else last_lost + INSTRUCTION_BYTES
        if "DW_AT_entry_pc" in die.attributes and die.attributes["DW_AT_entry_pc"].value <= last_lost:
            self.copy.set(die, "DW_AT_entry_pc", start)
        if "DW_AT_ranges" in die.attributes:
            self._set_ranges(die, left)
        else:
            self.copy.set(die, "DW_AT_low_pc", start)
            self.copy.set(die, "DW_AT_high_pc", INSTRUCTION_BYTES * len(after))

    def _close_gaps(self, die: DIE, addresses: set[int], scopes: list[tuple[DIE, set[int]]]) -> None:
        """kernel_main is inlined too. After a gap GDB would take it as not yet entered, and `next` would run away."""
        if die.tag == SCOPES[0] and "DW_AT_ranges" in die.attributes and not self._is_called_by_kernel(die):
            foreign = (x for _, other in scopes if other.isdisjoint(addresses) for x in other)
            self._set_ranges(
                die, sorted(set(range(min(addresses), max(addresses) + 1, INSTRUCTION_BYTES)).difference(foreign))
            )

    def _set_ranges(self, die: DIE, addresses: list[int]) -> None:
        ranges = b"".join(START_END + struct.pack("<II", *run) for run in _runs(addresses))
        self.copy.set(die, "DW_AT_ranges", self.copy.append(".debug_rnglists", ranges + END_OF_LIST))

    def _new_rows(self) -> Iterator[Row]:
        """One for an address at most. A statement that starts with no instruction of its own starts at its next one."""
        starting: set[tuple[int, int]] = set()
        for row, following in zip(self.rows, [*self.rows[1:], self.rows[-1]], strict=True):
            if row.ends_sequence:
                yield row
                continue
            if row.is_statement:
                starting.add((row.file, row.line))
            for address in range(row.address, following.address, INSTRUCTION_BYTES):
                if call := self.calls.get(address):
                    yield call
                    starting.discard((call.file, call.line))
                elif address == row.address or address - INSTRUCTION_BYTES in self.calls:
                    yield Row(address, row.file, row.line, (row.file, row.line) in starting)
                    starting.discard((row.file, row.line))

    def _line_table(self) -> bytes:
        start = self.top.attributes["DW_AT_stmt_list"].value
        body = self.copy.section(".debug_line").data()[start + 4 : self.program.program_start_offset]
        initial = last = Row(0, 1, 1, bool(self.program["default_is_stmt"]))
        for row in self._new_rows():
            body += SET_ADDRESS + struct.pack("<I", row.address) + SET_FILE + _leb128(row.file)
            body += (
                ADVANCE_LINE
                + _leb128(row.line - last.line)
                + NEGATE_STATEMENT * (row.is_statement != last.is_statement)
            )
            body += END_SEQUENCE if row.ends_sequence else COPY
            last = initial if row.ends_sequence else row
        return struct.pack("<I", len(body)) + bytes(body)


def _descendants(die: DIE) -> Iterator[DIE]:
    for child in die.iter_children():
        yield child
        yield from _descendants(child)


def _runs(addresses: list[int]) -> Iterator[tuple[int, int]]:
    present = set(addresses)
    starts = (x for x in addresses if x - INSTRUCTION_BYTES not in present)
    ends = (x + INSTRUCTION_BYTES for x in addresses if x + INSTRUCTION_BYTES not in present)
    return zip(starts, ends, strict=True)


def _leb128(number: int) -> bytes:
    """Padded to a fixed length, which reads the same signed and unsigned."""
    return bytes(number >> shift & 0x7F | (0x80 if shift < 21 else 0) for shift in (0, 7, 14, 21))


def with_call_lines(data: bytes) -> bytes:
    copy = Copy(data)
    for unit in copy.dwarf.iter_CUs():
        if unit["version"] == 5 and "DW_AT_low_pc" in (top := unit.get_top_DIE()).attributes:
            Unit(copy, top).rewrite()
    copy.hide_firmware_symbols()
    return copy.finish()


if __name__ == "__main__":
    partial = Path(f"{sys.argv[2]}.{os.getpid()}")
    partial.write_bytes(with_call_lines(Path(sys.argv[1]).read_bytes()))
    partial.rename(sys.argv[2])
