"""Where the dispatcher runs."""

from typing import Any

from ttcpu.resident._grid import LINE_BYTES, Cores
from ttcpu.resident._image import digest_of
from ttcpu.resident._protocol import INCLUDE, LAYOUTS, blank, round_up


def tensix_hertz(device: Any) -> int:
    """The clock that the cores run at under load. ttnn does not tell the real one."""
    import ttnn

    return 1_350_000_000 if device.arch() == ttnn.Arch.BLACKHOLE else 1_000_000_000


class OnTensix:
    """On the grid's last core, which then takes no commands."""

    BOOKS_OFFSET = round_up(LAYOUTS["desk"].itemsize, LINE_BYTES)

    def __init__(self, device: Any, cores: int) -> None:
        self.workers, self.hertz = cores - 1, tensix_hertz(device)
        self.core = Cores(device, range(cores - 1, cores), self.BOOKS_OFFSET + LAYOUTS["books"].itemsize)
        self.desk, self.books = self.core.view(0, "desk"), self.core.view(0, "books", self.BOOKS_OFFSET)
        self.desk.write(blank("desk"))
        self.books.write(blank("books"))

    def kernels(self) -> list[Any]:
        import ttnn

        file = INCLUDE / "dispatch_on_tensix.cpp"
        source = f'// {digest_of([file])}\n#include "{file.name}"\n'
        return [self.core.kernel(source, ttnn.DataMovementConfigDescriptor(), [self.desk.address, self.books.address])]

    def free(self) -> None:
        self.core.tensor.deallocate()
