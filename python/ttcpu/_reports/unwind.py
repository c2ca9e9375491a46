"""The calls that led to an instruction, from the registers and the stack, by the ELF's .debug_frame."""

from collections.abc import Iterator
from typing import Any

from elftools.common.exceptions import DWARFError, ELFError
from elftools.dwarf.callframe import FDE, RegisterRule
from elftools.elf.elffile import ELFFile

from ttcpu._reports.stack_memory import Stack

RETURN_ADDRESS, STACK_POINTER = 1, 2
MAX_DEPTH = 4096  # more than the RAM has words


class Unwinder:
    def __init__(self, elf: str) -> None:
        try:
            with open(elf, "rb") as file:
                dwarf = ELFFile(file).get_dwarf_info(relocate_dwarf_sections=False)  # it is linked already
                entries = dwarf.CFI_entries() if dwarf.has_CFI() else []
                self.functions = [(x["initial_location"], x["address_range"], x) for x in entries if isinstance(x, FDE)]
        except (ELFError, DWARFError) as error:
            raise ValueError(error) from error

    def calls(self, pc: int, moved_by: int, registers: list[int], stack: Stack) -> Iterator[int]:
        """Innermost first, as far as they can be told. Addresses are the processor's: the ELF's plus `moved_by`."""
        values = dict(enumerate(registers))
        for _ in range(MAX_DEPTH):
            rules = self._rules(pc - moved_by)
            if rules is None or rules["cfa"].reg not in values:
                return
            frame = values[rules["cfa"].reg] + rules["cfa"].offset
            before = dict(values)
            for register, rule in rules.items():
                if isinstance(register, int):
                    values.pop(register, None)
                    if (value := _saved(register, rule, frame, before, stack)) is not None:
                        values[register] = value
            if RETURN_ADDRESS not in values:
                return
            values[STACK_POINTER] = frame
            # The call spent the caller's own, so it must have saved that.
            pc = values.pop(RETURN_ADDRESS) - stack.shortest_call
            yield pc

    def _rules(self, address: int) -> Any:
        for start, length, function in self.functions:
            if start <= address < start + length:
                return next((row for row in reversed(function.get_decoded().table) if row["pc"] <= address), None)
        return None


def _saved(register: int, rule: Any, frame: int, values: dict[int, int], stack: Stack) -> int | None:
    if rule.type == RegisterRule.OFFSET:
        return stack.word_at(frame + rule.arg)
    if rule.type == RegisterRule.REGISTER:
        return values.get(rule.arg)
    return values.get(register) if rule.type == RegisterRule.SAME_VALUE else None
