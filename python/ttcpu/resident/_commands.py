"""A command as the program gives it, and as the dispatcher takes it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from ttcpu._base.errors import UsageError
from ttcpu.resident._protocol import LAYOUTS, RT, WORD, blank
from ttcpu.resident._registers import Register, in_range, word_of

# None is every core, a range is those cores, and a number is so many neighbours wherever they are free.
# In a stream or a graph, a pair is the first core and the count.
Cores = range | int | Register | tuple[int | Register, int | Register] | None


@dataclass(frozen=True)
class Target:
    """What a command is checked against."""

    handlers: Mapping[str, int]
    cores: int
    word_of: Callable[[Any], int] = word_of


@dataclass(frozen=True)
class Command:
    handler: str | None
    arguments: tuple[Any, ...]
    cores: Cores

    def group(self, all_cores: int) -> tuple[int | Register | None, int | Register]:
        """The first core, or None for anywhere, and the count."""
        cores = range(all_cores) if self.cores is None else self.cores
        first: int | Register | None
        count: int | Register
        if isinstance(cores, range):
            if cores.step != 1:
                raise UsageError(f"a group's cores are neighbours, so {cores} cannot be one")
            first, count = cores.start, len(cores)
        elif isinstance(cores, tuple) and len(cores) == 2:
            first, count = cores
        else:
            first, count = None, cores
        start = 0
        if first is not None and not isinstance(first, Register):
            first = start = in_range("a group's first core", first, 0, all_cores - 1)
        if not isinstance(count, Register):
            count = in_range(f"the size of a group from core {start}", count, 1, all_cores - start)
        return first, count

    def encode(self, target: Target) -> Any:
        """Its tag has a bit for each word that names a register."""
        if self.handler is not None and self.handler not in target.handlers:
            raise UsageError(f"there is no handler {self.handler!r}; there are: {', '.join(target.handlers)}")
        first, count = self.group(target.cores)
        number = 0 if self.handler is None else target.handlers[self.handler]
        values = [number | (RT.ANYWHERE if first is None else 0), first or 0, count, 0, *self.arguments]
        command = blank("command")
        words = command.reshape(1).view(WORD)
        assert len(values) * WORD.itemsize <= LAYOUTS["command"].itemsize
        words[: len(values)] = [each.number if isinstance(each, Register) else target.word_of(each) for each in values]
        command["tag"] = sum(1 << n for n, each in enumerate(values) if isinstance(each, Register))
        return command
