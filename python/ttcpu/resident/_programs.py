"""Streams and graphs: programs that the dispatcher runs without the host."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

from ttcpu._base.errors import UsageError
from ttcpu.resident._commands import Command, Cores, Target
from ttcpu.resident._protocol import RT, blank
from ttcpu.resident._registers import WORD_MASK, Calculation, Register, in_range, number_of
from ttcpu.resident._simulate import Simulation, simulate

Bindings = Mapping[Register, Any]


@dataclass(frozen=True)
class Step:
    operation: int
    target: int = 0
    left: int = 0
    right: Any = 0  # a register, or a constant
    label: str | None = None


@dataclass(frozen=True, eq=False)
class Node:
    number: int
    after: tuple[int, ...]
    guard: int
    result: int
    has_command: bool
    start: int
    end: int


def pack_bytes(values: Iterable[int]) -> int:
    return int.from_bytes(bytes(values), "little")


def assignment(target: Register, value: Any) -> Step:
    number = in_range("the register to set", number_of(target), 0, RT.REGISTERS - 1)
    if isinstance(value, Calculation):
        return Step(value.operation, number, value.left.number, value.right)
    return Step(RT.SET, number, right=value)


class Program:
    def __init__(self) -> None:
        self._steps: list[Step] = []
        self._commands: list[Command] = []

    def simulate(
        self, handlers: Mapping[str, Callable[..., int | None]], registers: Bindings | None = None, cores: int = 110
    ) -> Simulation:
        """Runs on the host. A command is a call of `handlers[name](*words)`, which gives its result."""
        numbers = {name: number for number, name in enumerate(handlers, 1)}
        return simulate(self._encode(Target(numbers, cores), registers or {}), self._commands, handlers)

    def _add_step(self, step: Step) -> None:
        if len(self._steps) == RT.STEPS - 1:
            raise UsageError(f"a stream or a graph has at most {RT.STEPS - 1} steps")
        self._steps.append(step)

    def _add_command(self, command: Command) -> int:
        if len(command.arguments) > RT.ARGUMENTS:
            raise UsageError(f"a command in a stream or a graph has at most {RT.ARGUMENTS} arguments")
        if len(self._commands) == RT.NODES:
            raise UsageError(f"a stream or a graph has at most {RT.NODES} commands")
        self._commands.append(command)
        return len(self._commands) - 1

    def _encode(self, target: Target, registers: Bindings) -> Any:
        program = blank("program")
        for register, value in registers.items():
            program["registers"][assignment(register, value).target] = target.word_of(value)
        for n, step in enumerate([*self._steps, Step(RT.HALT)]):
            right = step.right.number if isinstance(step.right, Register) else RT.NO_REGISTER
            constant = target.word_of(step.right) if right == RT.NO_REGISTER else 0
            program["steps"][n] = pack_bytes([step.operation, step.target, step.left, right]), constant
        for n, command in enumerate(self._commands):
            program["commands"][n] = command.encode(target)
        return program


class Stream(Program):
    """Steps, taken in order. It ends after the last, or at `halt`, once its commands have."""

    def __init__(self, max_steps: int = 1_000_000) -> None:
        super().__init__()
        self._max_steps = in_range("max_steps", max_steps, 1, WORD_MASK)
        self._labels: dict[str, int] = {}

    def set(self, register: Register, value: Any) -> None:
        """`value` is a constant, a tensor, a register, or one operator on a register."""
        self._add_step(assignment(register, value))

    def label(self, name: str) -> None:
        if name in self._labels:
            raise UsageError(f"the stream already has a label {name!r}")
        self._labels[name] = len(self._steps)

    def jump(self, label: str, *, when: Register | None = None, unless: Register | None = None) -> None:
        """Always, or `when` a register is not 0, or `unless` it is not 0."""
        if when is not None and unless is not None:
            raise UsageError("a jump takes `when` or `unless`, not both")
        step = Step(RT.JUMP_IF if unless is None else RT.JUMP_UNLESS, label=label)
        self._add_step(step if number_of(when or unless) == RT.NO_REGISTER else replace(step, right=when or unless))

    def submit(self, handler: str | None, *arguments: Any, cores: Cores = None) -> None:
        """As `Runtime.submit`. Registers may stand for arguments and cores."""
        self._add_step(Step(RT.ISSUE, right=self._add_command(Command(handler, arguments, cores))))

    def wait(self, pending: int | Register = 0) -> None:
        """Waits until at most so many of the stream's commands have not ended."""
        self._add_step(Step(RT.WAIT, right=pending))

    def read_result(self, register: Register) -> None:
        """Of the stream's command that ended last."""
        self._add_step(replace(assignment(register, 0), operation=RT.RESULT))

    def read_time(self, register: Register) -> None:
        """The dispatcher's ticks since the stream began."""
        self._add_step(replace(assignment(register, 0), operation=RT.TIME))

    def post(self, value: int | Register) -> None:
        """Appends to the job's `posts`."""
        self._add_step(Step(RT.POST, right=value))

    def halt(self) -> None:
        self._add_step(Step(RT.HALT))

    def _encode(self, target: Target, registers: Bindings) -> Any:
        program = super()._encode(target, registers)
        program["limit"] = self._max_steps
        for n, step in enumerate(self._steps):
            if step.label is not None:
                if step.label not in self._labels:
                    raise UsageError(f"step {n} jumps to {step.label!r}, which is no label of the stream")
                program["steps"]["constant"][n] = self._labels[step.label]
        return program


