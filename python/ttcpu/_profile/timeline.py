"""The launches whose processors the trace shows. One launch can have tens of thousands of waits."""

from ttcpu._profile.card import Core, Launch

SLICES_IN_FULL = 150_000
SLICES_IN_ALL = 300_000


class Timeline:
    """Launches are kept in full at first. Then only each operation's first is, with one core's waits and zones."""

    def __init__(self) -> None:
        self.launches: list[Launch] = []
        self.in_full = 0  # how many of them
        self._slices = 0

    def add(self, launch: Launch, is_new: bool) -> None:
        cores = launch["cores"]
        if self._slices < SLICES_IN_FULL:
            self.in_full += 1
        elif is_new and self._slices < SLICES_IN_ALL:
            last = max(cores, key=lambda core: max((each["end"] for each in core["processors"]), default=0))
            cores = [core if core is last else _only_kernels(core) for core in cores]
        else:
            return
        self._slices += sum(1 + len(x["spans"]) + len(x["zones"]) for core in cores for x in core["processors"])
        kernels = [kernel.copy() for kernel in launch["kernels"]]
        for kernel in kernels:
            kernel["cycles"] = []
        self.launches.append({**launch, "cores": cores, "kernels": kernels, "links": []})


def _only_kernels(core: Core) -> Core:
    return {**core, "processors": [{**processor, "spans": [], "zones": []} for processor in core["processors"]]}
