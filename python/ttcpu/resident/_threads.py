"""C threads, on the clusters that the dispatcher leaves free."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ttcpu._base.errors import UsageError
from ttcpu.resident._dispatchers import X280_HERTZ, allocate
from ttcpu.resident._explain import THREAD_MISTAKES, ResidentError
from ttcpu.resident._image import FilePath
from ttcpu.resident._jobs import ABANDONED, Job, Port
from ttcpu.resident._protocol import INCLUDE, RT, Remote, blank, halves
from ttcpu.resident._x280 import Cluster, X280Error, compile_image

# The runtime finds the line of a mistake by its caller's return address.
FLAGS = ["-fno-optimize-sibling-calls"]


@dataclass(frozen=True, eq=False)
class Thread:
    name: str
    clusters: list[int]
    job: Job


class Threads:
    def __init__(self, port: Port, deadline_seconds: float) -> None:
        self.port, self.deadline = port, round(deadline_seconds * X280_HERTZ)
        self.clusters: dict[int, Cluster] = {}
        self.states: dict[int, Remote] = {}
        self.running: list[Thread] = []

    def open(self, device: Any, number: int, memory: int) -> None:
        self.clusters[number] = Cluster(device, number, memory=memory)
        self.states[number] = allocate(self.clusters[number], "thread")

    def free(self) -> None:
        for cluster in self.clusters.values():
            cluster.close()

    def require_clusters(self) -> None:
        if not self.clusters:
            raise UsageError("threads and regions need the dispatcher on an X280, and some thread_memory")

    def cluster(self, number: int) -> Cluster:
        self.require_clusters()
        if number not in self.clusters:
            raise UsageError(f"threads run on clusters {list(self.clusters)}, not on {number}")
        return self.clusters[number]

    def spawn(
        self, sources: Sequence[FilePath], words: Sequence[int], clusters: Iterable[int], handlers: Mapping[str, int]
    ) -> Job:
        self.require_clusters()
        numbers = sorted({self.cluster(number).number for number in clusters})
        if len(words) > RT.THREAD_WORDS:
            raise UsageError(f"a thread has at most {RT.THREAD_WORDS} arguments, not {len(words)}")
        if not sources or not numbers:
            raise UsageError("a thread needs a C file, and at least one cluster")
        self.poll()
        for other in self.running:
            if shared := set(numbers) & set(other.clusters):
                raise UsageError(f"cluster {min(shared)} still runs {other.name}; wait for that, or choose `clusters`")
        defines = {f"RT_HANDLER_{name}": number for name, number in handlers.items()}
        image = compile_image([INCLUDE / "threads.c", *sources], defines=defines, include=[INCLUDE], flags=FLAGS)
        for rank, number in enumerate(numbers):
            try:
                self.clusters[number].load(image)
            except X280Error as error:
                raise X280Error(str(error).replace("raise memory=", "raise thread_memory")) from None
            self.states[number].write(self.first_state(numbers, rank, words))
        for number in numbers:
            self.clusters[number].start(self.states[number].address)
        thread = Thread(Path(sources[0]).name, numbers, Job(lambda: self.follow(thread)))
        self.running.append(thread)
        return thread.job

    def port_of(self, number: int) -> int:
        return 1 + list(self.clusters).index(number)

    def first_state(self, numbers: list[int], rank: int, words: Sequence[int]) -> Any:
        import ttnn

        state, banks = blank("thread"), ttnn.cluster.get_dram_bank_table(self.port.desk.chip)
        state["arguments"][: len(words)] = words
        state["desk"], state["port"] = self.port.desk.spot(), self.port_of(numbers[0])
        state["peers"][: len(numbers)] = [self.states[number].spot() for number in numbers]
        state["banks"][: len(banks)] = [(bank["noc_x"], bank["noc_y"], halves(bank["base_addr"])) for bank in banks]
        state["bank_count"], state["cores"] = len(banks), self.port.dispatcher.workers
        state["cluster"], state["rank"], state["size"] = numbers[rank], rank, len(numbers)
        state["deadline"] = halves(self.deadline)
        return state

    def poll(self) -> None:
        for thread in list(self.running):
            self.follow(thread)

    def follow(self, thread: Thread) -> bool:
        """Whether it has ended, or still can."""
        is_served = self.port.poll()
        try:
            has_stopped = any(self.has_stopped(number) for number in thread.clusters)
        except X280Error as trap:
            self.end(thread, [str(trap)])
            return True
        if has_stopped:
            self.end(thread, [])
        own = self.port.desk["ports"][self.port_of(thread.clusters[0])]
        return has_stopped or is_served or own["submitted"].word() == own["posted"].word()

    def has_stopped(self, number: int) -> bool:
        self.clusters[number].running()  # raises if a hart has trapped
        return any(stop["cause"] for stop in self.states[number].read()["stops"])

    def end(self, thread: Thread, mistakes: list[str]) -> None:
        self.running.remove(thread)
        for number in thread.clusters:
            self.clusters[number].stop()
        states = {number: self.states[number].read() for number in thread.clusters}
        for number, state in states.items():
            self.clusters[number].flush()
            mistakes += self.mistakes_of(self.clusters[number], state)
        job, main = thread.job, states[thread.clusters[0]]
        job.posts, job.seconds = main["words"][: main["word_count"]].tolist(), int(main["ticks"]) / X280_HERTZ
        if mistakes:
            job._outcome = ResidentError("\n  ".join([f"the thread {thread.name} failed", *mistakes]))
            self.port.failures.append(job)
        else:
            job._outcome = int(main["stops"][0]["detail"])

    def mistakes_of(self, cluster: Cluster, state: Any) -> list[str]:
        lines = []
        for hart, (cause, detail, (low, high)) in enumerate(state["stops"].tolist()):
            if cause in THREAD_MISTAKES:
                what, where = THREAD_MISTAKES[cause].format(detail), cluster.line_at(int(high) << 32 | int(low))
                lines.append(f"hart {hart} of X280 cluster {cluster.number} {what}, at {where}")
            if cause == RT.COMMAND_FAILED:
                lines += self.port.explain(state["failure"], None).splitlines()
        return lines

    def abandon(self) -> None:
        while self.running:
            thread = self.running.pop()
            thread.job._outcome = ResidentError(ABANDONED)
            for number in thread.clusters:
                self.clusters[number].stop()
