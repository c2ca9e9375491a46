"""Where the dispatcher runs."""

from typing import Any

from ttcpu._base.errors import UsageError
from ttcpu.resident._grid import LINE_BYTES, Cores
from ttcpu.resident._image import digest_of
from ttcpu.resident._protocol import INCLUDE, LAYOUTS, Remote, blank, round_up
from ttcpu.resident._x280 import Cluster, compile_image, usable_clusters

X280_HERTZ = 50_000_000  # of mtime


def tensix_hertz(device: Any) -> int:
    """The clock that the cores run at under load. ttnn does not tell the real one."""
    import ttnn

    return 1_350_000_000 if device.arch() == ttnn.Arch.BLACKHOLE else 1_000_000_000


class OnTensix:
    """On the grid's last core, which then takes no commands."""

    BOOKS_OFFSET = round_up(LAYOUTS["desk"].itemsize, LINE_BYTES)

    def __init__(self, device: Any, cores: int) -> None:
        self.workers, self.hertz = cores - 1, tensix_hertz(device)
        self.other_clusters: list[int] = []
        self.core = Cores(device, range(cores - 1, cores), self.BOOKS_OFFSET + LAYOUTS["books"].itemsize)
        self.desk, self.books = self.core.view(0, "desk"), self.core.view(0, "books", self.BOOKS_OFFSET)
        self.desk.write(blank("desk"))
        self.books.write(blank("books"))

    def kernels(self) -> list[Any]:
        import ttnn

        file = INCLUDE / "dispatch_on_tensix.cpp"
        source = f'// {digest_of([file])}\n#include "{file.name}"\n'
        return [self.core.kernel(source, ttnn.DataMovementConfigDescriptor(), [self.desk.address, self.books.address])]

    def is_alive(self) -> bool:
        return True

    def free(self) -> None:
        self.core.tensor.deallocate()


class OnX280:
    """On hart 0 of the first cluster, from the runtime's start to its end."""

    def __init__(self, device: Any, cores: int, clusters: list[int]) -> None:
        self.workers, self.hertz, self.other_clusters = cores, X280_HERTZ, clusters[1:]
        image = compile_image(INCLUDE / "dispatch_on_x280.c", include=[INCLUDE], stack_bytes=4096)
        self.cluster = Cluster(device, clusters[0], memory=1 << 19)
        try:
            self.desk, books = (allocate(self.cluster, layout) for layout in ("desk", "books"))
            self.cluster.load(image)
            self.cluster.start(self.desk.address, books.address, harts=[0])
        except BaseException:
            self.free()
            raise

    def kernels(self) -> list[Any]:
        return []

    def is_alive(self) -> bool:
        return bool(self.cluster.running())

    def free(self) -> None:
        self.cluster.close()


def allocate(cluster: Cluster, layout: str) -> Remote:
    return Remote(cluster.chip, *cluster.tile, cluster.allocate(LAYOUTS[layout].itemsize), LAYOUTS[layout])


def start_dispatcher(device: Any, kind: str | None, cores: int) -> OnTensix | OnX280:
    import ttnn

    wanted = None if kind is None else str(kind).lower()
    if wanted not in (None, "x280", "tensix"):
        raise UsageError(f"the dispatcher is 'x280' or 'tensix', not {kind!r}")
    may_have_clusters = wanted != "tensix" and device.arch() == ttnn.Arch.BLACKHOLE
    if may_have_clusters and (clusters := usable_clusters(device.get_device_ids()[0])):
        return OnX280(device, cores, clusters)
    if wanted == "x280":
        raise UsageError("this chip has no X280 cores, so its dispatcher can only be 'tensix'")
    return OnTensix(device, cores)
