"""The host's twin of programs.h. Each command ends at once, and no time passes."""

import operator
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from ttcpu.resident._commands import Command
from ttcpu.resident._explain import ResidentError, run_mistake
from ttcpu.resident._protocol import RT
from ttcpu.resident._registers import WORD_MASK, Register, word_of


def xorshift(value: int, _: int) -> int:
    value ^= value << 13 & WORD_MASK
    value ^= value >> 17
    return value ^ value << 5


CALCULATIONS: dict[int, Callable[[int, int], int]] = {
    RT.SET: lambda _, right: right,
    RT.ADD: operator.add,
    RT.SUBTRACT: operator.sub,
    RT.MULTIPLY: operator.mul,
    RT.AND: operator.and_,
    RT.SHIFT_LEFT: lambda left, right: left << right % 32,
    RT.SHIFT_RIGHT: lambda left, right: left >> right % 32,
    RT.MODULO: operator.mod,
    RT.XORSHIFT: xorshift,
    RT.LESS: operator.lt,
}


@dataclass
class Simulation:
    registers: list[int]
    posts: list[int] = field(default_factory=list)


class Simulator:
    def __init__(self, program: Any, commands: Sequence[Command], handlers: Mapping[str, Callable[..., Any]]) -> None:
        self.program, self.commands, self.handlers = program, commands, handlers
        self.outcome = Simulation(program["registers"].tolist())
        self.registers = self.outcome.registers

    def mistake(self, status: int, place: int) -> ResidentError:
        return ResidentError(run_mistake(bool(self.program["is_graph"]), status, place))

    def call(self, index: int) -> int:
        command = self.commands[index]
        words = [
            self.registers[each.number] if isinstance(each, Register) else word_of(each) for each in command.arguments
        ]
        return 0 if command.handler is None else word_of(self.handlers[command.handler](*words) or 0)

    def decode(self, index: int) -> tuple[int, int, int, int | None, int]:
        """The operation, the target, the two registers' values, and the constant."""
        fields, constant = self.program["steps"][index].item()
        operation, target, left, right = fields.to_bytes(4, "little")
        value = None if right == RT.NO_REGISTER else self.registers[right]
        return operation, target, self.registers[left], value, constant

    def calculate(self, index: int, place: int) -> None:
        operation, target, left, right, constant = self.decode(index)
        try:
            self.registers[target] = CALCULATIONS[operation](left, constant if right is None else right) & WORD_MASK
        except ZeroDivisionError:
            raise self.mistake(RT.MODULO_ZERO, place) from None

    def run_stream(self) -> None:
        place = result = 0
        for _ in range(int(self.program["limit"])):
            operation, target, _, right, constant = self.decode(place)
            if operation == RT.HALT:
                return
            if operation in CALCULATIONS:
                self.calculate(place, place)
            elif operation == RT.ISSUE:
                result = self.call(constant)
            elif operation in (RT.RESULT, RT.TIME):
                self.registers[target] = result if operation == RT.RESULT else 0
            elif operation == RT.POST:
                self.outcome.posts.append(constant if right is None else right)
            jumps = operation == (RT.JUMP_UNLESS if right == 0 else RT.JUMP_IF)
            place = constant if jumps else place + 1
        raise self.mistake(RT.TOO_MANY_STEPS, place)

    def run_graph(self) -> None:
        nodes, again = self.program["nodes"][: self.program["node_count"]].tolist(), int(self.program["again"])
        for _ in range(int(self.program["limit"])):
            for place, (fields, _, start, end) in enumerate(nodes):
                _, guard, target, has_command = fields.to_bytes(4, "little")
                if guard != RT.NO_REGISTER and self.registers[guard] == 0:
                    continue
                if not has_command:
                    for index in range(start, end):
                        self.calculate(index, place)
                elif target == RT.NO_REGISTER:
                    self.call(start)
                else:
                    self.registers[target] = self.call(start)
            if again == RT.NO_REGISTER or self.registers[again] == 0:
                return
        raise self.mistake(RT.TOO_MANY_RUNS, 0)


def simulate(program: Any, commands: Sequence[Command], handlers: Mapping[str, Callable[..., Any]]) -> Simulation:
    simulator = Simulator(program, commands, handlers)
    (simulator.run_graph if program["is_graph"] else simulator.run_stream)()
    return simulator.outcome