class Graph(Program):
    """Nodes, each of which starts once those it comes `after` are done, and is skipped if its `when` register is 0.

    The whole graph runs again while the `again` register is not 0. Needing more than `max_runs` runs is an error.
    """

    def __init__(self, again: Register | None = None, max_runs: int = 1000) -> None:
        super().__init__()
        self._again, self._max_runs = number_of(again), in_range("max_runs", max_runs, 1, WORD_MASK)
        self._nodes: list[Node] = []

    def submit(
        self,
        handler: str | None,
        *arguments: Any,
        cores: Cores = None,
        after: Iterable[Node] = (),
        when: Register | None = None,
        result: Register | None = None,
    ) -> Node:
        node = replace(self._next_node(after, when), result=number_of(result), has_command=True)
        self._nodes.append(replace(node, start=self._add_command(Command(handler, arguments, cores))))
        return self._nodes[-1]

    def set(self, *assignments: tuple[Register, Any], after: Iterable[Node] = (), when: Register | None = None) -> Node:
        """Sets registers in order. Each pair is what `Stream.set` takes."""
        node = self._next_node(after, when)
        for register, value in assignments:
            self._add_step(assignment(register, value))
        self._nodes.append(replace(node, end=len(self._steps)))
        return self._nodes[-1]

    def join(self, *nodes: Node) -> Node:
        """A node that is done when all of these are, however many."""
        most = RT.PREDECESSORS
        return self.set(after=nodes) if len(nodes) <= most else self.join(*nodes[most:], self.set(after=nodes[:most]))

    def _next_node(self, after: Iterable[Node], when: Register | None) -> Node:
        earlier = list(after)
        if len(self._nodes) == RT.NODES:
            raise UsageError(f"a graph has at most {RT.NODES} nodes")
        if len(earlier) > RT.PREDECESSORS:
            raise UsageError(f"a node comes after at most {RT.PREDECESSORS} others; `join` takes more")
        if any(node not in self._nodes for node in earlier):
            raise UsageError("`after` takes nodes of the same graph")
        numbers, steps = tuple(node.number for node in earlier), len(self._steps)
        return Node(len(self._nodes), numbers, number_of(when), RT.NO_REGISTER, False, steps, steps)

    def _encode(self, target: Target, registers: Bindings) -> Any:
        program = super()._encode(target, registers)
        program["is_graph"], program["node_count"] = 1, len(self._nodes)
        program["again"], program["limit"] = self._again, self._max_runs
        for node in self._nodes:
            fields = pack_bytes([len(node.after), node.guard, node.result, node.has_command])
            program["nodes"][node.number] = fields, pack_bytes(node.after), node.start, node.end
        return program
